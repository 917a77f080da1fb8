// What the popup says in place of a list.

import { part, setText } from "./dom.js";
import { send } from "./worker.js";

/** @import { View } from "../background/popups.js" */

/** @type {Record<View["host"]["phase"], {title: string, text?: string, button?: string, command?: boolean}>} */
const MESSAGES = {
  connecting: { title: "Connecting…", text: "Towline is starting." },
  ready: {
    title: "No downloads yet",
    text: "Click a link to a large file, or paste one above. Towline fetches it over many connections at once.",
  },
  missing: {
    title: "Towline is not installed",
    text: "Run this in a terminal to connect it to this browser. Until then, the browser downloads as usual.",
    command: true,
  },
  mismatch: { title: "An update is needed", command: true },
  unavailable: { title: "Towline is not available", button: "Try again" },
  stopped: { title: "Towline is stopped", text: "Unfinished downloads go on when it starts.", button: "Start Towline" },
};

part("#start").addEventListener("click", () => send({ op: "start" }));
part("#copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(part("#command-text").innerText);
  setText(part("#copy"), "Copied");
});

/** @param {View} view */
export function showMessage({ host, totals }) {
  const { title, text = host.problem, button = "", command } = MESSAGES[host.phase];
  part("#message").hidden = totals.count > 0;
  setText(part("#message-title"), title);
  setText(part("#message-text"), text);
  setText(part("#start"), button);
  part("#start").hidden = !button;
  part("#command").hidden = part("#from-clone").hidden = !command;
}
