// Recent requests, since a download says neither how it was asked for nor what the server answered.
// They hold cookies, so they stay in memory, and not for long.

import { ALL_REQUEST_HEADERS, MAY_BE_DOWNLOADS } from "./browser.js";

const MAX_RECORDS = 200;
const LIFETIME_MS = 120_000;

/**
 * @typedef {{url: string, method: string, headers: Record<string, string>}} Hop
 *
 * @typedef {object} Recorded
 * @property {Hop} first
 * @property {Hop} last
 * @property {string | undefined} initiator The origin of the page that asked.
 * @property {{status: number, headers: Record<string, string>}} [response]
 * @property {ReturnType<typeof setTimeout>} expiry
 */

/**
 * By request id, which covers a whole chain of redirects. Oldest first.
 * @type {Map<string, Recorded>}
 */
const records = new Map();

export function watchRequests() {
  chrome.webRequest.onSendHeaders.addListener(
    ({ requestId, url, method, initiator, requestHeaders }) => {
      const last = { url, method, headers: byName(requestHeaders) };
      const first = records.get(requestId)?.first ?? last;
      drop(requestId);
      records.set(requestId, { first, last, initiator, expiry: setTimeout(drop, LIFETIME_MS, requestId) });
      const [oldest] = records.keys();
      if (oldest && records.size > MAX_RECORDS) drop(oldest);
    },
    MAY_BE_DOWNLOADS,
    ALL_REQUEST_HEADERS,
  );
  chrome.webRequest.onHeadersReceived.addListener(
    ({ requestId, statusCode, responseHeaders }) => {
      const record = records.get(requestId);
      if (record) record.response = { status: statusCode, headers: byName(responseHeaders) };
      return undefined;
    },
    MAY_BE_DOWNLOADS,
    ["responseHeaders"],
  );
}

/**
 * The newest answered request that ended at this URL. Each serves one download.
 * @param {string} url
 */
export function claimRequest(url) {
  const [id, record] = [...records].findLast(([, { last, response }]) => response && last.url === url) ?? [];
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
