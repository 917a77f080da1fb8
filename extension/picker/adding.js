// The form beneath the list, which adds the chosen links as a package.

import { counted, t } from "../i18n.js";
import { button, field, input } from "../ui/controls.js";
import { el, form, setText } from "../ui/dom.js";
import { attempt, command, problem, showProblem } from "../ui/worker.js";
import { isWeb, pageUrl } from "../urls.js";
import { layOut } from "./layout.js";

/** @import { Source } from "../background/links.js" */
/** @import { Candidate } from "./candidates.js" */

const fields = {
  package: input({ id: "package", maxlength: 255, placeholder: t("package_hint") }),
  folder: input({ id: "folder", maxlength: 4096, placeholder: t("folder_hint") }),
  password: input({
    id: "password",
    type: "password",
    maxlength: 4096,
    autocomplete: "new-password",
    placeholder: t("password_hint"),
  }),
  extract: input({ id: "extract", type: "checkbox", title: t("extract_hint") }),
  numbered: input({ id: "numbered", type: "checkbox" }),
  subfolders: input({ id: "subfolders", type: "checkbox" }),
};
// Whoever gives a password wants it used.
fields.password.addEventListener("input", () => (fields.extract.checked = true), { once: true });

/**
 * @param {object} picker
 * @param {() => Candidate[]} picker.chosen
 * @param {() => Source | undefined} picker.source
 * @param {(some: Candidate[]) => Promise<void>} picker.measure
 */
export function addingForm(picker) {
  const addPaused = button(t("add_paused"), { id: "add-paused", class: "plain", click: () => add(true) });
  const addNow = button(t("add"), { id: "add", class: "primary", type: "submit" });
  const labelled = (/** @type {keyof typeof fields} */ name) => field(t(name), fields[name]);
  let isAdding = false;

  function draw() {
    const count = picker.chosen().length;
    setText(addNow, count ? counted("add_links", count) : t("add"));
    addNow.disabled = addPaused.disabled = isAdding || count === 0;
  }

  /** @param {boolean} paused */
  async function add(paused) {
    if (addNow.disabled) return;
    const chosen = picker.chosen();
    isAdding = true;
    draw();
    await attempt(async () => {
      // A number goes in front of a name, which only the server knows where the link has none.
      if (fields.numbered.checked) await picker.measure(chosen.filter(hasNoFileName));
      report(await command("addLinks", batchOf(chosen, paused), picker.source()));
    });
    isAdding = false;
    draw();
  }

  const element = form(
    () => add(false),
    {},
    el("div", "fields", labelled("package"), labelled("folder"), labelled("password")),
    el(
      "div",
      "buttons",
      labelled("extract"),
      labelled("numbered"),
      labelled("subfolders"),
      el("div", "buttons", addPaused, addNow),
    ),
  );
  draw();
  return { element, draw, add };
}

/** @param {string} name For the package, unless it has one. */
export function suggestName(name) {
  fields.package.value ||= name.slice(0, 100);
}

/** @param {Candidate} candidate */
function hasNoFileName({ link, name }) {
  return isWeb(link.url) && /^[^.]*$|\.(php|aspx?|jsp|cgi)$/.test(name);
}

/**
 * @param {Candidate[]} chosen
 * @param {boolean} paused
 */
function batchOf(chosen, paused) {
  return {
    links: layOut(chosen, { numbered: fields.numbered.checked, subfolders: fields.subfolders.checked }),
    paused,
    package: fields.package.value,
    folder: fields.folder.value,
    password: fields.password.value,
    extract: fields.extract.checked,
  };
}

/** @param {Awaited<ReturnType<typeof import("../background/links.js").addLinks>>} outcome */
function report({ added, known, rejected, rejectedCount, warnings }) {
  if (known + rejectedCount + warnings.length === 0) return location.replace(pageUrl("manager"));
  // The list stays, since a missing volume is probably on it.
  const tallied = known + rejectedCount ? t("added_some", added, known, rejectedCount) : counted("added_links", added);
  showProblem([tallied, rejected[0]?.message, ...warnings].filter(Boolean).join(" "));
  problem.append(" ", el("a", { href: pageUrl("manager") }, t("open_manager")));
}
