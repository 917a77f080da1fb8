// Firefox cannot hold a download, only a response, so here the extension decides which responses are downloads.

import { isWeb, nameIn } from "../../urls.js";
import { gestureFor } from "../gestures.js";
import { claimRequest, noteResponse, WEB } from "../requests.js";
import { closeEmptyTab } from "./empty-tab.js";
import { asDownload } from "./responses.js";

/** @import { Browser, Held } from "../browser.js" */
/**
 * @typedef {chrome.webRequest.OnHeadersReceivedDetails & {
 *   originUrl?: string, cookieStoreId: string, incognito: boolean, frameAncestors?: {url: string}[],
 *   proxyInfo?: {type: string, host: string, port: number} | null}} Details
 */

const USUAL_COOKIE_STORE = "firefox-default";
const REMEMBERED_RELEASES = 20;
// Not "other": cancelling "Save Link As" brings up an alert.
/** @type {chrome.webRequest.RequestFilter} */
const NAVIGATIONS = { urls: WEB, types: ["main_frame", "sub_frame"] };

/** Ids of the requests that are held, and have not been aborted. */
const held = new Set();
/** @type {string[]} Their downloads, when they appear, already have a reason. */
let releasedUrls = [];

/** @type {Browser} */
export const firefox = {
  allRequestHeaders: ["requestHeaders"],

  onDownloadHeld(listener) {
    /** @type {any} Chromium's types do not allow a promise. */
    const onResponse = (/** @type {Details} */ details) => hold(details, listener);
    chrome.webRequest.onHeadersReceived.addListener(onResponse, NAVIGATIONS, ["blocking", "responseHeaders"]);
    chrome.webRequest.onErrorOccurred.addListener(({ requestId }) => void held.delete(requestId), NAVIGATIONS);
    chrome.downloads.onCreated.addListener((item) => {
      if (!releasedUrls.includes(item.url)) listener(outOfReach(item));
    });
  },

  async survives({ url, startTime }) {
    const items = await chrome.downloads.search({ startedAfter: startTime });
    return items.some((item) => item.url.startsWith(url) && item.state !== "interrupted");
  },

  async tidyUp() {},

  hostIsMissing: (port) => /No such native|permission/.test(Reflect.get(port, "error")?.message ?? ""),

  async proxySettings() {
    /** @type {any} */
    const { proxyType, http, ssl, socks, passthrough = "" } = (await chrome.proxy.settings.get({})).value;
    if (proxyType !== "manual")
      return { mode: proxyType === "none" ? "direct" : proxyType === "system" ? "system" : "pac_script" };
    const [proxyForHttp, proxyForHttps, fallbackProxy] = [http, ssl, socks].map((address) => {
      const [, host, port] = /^(.+):(\d+)$/.exec(address ?? "") ?? [];
      return host ? { host, port: Number(port) } : undefined;
    });
    const bypassList = passthrough.match(/[^\s,]+/g) ?? [];
    return { mode: "fixed_servers", rules: { proxyForHttp, proxyForHttps, fallbackProxy, bypassList } };
  },

  cookieStoreOf: (tab) => (tab && Reflect.get(tab, "cookieStoreId")) ?? USUAL_COOKIE_STORE,

  openTab(url, cookieStoreId) {
    const inContainer = { url, cookieStoreId };
    // The container may have been deleted, or be another browser's.
    return chrome.tabs.create(inContainer).catch(() => chrome.tabs.create({ url }));
  },
};

/**
 * @param {Details} details
 * @param {(download: Held) => unknown} listener
 */
function hold(details, listener) {
  const { requestId, url, proxyInfo } = details;
  const record = noteResponse(details);
  const found = record?.response && asDownload(url, record.response, gestureFor(record)?.saveAs);
  if (!found) return {};
  held.add(requestId);
  return new Promise((resolve) => {
    /** @param {boolean} cancel */
    function answer(cancel) {
      held.delete(requestId);
      if (!cancel) releasedUrls = [url, ...releasedUrls].slice(0, REMEMBERED_RELEASES);
      resolve({ cancel });
    }
    listener({
      ...found,
      // It is stored, so it goes without the query.
      key: { id: 0, url: url.replace(/[?#].*/, "").replace(/\/\/[^/]*@/, "//"), startTime: new Date().toISOString() },
      url,
      page: details.originUrl ?? "",
      cookieStore: details.cookieStoreId,
      isPrivate: details.incognito,
      obstacle: isFromForeignFrame(details) ? "left_frame" : null,
      request: claimRequest((other) => other === record),
      proxyFor: async () => (proxyInfo && proxyInfo.type !== "direct" ? `${proxyInfo.host}:${proxyInfo.port}` : null),
      release: () => answer(false),
      isStillWanted: async () => held.has(requestId),
      async cancel() {
        answer(true);
        void closeEmptyTab(details, details.originUrl);
        return true;
      },
    });
  });
}

/**
 * Such a frame may be sandboxed and forbidden to download, which only Firefox can tell.
 * @param {Details} details
 */
function isFromForeignFrame({ type, originUrl = "", frameAncestors = [] }) {
  const top = frameAncestors.at(-1)?.url ?? "";
  return type === "sub_frame" && !(isWeb(top) && originUrl.startsWith(`${new URL(top).origin}/`));
}

/**
 * A download that never was a navigation. It is reported only so that the popup can say why it stays.
 * @param {chrome.downloads.DownloadItem} item
 * @returns {Held}
 */
function outOfReach({ id, url, startTime, filename, totalBytes, incognito }) {
  return {
    key: { id, url: "", startTime },
    url,
    name: filename.split(/[/\\]/).at(-1) || nameIn(url),
    nameIsGuess: false,
    size: totalBytes,
    page: "",
    cookieStore: USUAL_COOKIE_STORE,
    isPrivate: incognito,
    obstacle: isWeb(url) ? "left_saved" : null,
    wouldBeShown: false,
    request: undefined,
    proxyFor: async () => null,
    release() {},
    isStillWanted: async () => false,
    cancel: async () => false,
  };
}
