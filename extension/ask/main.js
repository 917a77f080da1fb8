// "Ask first": the download is already Towline's and running, and here the user may still name, move or drop it.

import { t } from "../i18n.js";
import { List } from "../list.js";
import { brand, button, field, input, mount } from "../ui/controls.js";
import { el, form, setTexts, spans } from "../ui/dom.js";
import { factsOf, toneOf } from "../ui/item-facts.js";
import { drawSegments, segmentMap } from "../ui/segment-map.js";
import { attempt, call, follow, problem } from "../ui/worker.js";

const id = new URLSearchParams(location.search).get("item") ?? "";
const list = new List();
const [name, folder] = [input({ id: "name", required: true }), input({ id: "folder", placeholder: t("folder_hint") })];
const [texts, map] = [spans("status", "bytes", "speed"), segmentMap()];
let isFilled = false;

/** Firefox lets no script close a window that no script opened, so this goes through the tab. */
async function closeWindow() {
  await chrome.tabs.remove((await chrome.tabs.getCurrent())?.id ?? -1);
}

/** @param {() => Promise<unknown>} action */
async function finish(action) {
  if (await attempt(action)) await closeWindow();
}

function save() {
  void finish(() => call("relocate", { item: id, name: name.value, folder: folder.value }));
}

const discard = button(t("discard_download"), {
  id: "discard",
  click: () => finish(() => call("remove", { items: [id], with_files: true })),
});
mount(
  t("ask_title"),
  el("header", {}, brand(t("ask_title"))),
  el(
    "main",
    {},
    form(
      save,
      "stack",
      el("div", {}, map, el("p", "facts", ...Object.values(texts))),
      field(t("name"), name),
      field(t("folder"), folder),
      problem,
      el("div", "buttons", discard, el("button", { id: "save", class: "primary" }, t("save"))),
    ),
  ),
);
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeWindow());
follow("list", ({ events }) => {
  for (const event of events) list.apply(event);
  const item = list.items.get(id);
  if (!item) return;
  const { status, bytes, speed } = factsOf(item);
  setTexts(texts, { status, bytes, speed });
  document.body.dataset.tone = toneOf(item);
  drawSegments(map, item);
  if (isFilled) return;
  [name.value, folder.value, isFilled] = [item.name, item.folder, true];
  name.focus();
  name.setSelectionRange(0, item.name.replace(/\.\w+$/, "").length);
});
