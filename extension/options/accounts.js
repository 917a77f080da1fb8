// Debrid accounts. A key goes to the daemon once, and never comes back.

import { counted, t } from "../i18n.js";
import { button, field, input, tool } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { el } from "../ui/dom.js";
import { joined, moment } from "../ui/format.js";
import { attempt, call, problemLine } from "../ui/worker.js";
import { group } from "./setting.js";

/** @import { AccountList, AccountView, ProviderView } from "../protocol.js" */

const TONES = { premium: "done", free: "waiting", unchecked: "idle", refused: "failed" };

const rows = el("ol", { id: "accounts" });
const refusal = problemLine();
const add = button(t("add_account"), { id: "add-account", class: "plain", click: askForAccount }, "add");
/** @type {ProviderView[]} */
let providers = [];

export const accounts = group("group_accounts", [
  rows,
  el("div", "setting", el("p", "hint", t("accounts_hint")), add, refusal),
]);

export async function loadAccounts() {
  show(await call("list_accounts", {}));
}

/** @param {AccountList} list */
function show(list) {
  providers = list.providers;
  rows.replaceChildren(...list.accounts.map(rowOf));
}

/**
 * @param {AccountView} account
 * @param {number} index
 * @param {AccountView[]} all
 */
function rowOf({ id, provider_title, name, state, premium_until, problem, hosts }, index, all) {
  const title = `${provider_title}: ${name}`;
  /**
   * @param {"up" | "down" | "retry"} look
   * @param {string} label
   * @param {() => Promise<AccountList>} request
   */
  function changing(look, label, request, disabled = false) {
    const control = `${look}-${id}`;
    async function click() {
      rows.ariaBusy = "true";
      await attempt(async () => show(await request()), refusal);
      rows.ariaBusy = null;
      // The rows are new ones, and the keyboard should stay with its account.
      const [same, check] = [control, `retry-${id}`].map((each) => document.getElementById(each));
      (same?.matches(":enabled") ? same : check)?.focus();
    }
    return tool(look, label, { id: control, "data-op": look, "aria-label": `${label}: ${title}`, disabled, click });
  }
  const moveBefore = (/** @type {number} */ other) => () =>
    call("move_account", { account: id, before: all[other]?.id });
  const remove = () =>
    ask(t("remove_account", title), t("remove"), [t("remove_account_hint")], async () =>
      show(await call("remove_account", { account: id })),
    );
  const facts = joined(
    state === "premium" && premium_until && t("premium_until", moment(premium_until)),
    hosts && counted("domains", hosts),
  );
  return el(
    "li",
    { class: "account", "data-tone": TONES[state] },
    el(
      "div",
      {},
      el("h3", "name", title),
      el("p", "facts", el("span", "status", t(`account_${state}`)), el("span", {}, facts)),
      el("p", "error", problem ?? ""),
    ),
    changing("retry", t("check_account"), () => call("check_accounts", { account: id })),
    changing("up", t("move_up"), moveBefore(index - 1), index === 0),
    changing("down", t("move_down"), moveBefore(index + 2), index === all.length - 1),
    tool("remove", t("remove"), { "data-op": "remove", "aria-label": `${t("remove")}: ${title}`, click: remove }),
  );
}

function askForAccount() {
  const options = providers.map(({ id, title }) => el("option", { value: id }, title));
  const provider = el("select", { id: "provider", change: linkToKeyPage }, ...options);
  const key = input({ id: "key", type: "password", required: true, autocomplete: "new-password" });
  const name = input({ id: "account-name", placeholder: t("account_name_hint") });
  const api = input({ id: "api", type: "url", placeholder: t("api_hint") });
  const keyPage = el("a", { target: "_blank", rel: "noreferrer" }, t("key_page"));
  function linkToKeyPage() {
    keyPage.href = providers[provider.selectedIndex]?.key_page ?? "";
  }
  linkToKeyPage();
  const contents = [
    field(t("fact_provider"), provider),
    el("div", {}, field(t("key"), key), el("p", "hint", t("key_hint"), " ", keyPage)),
    field(t("name"), name),
    el("details", {}, el("summary", "hint", t("advanced")), field(t("api"), api)),
  ];
  ask(t("add_account"), t("check_and_add"), contents, async () => {
    const given = { name: name.value.trim() || null, api: api.value || null };
    show(await call("add_account", { provider: provider.value, key: key.value.trim(), ...given }));
  });
}
