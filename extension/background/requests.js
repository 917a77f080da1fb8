// Recent requests, since a download says neither how it was asked for nor what the server answered.
// They hold cookies, so they stay in memory, and not for long.

export const WEB = ["http://*/*", "https://*/*"];
/** @type {chrome.webRequest.RequestFilter} */
const MAY_BE_DOWNLOADS = { urls: WEB, types: ["main_frame", "sub_frame", "other"] };
const MAX_RECORDS = 200;
const LIFETIME_MS = 120_000;

/**
 * @typedef {{url: string, method: string, headers: Record<string, string>}} Hop
 *
 * @typedef {object} Recorded
 * @property {Hop} first
 * @property {Hop} last
 * @property {string} type Such as "main_frame".
 * @property {number} tabId Negative where there is none.
 * @property {number} sentAt Of the first hop.
 * @property {string | undefined} initiator The origin of the page that asked.
 * @property {{status: number, headers: Record<string, string>}} [response]
 * @property {ReturnType<typeof setTimeout>} expiry
 */

/**
 * By request id, which covers a whole chain of redirects. Oldest first.
 * @type {Map<string, Recorded>}
 */
const records = new Map();

/** @param {Array<"requestHeaders" | "extraHeaders">} allRequestHeaders */
export function watchRequests(allRequestHeaders) {
  chrome.webRequest.onSendHeaders.addListener(
    ({ requestId, url, method, type, tabId, initiator, requestHeaders }) => {
      const last = { url, method, headers: byName(requestHeaders) };
      const { first = last, sentAt = Date.now() } = records.get(requestId) ?? {};
      drop(requestId);
      records.set(requestId, {
        first,
        last,
        type,
        tabId,
        sentAt,
        initiator,
        expiry: setTimeout(drop, LIFETIME_MS, requestId),
      });
      const [oldest] = records.keys();
      if (oldest && records.size > MAX_RECORDS) drop(oldest);
    },
    MAY_BE_DOWNLOADS,
    allRequestHeaders,
  );
  chrome.webRequest.onHeadersReceived.addListener((details) => void noteResponse(details), MAY_BE_DOWNLOADS, [
    "responseHeaders",
  ]);
}

/** @param {chrome.webRequest.OnHeadersReceivedDetails} details */
export function noteResponse({ requestId, statusCode, responseHeaders }) {
  const record = records.get(requestId);
  if (record) record.response = { status: statusCode, headers: byName(responseHeaders) };
  return record;
}

/**
 * The newest answered request that fits. Each serves one download.
 * @param {(record: Recorded) => boolean} fits
 */
export function claimRequest(fits) {
  const [id, record] = [...records].findLast(([, other]) => other.response && fits(other)) ?? [];
  if (id) drop(id);
  return record;
}

/** @param {string} id */
function drop(id) {
  clearTimeout(records.get(id)?.expiry);
  records.delete(id);
}

/** @param {chrome.webRequest.HttpHeader[]} headers */
function byName(headers = []) {
  return Object.fromEntries(headers.map(({ name, value }) => [name.toLowerCase(), value ?? ""]));
}
