// The manager: the whole queue in a tab, drawn from a copy of the list that the background keeps current.

import { t } from "../i18n.js";
import { List } from "../list.js";
import { brand, button, input, mount, searchBox } from "../ui/controls.js";
import { el, oncePerFrame, setText } from "../ui/dom.js";
import { holdUp } from "../ui/hold-up.js";
import { CONNECTING, message, notices, showHost } from "../ui/host-message.js";
import { LongList } from "../ui/long-list.js";
import { monitor, showMonitor } from "../ui/monitor.js";
import { onList, openInPicker } from "../ui/pasting.js";
import { follow, problem } from "../ui/worker.js";
import { choiceOf } from "./actions.js";
import { closeDetail, detail, showDetail } from "./detail.js";
import { history, searchHistory } from "./history.js";
import { linesOf, VIEWS } from "./lines.js";
import { queueControls, showQueueControls } from "./queue-controls.js";
import { allowReordering } from "./reordering.js";
import { createRow } from "./row.js";
import { actionMenu, perform, showToolbar, toolbar } from "./toolbar.js";

/** @import { Line } from "./lines.js" */
/** @typedef {keyof typeof VIEWS | "history"} ViewName */

const ROW_HEIGHT = 40;
const VIEW_NAMES = /** @type {ViewName[]} */ ([...Object.keys(VIEWS), "history"]);

const queue = new List();
/** @type {Set<string>} */
const folded = new Set();
let host = CONNECTING;
let view = VIEW_NAMES.find((name) => name === new URLSearchParams(location.search).get("view")) ?? "all";
const drawSoon = oncePerFrame(draw);

const list = new LongList({ role: "tree", label: t("downloads"), rowHeight: ROW_HEIGHT, ticks: false, createRow });
const search = input({
  id: "search",
  type: "search",
  "aria-label": t("search"),
  placeholder: t("search"),
  maxlength: 500,
  input: () => turnTo(view),
});
const sheet = el("div", "sheet", toolbar, list.element, message);
const tabs = VIEW_NAMES.map((name) => {
  const tab = button(t(`view_${name}`), { "data-view": name, click: () => turnTo(name) }, name);
  const count = tab.appendChild(el("small"));
  return { name, tab, count };
});

/** @param {ViewName} name */
function turnTo(name) {
  view = name;
  list.rewind();
  if (view === "history") void searchHistory(search.value);
  draw();
}

function draw() {
  const items = [...queue.items.values()];
  for (const { name, tab, count } of tabs) {
    tab.ariaCurrent = name === view ? "page" : null;
    if (name !== "history") setText(count, (items.filter(VIEWS[name]).length || "").toLocaleString());
  }
  const lines = view === "history" ? [] : linesOf(queue, view, search.value, folded);
  sheet.hidden = view === "history";
  history.hidden = view !== "history";
  list.element.hidden = lines.length === 0;
  /** @type {[string, string]} */
  const whenEmpty = items.length
    ? [t("nothing_here"), search.value ? t("no_match") : ""]
    : [t("empty_title"), t("manager_empty_text")];
  showHost(host, lines.length ? null : whenEmpty);
  showMonitor(queue);
  showQueueControls(queue.overview);
  list.show(lines);
  drawChoice();
}

function drawChoice() {
  const { chosen } = list;
  showToolbar(choiceOf(chosen, queue));
  showDetail(chosen.length === 1 ? chosen[0] : undefined);
  // "Pause" disables itself, and the keyboard would be left nowhere.
  if (document.activeElement?.matches("[data-action]:disabled")) list.element.focus();
}

/** @param {MouseEvent} event */
function openMenu(event) {
  const isOnLine = event.target !== list.element;
  if (isOnLine) list.grab(Math.floor(list.placeOf(event)));
  if (list.chosen.length === 0) return;
  event.preventDefault();
  const open = () => actionMenu.openAt(event.clientX, event.clientY);
  // Where the event comes while the button is down, letting go would close the menu again.
  if (event.buttons) addEventListener("pointerup", open, { once: true });
  else open();
}

/**
 * @param {Line | undefined} line
 * @param {boolean} [open] The opposite of what it is, unless given.
 */
function fold(line, open = !line?.isOpen) {
  if (!line || line.item) return;
  folded[open ? "delete" : "add"](line.owner.id);
  draw();
}

mount(
  t("manager_title"),
  el(
    "header",
    {},
    brand(),
    el("nav", { "aria-label": t("views") }, ...tabs.map(({ tab }) => tab)),
    monitor,
    button(t("options"), { click: () => chrome.runtime.openOptionsPage() }, "options"),
  ),
  el("main", {}, el("div", "top", searchBox(search), ...queueControls), problem, holdUp, notices, sheet, history),
  detail,
);
list.onSelect = drawChoice;
allowReordering(list, ROW_HEIGHT);
closeDetail.addEventListener("click", () => {
  list.mark(list.entries, false);
  list.element.focus();
});
list.element.addEventListener("contextmenu", openMenu);
list.element.addEventListener("click", (event) => {
  if (event.target === list.element) return;
  const isOnArrow = event.target instanceof Element && event.target.closest(".fold");
  if (isOnArrow) fold(list.current);
  else if (event.detail === 2) void (list.current?.item ? perform("open") : fold(list.current));
});
list.element.addEventListener("keydown", (event) => {
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") fold(list.current, event.key === "ArrowRight");
  else if (event.key === "Delete") void perform("remove");
  else if (event.key === "Enter") void perform("open");
  else if (event.key === "/") search.focus();
  else return;
  event.preventDefault();
});
onList(openInPicker);
// The daemon has no news while a retry comes nearer.
setInterval(() => list.draw(), 1000);
follow("list", (news) => {
  host = news.host;
  if (host.phase !== "ready" && host.phase !== "connecting") queue.clear();
  for (const event of news.events) queue.apply(event);
  drawSoon();
});
draw();
