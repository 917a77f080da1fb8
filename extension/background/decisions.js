// What was decided about each hand-off, kept on disk until the daemon has acknowledged it.

import { browser } from "./browser.js";

/** @import { DownloadKey } from "./browser.js" */
/** @typedef {{op: "forget"} | {op: "commit", download: DownloadKey}} Decision */

const PREFIX = "handoff:";
const MAX_UNSETTLED = 100;

/** @type {Map<string, Decision>} */
const decisions = new Map();
/** Tokens whose decision may still change. */
const open = new Set();

/** Take up what an earlier worker left. */
export async function load() {
  for (const [key, value] of Object.entries(await chrome.storage.local.get(null))) {
    if (!key.startsWith(PREFIX)) continue;
    const [token, decision] = [key.slice(PREFIX.length), /** @type {Decision} */ (value)];
    decisions.set(token, decision);
    if (decision.op !== "commit") continue;
    // It may have ended between recording the commit and cancelling.
    if (await browser.survives(decision.download)) await record(token, { op: "forget" });
    else await browser.tidyUp(decision.download);
  }
}

/**
 * Until something else is recorded, the browser keeps the download.
 * @param {string} token
 */
export async function begin(token) {
  open.add(token);
  // Only a host that is broken for good lets these pile up, and a lost forget is merely a paused row.
  const [oldest] = unsettled().find(([, { op }]) => op === "forget") ?? [];
  if (oldest && decisions.size >= MAX_UNSETTLED) await drop(oldest);
  await record(token, { op: "forget" });
}

/**
 * @param {string} token
 * @param {Decision} decision
 */
export function record(token, decision) {
  decisions.set(token, decision);
  return chrome.storage.local.set({ [PREFIX + token]: decision });
}

/** @param {string} token */
export function conclude(token) {
  open.delete(token);
}

/** @param {string} token */
export function drop(token) {
  decisions.delete(token);
  return chrome.storage.local.remove(PREFIX + token);
}

export function any() {
  return decisions.size > 0 || anyOpen();
}

export function anyOpen() {
  return open.size > 0;
}

/** Final decisions that the daemon has yet to acknowledge. */
export function unsettled() {
  return [...decisions].filter(([token]) => !open.has(token));
}
