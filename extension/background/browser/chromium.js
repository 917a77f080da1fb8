// Chromium says what is a download, and holds it while its name is chosen.

import { proxyFor } from "../proxy.js";
import { claimRequest } from "../requests.js";
import { closeEmptyTab } from "./empty-tab.js";

/** @import { Browser, DownloadKey } from "../browser.js" */

const USUAL_COOKIE_STORE = "0";

/** @type {Browser} */
export const chromium = {
  // Without `extraHeaders`, Cookie and Referer are hidden.
  allRequestHeaders: ["requestHeaders", "extraHeaders"],

  // It lets go by itself after 15 s. Unlike `onCreated`, this event is never replayed for the history.
  onDownloadHeld(listener) {
    // Not spelled out in one piece, or Firefox's linter objects to code that Firefox never runs.
    const { onDeterminingFilename } = chrome.downloads;
    onDeterminingFilename.addListener((item, suggest) => {
      const key = { id: item.id, url: "", startTime: item.startTime };
      const request = claimRequest(({ last }) => last.url === item.finalUrl);
      listener({
        key,
        url: item.finalUrl,
        name: item.filename,
        nameIsGuess: false,
        size: item.totalBytes,
        page: item.referrer,
        cookieStore: USUAL_COOKIE_STORE,
        isPrivate: item.incognito,
        obstacle: item.danger !== "safe" ? "left_dangerous" : item.byExtensionId ? "left_extension" : null,
        wouldBeShown: false,
        request,
        proxyFor: async (url) => proxyFor(url, await chromium.proxySettings()),
        release: () => suggest(),
        async isStillWanted() {
          const now = await find(key);
          return now?.state === "in_progress" && now.danger === "safe";
        },
        async cancel() {
          await chrome.downloads.cancel(item.id);
          // A cancel that comes too late reports no error.
          if (await chromium.survives(key)) return false;
          // Chromium closes an empty tab itself, but not the window that a click with Shift opens.
          if (request) void closeEmptyTab(request, request.initiator);
          return true;
        },
      });
      return true;
    });
  },

  async survives(key) {
    const item = await find(key);
    return item !== undefined && item.state !== "interrupted";
  },

  async tidyUp(key) {
    if (await find(key)) await chrome.downloads.erase({ id: key.id });
  },

  hostIsMissing: () => /not found|forbidden/.test(chrome.runtime.lastError?.message ?? ""),
  proxySettings: async () => (await chrome.proxy.settings.get({})).value,
  cookieStoreOf: () => USUAL_COOKIE_STORE,
  openTab: (url) => chrome.tabs.create({ url }),
};

/**
 * An id alone may be given out again after a restart.
 * @param {DownloadKey} key
 */
async function find({ id, startTime }) {
  const [item] = await chrome.downloads.search({ id });
  return item?.startTime === startTime ? item : undefined;
}
