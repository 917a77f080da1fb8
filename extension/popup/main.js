// The popup only draws what the background sends, and passes on what the user asks for.

import { counted, t } from "../i18n.js";
import { changeRules, readRules } from "../stored.js";
import { brand, button, icon, input, mount, tool } from "../ui/controls.js";
import { el, form, setText } from "../ui/dom.js";
import { holdUp, showHoldUp } from "../ui/hold-up.js";
import { CONNECTING, message, notices, showHost } from "../ui/host-message.js";
import { monitor, showMonitor } from "../ui/monitor.js";
import { onList, openInPicker } from "../ui/pasting.js";
import { attempt, call, command, problem, showProblem } from "../ui/worker.js";
import { isWeb } from "../urls.js";
import { left, showLeft } from "./left.js";
import { list, showRows } from "./rows.js";
import { onView, turnPage } from "./views.js";

/** @import { View } from "../background/pages.js" */

const capture = input({
  id: "capture",
  type: "checkbox",
  role: "switch",
  change: () => changeRules({ capture: capture.checked }),
});
const links = input({ id: "links", autofocus: true, "aria-label": t("links_label"), placeholder: t("paste_link") });
const paste = form(addLinks, { id: "paste" }, icon("link"), links, el("button", "primary", t("add")));
const pauseAll = footerButton("pause_all", () => call("pause", { items: "all" }));
const resumeAll = footerButton("resume_all", () => call("resume", { items: "all" }));
const startQueue = footerButton("start_queue", () => call("set_mode", { mode: "running" }));
const clearCompleted = footerButton("clear_completed", () => call("clear", {}));
const stuck = button("", { id: "stuck", hidden: true, click: leaveFor(() => command("showManager", "failed")) });
const previous = tool("previous", t("previous_page"), { id: "previous", click: () => turn(-1) });
const next = tool("next", t("next_page"), { id: "next", click: () => turn(1) });
const range = el("span", { id: "range" });
const footer = el(
  "footer",
  { id: "footer", hidden: true },
  pauseAll,
  resumeAll,
  startQueue,
  clearCompleted,
  range,
  previous,
  next,
);
const scroller = el("div", { id: "scroller" }, message, list);

/**
 * @param {import("../i18n.js").Key} key
 * @param {() => unknown} action
 */
function footerButton(key, action) {
  return button(t(key), { id: key.replace("_", "-"), click: () => attempt(action) });
}

/** @param {View} view */
function show(view) {
  const { host, overview, totals, items, offset } = view;
  paste.hidden = host.phase !== "ready" && host.phase !== "connecting";
  monitor.hidden = footer.hidden = totals.count === 0;
  showMonitor(view);
  stuck.hidden = !totals.stuck;
  setText(stuck, counted("need_you", totals.stuck));
  showHoldUp(totals.underWay ? overview : null);
  startQueue.hidden = !overview || overview.mode === "running";
  showHost(host, totals.count ? null : [t("empty_title"), t("empty_text")]);
  showRows(items);
  const fits = items.length === totals.count;
  setText(
    range,
    fits ? counted("downloads", totals.count) : t("page_range", offset + 1, offset + items.length, totals.count),
  );
  pauseAll.disabled = !totals.pausable;
  resumeAll.disabled = !totals.resumable;
  // Beside the page numbers there is no room for both.
  clearCompleted.hidden = !totals.completed || (!fits && !startQueue.hidden);
  previous.hidden = next.hidden = fits;
  previous.disabled = offset === 0;
  next.disabled = offset + items.length === totals.count;
}

/** @param {number} step */
function turn(step) {
  turnPage(step);
  scroller.scrollTop = 0;
}

async function addLinks() {
  const urls = links.value.match(/\S+/g);
  if (!urls) return;
  // Emptied at once, so that a second Enter adds nothing twice.
  links.value = "";
  const outcome = await attempt(() => command("addLinks", { links: urls.map((url) => ({ url })) }));
  links.value ||= (outcome?.rejected.map(({ url }) => url) ?? urls).join(" ");
  if (outcome)
    showProblem(outcome.rejected[0]?.message ?? (outcome.known ? t("already_there") : outcome.warnings.join(" ")));
}

async function showStored() {
  capture.checked = (await readRules()).capture;
  await showLeft();
}

async function showPage() {
  const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
  if (!tab || !isWeb(tab.url) || tab.incognito) return;
  // Loaded only now, since each module delays the first paint.
  const [{ media, showMedia }, { site, showSite }] = await Promise.all([import("./media.js"), import("./site.js")]);
  paste.after(media);
  left.after(site);
  await Promise.all([showSite(tab), showMedia(tab)]);
}

/** @param {() => Promise<unknown>} open */
function leaveFor(open) {
  return () => open().then(() => close());
}

monitor.hidden = true;
monitor.querySelector("#pace")?.append(stuck);
mount(
  "Towline",
  el(
    "header",
    {},
    brand(),
    el("label", "switch", t("capture"), capture),
    tool("manager", t("open_manager"), {
      id: "manager",
      click: leaveFor(() => command("showManager")),
    }),
    tool("options", t("options"), { click: leaveFor(() => chrome.runtime.openOptionsPage()) }),
  ),
  el("main", {}, monitor, paste, problem, holdUp, notices, scroller, left),
  footer,
);
onList(openInPicker);
chrome.storage.onChanged.addListener((changes) => {
  if ("capture" in changes || "left" in changes) void showStored();
});
showHost(CONNECTING, ["", ""]);
onView(show);
void showStored();
void showPage();
