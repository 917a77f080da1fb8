// The headers that let the daemon ask as the browser would.

import { covers } from "../stored.js";
import { hostOf, isWeb } from "../urls.js";

/** @import { Hop } from "./requests.js" */
/**
 * @typedef {object} Context Where a link was found.
 * @property {string} page Empty for one that was pasted.
 * @property {string} [site] The top page, if that is another.
 * @property {string} cookieStore
 */

/**
 * For `<a download>` and "Save link as", Chromium reports no Cookie, Referer or User-Agent, though it sends them.
 * @param {Hop} hop
 * @param {Context} context
 */
export async function headersOf({ url, headers }, context) {
  if ("user-agent" in headers) return headers;
  return { ...headersWith(await cookiesFor(url, context), url, context.page), ...headers };
}

/**
 * @param {string} cookie
 * @param {string} url
 * @param {string} page
 * @returns {Record<string, string>}
 */
export function headersWith(cookie, url, page) {
  const headers = { "user-agent": navigator.userAgent, referer: trimReferrer(page, url), cookie };
  return Object.fromEntries(Object.entries(headers).filter(([, value]) => value));
}

/**
 * @param {string} url
 * @param {Context} context
 */
export async function cookiesFor(url, { page, site = page, cookieStore: storeId }) {
  const topLevelSite = new URL(isWeb(site) ? site : url).origin;
  const jars = await Promise.all([
    chrome.cookies.getAll({ url, storeId }),
    chrome.cookies.getAll({ url, storeId, partitionKey: { topLevelSite } }).catch(() => []),
  ]);
  // `getAll` ignores SameSite, and a page must not get another site's strict cookies sent through us.
  const askers = [page, site].filter(isWeb).map((address) => hostOf(address));
  const isOwn = (/** @type {string} */ domain) => askers.every((host) => covers(domain.replace(/^\./, ""), host));
  return jars
    .flat()
    .filter(({ sameSite, domain }) => sameSite !== "strict" || isOwn(domain))
    .map(({ name, value }) => (name ? `${name}=${value}` : value))
    .join("; ");
}

/**
 * The browsers' default policy, strict-origin-when-cross-origin.
 * @param {string} referrer
 * @param {string} url
 */
function trimReferrer(referrer, url) {
  if (!isWeb(referrer)) return "";
  const [page, target] = [new URL(referrer), new URL(url)];
  if (page.origin === target.origin) return page.origin + page.pathname + page.search;
  return page.protocol === "https:" && target.protocol === "http:" ? "" : `${page.origin}/`;
}
