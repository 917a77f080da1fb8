// Gets a stuck download going again: first with the browser's current cookies, then through the user's click.

import { browser } from "./browser.js";
import { cookiesFor } from "./headers.js";
import * as host from "./host.js";

/** @import { ItemView } from "../protocol.js" */
/** @typedef {{tabId: number, item: string, until: number}} Awaited */

const AWAITED_MS = 30 * 60_000;
const TRY_AGAIN_AFTER_MS = 10 * 60_000;

/** @type {Map<string, {at: number, bytes: number}>} So that cookies that change all the time make no loop. */
const tried = new Map();
/** One at a time, since a whole package may expire at once. */
let line = Promise.resolve();

/**
 * Resolves when it has been tried, if it was worth a try.
 * @param {ItemView} item
 */
export function offerCookies({ id, wants_link, bytes_done }) {
  const last = tried.get(id);
  if (!wants_link || (last?.bytes === bytes_done && Date.now() - last.at < TRY_AGAIN_AFTER_MS)) return line;
  tried.set(id, { at: Date.now(), bytes: bytes_done });
  line = line
    .then(() => host.call("provenance", { item: id }))
    .then((provenance) => tryCookies(id, provenance))
    .then(
      () => {},
      () => {},
    );
  return line;
}

/**
 * @param {string} item
 * @param {import("../protocol.js").Provenance} provenance
 */
async function tryCookies(item, { page_url: page, addresses, cookie_store: cookieStore }) {
  // A link from the command line, or from another browser, has no claim to this browser's cookies.
  if (!cookieStore) return false;
  const pairs = addresses.map(async (address) => [address, await cookiesFor(address, { page, cookieStore })]);
  const cookies = Object.fromEntries(await Promise.all(pairs).catch(() => []));
  return (await host.call("try_cookies", { item, cookies })).count > 0;
}

/** @param {string} item */
export async function openPage(item) {
  const provenance = await host.call("provenance", { item });
  if (await tryCookies(item, provenance)) return;
  // Recorded before the page loads, in case the page is the file.
  const { id: tabId = -1 } = await browser.openTab("about:blank", provenance.cookie_store);
  await chrome.storage.session.set({
    awaited: [...(await awaited()), { tabId, item, until: Date.now() + AWAITED_MS }],
  });
  await chrome.tabs.update(tabId, { url: provenance.page_url });
}

/**
 * The download whose page was opened in this tab, or in the one that it came from.
 * @param {number} tabId
 */
export async function itemAwaitedIn(tabId) {
  const waiting = (await awaited()).filter(({ item }) => host.list.items.get(item)?.wants_link ?? !host.list.overview);
  if (waiting.length === 0) return null;
  // Chromium names no tab for some downloads.
  const [tab] =
    tabId < 0
      ? await chrome.tabs.query({ active: true, lastFocusedWindow: true })
      : [await chrome.tabs.get(tabId).catch(() => null)];
  return waiting.findLast((entry) => [tabId, tab?.id, tab?.openerTabId].includes(entry.tabId))?.item ?? null;
}

async function awaited() {
  const { awaited: entries = [] } = await chrome.storage.session.get("awaited");
  return /** @type {Awaited[]} */ (entries).filter(({ until }) => until > Date.now());
}
