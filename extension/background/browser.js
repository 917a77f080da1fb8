// Everything that differs between browsers. This is Chromium's.

/**
 * @typedef {Pick<chrome.downloads.DownloadItem, "id" | "startTime">} DownloadKey
 * An id alone may be given out again after a restart.
 *
 * @typedef {object} Held A download that waits for our decision.
 * @property {DownloadKey} key
 * @property {string} url The final one.
 * @property {string} name
 * @property {number} size Not positive where it is unknown.
 * @property {string} referrer
 * @property {boolean} isPrivate
 * @property {boolean} isDangerous
 * @property {boolean} byExtension
 * @property {() => void} release Let the browser go on with it.
 */

/** @type {chrome.webRequest.RequestFilter} */
export const MAY_BE_DOWNLOADS = { urls: ["http://*/*", "https://*/*"], types: ["main_frame", "sub_frame", "other"] };

/**
 * Without `extraHeaders`, Cookie and Referer are hidden.
 * @type {Array<"requestHeaders" | "extraHeaders">}
 */
export const ALL_REQUEST_HEADERS = ["requestHeaders", "extraHeaders"];

/**
 * Chromium lets go by itself after 15 s. Unlike `onCreated`, this event is never replayed for the history.
 * @param {(download: Held) => unknown} listener
 */
export function onDownloadHeld(listener) {
  chrome.downloads.onDeterminingFilename.addListener((item, suggest) => {
    listener({
      key: { id: item.id, startTime: item.startTime },
      url: item.finalUrl,
      name: item.filename,
      size: item.totalBytes,
      referrer: item.referrer,
      isPrivate: item.incognito,
      isDangerous: item.danger !== "safe",
      byExtension: Boolean(item.byExtensionId),
      release: () => suggest(),
    });
    return true;
  });
}

/** @param {DownloadKey} key */
async function find({ id, startTime }) {
  const [item] = await chrome.downloads.search({ id });
  return item?.startTime === startTime ? item : undefined;
}

/**
 * False if the user has cancelled it meanwhile, or the browser has come to distrust it.
 * @param {DownloadKey} key
 */
export async function isStillWanted(key) {
  const item = await find(key);
  return item?.state === "in_progress" && item.danger === "safe";
}

/**
 * Whether the browser has the file, or is going to.
 * @param {DownloadKey} key
 */
export async function survives(key) {
  const item = await find(key);
  return item !== undefined && item.state !== "interrupted";
}

/**
 * Whether the cancel took: one that comes too late reports no error.
 * @param {DownloadKey} key
 */
export async function cancel(key) {
  await chrome.downloads.cancel(key.id);
  return !(await survives(key));
}

/** @param {DownloadKey} key */
export async function eraseFromHistory(key) {
  if (await find(key)) await chrome.downloads.erase({ id: key.id });
}

/** Call it only from a port's `onDisconnect`. */
export function disconnectReason() {
  const message = chrome.runtime.lastError?.message ?? "";
  return { hostIsMissing: /not found|forbidden/.test(message) };
}

/** @returns {Promise<chrome.proxy.ProxyConfig>} */
export async function proxySettings() {
  return (await chrome.proxy.settings.get({})).value;
}
