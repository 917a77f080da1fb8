// Takes a held download over in two steps, so that exactly one of the browser and Towline ends up with the file.

import { t } from "../i18n.js";
import { noteLeft, readRules } from "../stored.js";
import { isWeb } from "../urls.js";
import { acknowledge } from "./acknowledge.js";
import { browser } from "./browser.js";
import { HostError } from "./connection.js";
import * as decisions from "./decisions.js";
import { reasonToLeave, standsForOthers } from "./eligibility.js";
import { claimGesture } from "./gestures.js";
import { headersOf } from "./headers.js";
import * as host from "./host.js";
import { itemAwaitedIn } from "./renewal.js";

/** @import { Held } from "./browser.js" */
/** @import { Recorded } from "./requests.js" */

const PATIENCE_MS = 10_000;

class Doubt extends Error {}

/** @param {Held} download */
export async function consider(download) {
  // The manager's own export.
  if (download.url.startsWith(`blob:${location.origin}/`)) return download.release();
  const deadline = AbortSignal.timeout(PATIENCE_MS);
  const { request } = download;
  try {
    const [rules, renews] = await Promise.all([readRules(), request ? itemAwaitedIn(request.tabId) : null]);
    const gesture = request && claimGesture(request);
    const reason = reasonToLeave(download, rules, gesture?.keys ?? [], renews !== null);
    if (reason || !request) throw new Doubt(reason ?? "");
    const item = await handOver(download, describe(download, request, renews), deadline);
    // From here on the download is Towline's, whatever fails.
    browser.tidyUp(download.key).catch(console.error);
    // Whoever chooses "Save link as" expects to be asked where.
    const askFirst = (rules.askFirst || Boolean(gesture?.isSaveLinkAs)) && !standsForOthers(download);
    acknowledge(download.name, item, { ...rules, askFirst }).catch(console.error);
  } catch (error) {
    download.release();
    await noteLeft({ name: download.isPrivate ? t("private_download") : download.name, reason: explain(error) });
  }
}

/**
 * Returns the download's id in the queue. Throws if the browser is to keep the download.
 * @param {Held} download
 * @param {ReturnType<typeof describe>} describing
 * @param {AbortSignal} deadline
 */
async function handOver(download, describing, deadline) {
  const token = crypto.randomUUID();
  await host.wake();
  try {
    const [description] = await Promise.all([describing, decisions.begin(token)]);
    const { ids } = await before(deadline, () => host.call("prepare", { token, ...description }));
    if (!(await download.isStillWanted())) throw new Doubt(t("left_stopped"));
    await decisions.record(token, { op: "commit", download: download.key });
    if (!(await download.cancel())) throw new Doubt(t("left_finished"));
    return ids[0] ?? "";
  } catch (error) {
    const leftNothing = error instanceof HostError && error.isDefinite;
    await (leftNothing ? decisions.drop(token) : decisions.record(token, { op: "forget" }));
    throw error;
  } finally {
    decisions.conclude(token);
    host.review();
  }
}

/**
 * @param {Held} download
 * @param {Recorded} request
 * @param {string | null} renews
 */
async function describe(download, request, renews) {
  const { url, page, cookieStore } = download;
  const { first, last, initiator, response } = request;
  const original = first !== last && first.method === "GET" ? first : null;
  const context = { page, site: initiator, cookieStore };
  const [headers, originalHeaders, proxy, originalProxy, pageUrl] = await Promise.all([
    headersOf(last, context),
    original ? headersOf(original, context) : {},
    download.proxyFor(url),
    original && download.proxyFor(original.url),
    wholeAddressOf(page, request.tabId),
  ]);
  return {
    url,
    headers,
    original_url: original?.url ?? null,
    original_headers: originalHeaders,
    page_url: pageUrl,
    cookie_store: cookieStore,
    renews,
    name: download.name,
    name_is_guess: download.nameIsGuess,
    size: download.size > 0 ? download.size : null,
    content_type: response?.headers["content-type"] ?? null,
    proxy: proxy ?? originalProxy,
  };
}

/**
 * A referrer may be missing or cut to its origin, which is no page to go back to. The tab knows better.
 * @param {string} referrer
 * @param {number} tabId
 */
async function wholeAddressOf(referrer, tabId) {
  const isCut = !isWeb(referrer) || new URL(referrer).pathname === "/";
  const tab = isCut && tabId >= 0 ? await chrome.tabs.get(tabId).catch(() => null) : null;
  return (tab?.url?.startsWith(referrer) && tab.url) || referrer || null;
}

/**
 * @template T
 * @param {AbortSignal} deadline
 * @param {() => Promise<T>} start Not called once the deadline has passed.
 * @returns {Promise<T>}
 */
function before(deadline, start) {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(new Doubt(t("left_late")));
    if (deadline.aborted) return giveUp();
    deadline.addEventListener("abort", giveUp);
    start().then(resolve, reject);
  });
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof Doubt || error instanceof HostError) return error.message;
  console.error(error);
  return t("unexpected");
}
