// What the worker and the popup both keep in the browser's storage.

const REMEMBERED_LEFT = 5;

/** @typedef {{name: string, reason: string}} Left A download that stayed with the browser. */

export async function captureIsOn() {
  const { capture } = await chrome.storage.local.get("capture");
  return capture !== false;
}

/** @param {boolean} capture */
export function setCapture(capture) {
  return chrome.storage.local.set({ capture });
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
