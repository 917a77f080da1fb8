// What the background and the pages both keep in the browser's storage.

const REMEMBERED_LEFT = 5;

/** @typedef {{name: string, reason: string}} Left A download that stayed with the browser. */

/** @typedef {typeof DEFAULT_RULES} Rules */

const DEFAULT_RULES = {
  capture: true,
  smallestMiB: 1,
  alwaysTypes: /** @type {string[]} */ ([]),
  neverTypes: /** @type {string[]} */ ([]),
  alwaysSites: /** @type {string[]} */ ([]),
  neverSites: /** @type {string[]} */ ([]),
  bypassKey: "Alt",
  forceKey: "Shift",
  askFirst: false,
  toast: true,
  notifyFinished: true,
  notifyFailed: true,
};

/** @returns {Promise<Rules>} */
export function readRules() {
  return chrome.storage.local.get(DEFAULT_RULES);
}

/** @param {Partial<Rules>} changes */
export function changeRules(changes) {
  return chrome.storage.local.set(changes);
}

/**
 * A site covers its subdomains.
 * @param {string} site
 * @param {string} host
 */
export function covers(site, host) {
  return host === site || host.endsWith(`.${site}`);
}

/** Newest first. Session storage never reaches the disk. */
export async function leftToBrowser() {
  const { left = [] } = await chrome.storage.session.get("left");
  return /** @type {Left[]} */ (left);
}

/** @param {Left} download */
export function noteLeft(download) {
  return navigator.locks.request("left", async () => {
    await chrome.storage.session.set({ left: [download, ...(await leftToBrowser())].slice(0, REMEMBERED_LEFT) });
  });
}

export function clearLeft() {
  return chrome.storage.session.remove("left");
}
