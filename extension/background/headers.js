// The headers that let the daemon ask as the browser did.

/** @import { Hop } from "./requests.js" */

/**
 * For `<a download>` and "Save link as", Chromium reports no Cookie, Referer or User-Agent, though it sends them.
 * @param {Hop} hop
 * @param {string | undefined} initiator
 * @param {string} referrer
 * @returns {Promise<Record<string, string>>}
 */
export async function headersOf({ url, headers }, initiator, referrer) {
  if ("user-agent" in headers) return headers;
  const rebuilt = {
    "user-agent": navigator.userAgent,
    referer: trimReferrer(referrer, url),
    cookie: await cookiesFor(url, initiator),
  };
  return { ...Object.fromEntries(Object.entries(rebuilt).filter(([, value]) => value)), ...headers };
}

/**
 * @param {string} url
 * @param {string | undefined} initiator
 */
async function cookiesFor(url, initiator) {
  const partitionKey = initiator?.startsWith("http") && { topLevelSite: initiator };
  const jars = await Promise.all([
    chrome.cookies.getAll({ url }),
    partitionKey ? chrome.cookies.getAll({ url, partitionKey }) : [],
  ]);
  // `getAll` ignores SameSite, and a page must not get another site's strict cookies sent through us.
  const sameHost = !partitionKey || new URL(partitionKey.topLevelSite).hostname === new URL(url).hostname;
  return jars
    .flat()
    .filter((cookie) => sameHost || cookie.sameSite !== "strict")
    .map(({ name, value }) => (name ? `${name}=${value}` : value))
    .join("; ");
}

/**
 * The browsers' default policy, strict-origin-when-cross-origin.
 * @param {string} referrer
 * @param {string} url
 */
function trimReferrer(referrer, url) {
  if (!referrer) return "";
  const [page, target] = [new URL(referrer), new URL(url)];
  if (page.origin === target.origin) return referrer;
  return page.protocol === "https:" && target.protocol === "http:" ? "" : `${page.origin}/`;
}
