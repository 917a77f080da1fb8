// The popup's line to the service worker.

import { part, setText } from "./dom.js";

/** @import { Command, Outcome, View } from "../background/popups.js" */

const RECONNECT_MS = 250;

/** @type {chrome.runtime.Port | undefined} */
let port;

/** @param {(view: View) => void} listener */
export function onView(listener) {
  port = chrome.runtime.connect();
  port.onMessage.addListener(listener);
  port.onDisconnect.addListener(() => {
    // The browser ends an idle worker even under an open popup.
    void chrome.runtime.lastError;
    port = undefined;
    setTimeout(onView, RECONNECT_MS, listener);
  });
}

/** @param {number} page */
export function turnTo(page) {
  port?.postMessage({ page });
}

/**
 * Shows what went wrong, if anything did.
 * @param {Command} command
 */
export async function send(command) {
  /** @type {Outcome} */
  const outcome = await chrome.runtime.sendMessage(command).catch(() => ({ problem: "That did not go through." }));
  part("#problem").hidden = !outcome.problem;
  setText(part("#problem"), outcome.problem ?? "");
  return outcome;
}
