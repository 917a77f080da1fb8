// The popup only draws what the worker sends, and passes on what the user asks for.

import { captureIsOn, setCapture } from "../stored.js";
import { create, find, part, setText } from "./dom.js";
import { count } from "./format.js";
import { showLeft } from "./left.js";
import { showMessage } from "./message.js";
import { showMonitor } from "./monitor.js";
import { showRows } from "./rows.js";
import { onView, send, turnTo } from "./worker.js";

/** @import { View } from "../background/popups.js" */

const capture = find("#capture", HTMLInputElement);
const links = find("#links", HTMLInputElement);
const button = (/** @type {string} */ id) => find(id, HTMLButtonElement);
let page = 0;

/** @param {View} view */
function show(view) {
  const { phase, notices } = view.host;
  page = view.page;
  document.body.dataset.phase = phase;
  part("#paste").hidden = phase !== "ready" && phase !== "connecting";
  if (part("#notices").textContent !== notices.join("")) {
    part("#notices").replaceChildren(...notices.map((notice) => create("li", notice)));
  }
  showMonitor(view);
  showMessage(view);
  showRows(view.items);
  showFooter(view);
}

/** @param {View} view */
function showFooter({ totals, items, offset }) {
  const [first, last, all] = [offset + 1, offset + items.length, totals.count].map((n) => n.toLocaleString());
  const fits = items.length === totals.count;
  part("#footer").hidden = totals.count === 0;
  setText(part("#range"), fits ? count(totals.count, "download") : `${first}–${last} of ${all}`);
  button("#pause-all").disabled = !totals.pausable;
  button("#resume-all").disabled = !totals.resumable;
  button("#previous").hidden = button("#next").hidden = fits;
  button("#previous").disabled = offset === 0;
  button("#next").disabled = offset + items.length === totals.count;
}

/** @param {number} step */
function turnPage(step) {
  turnTo(page + step);
  part("main").scrollTop = 0;
}

/** @param {Event} event */
async function addLinks(event) {
  event.preventDefault();
  const urls = links.value.match(/\S+/g);
  if (!urls) return;
  // Emptied at once, so that a second Enter adds nothing twice.
  links.value = "";
  const { rejectedUrls = urls } = await send({ op: "add", urls });
  links.value ||= rejectedUrls.join(" ");
}

async function showStored() {
  capture.checked = await captureIsOn();
  await showLeft();
}

capture.addEventListener("change", () => setCapture(capture.checked));
part("#paste").addEventListener("submit", addLinks);
button("#pause-all").addEventListener("click", () => send({ op: "pause", items: "all" }));
button("#resume-all").addEventListener("click", () => send({ op: "resume", items: "all" }));
button("#previous").addEventListener("click", () => turnPage(-1));
button("#next").addEventListener("click", () => turnPage(1));
chrome.storage.onChanged.addListener((changes) => {
  if ("capture" in changes || "left" in changes) void showStored();
});

void showStored();
await send({ op: "start" });
onView(show);
