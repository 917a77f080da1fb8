// Closes the tab or window that a link opened just for a download that Towline has taken.

import { isWeb } from "../../urls.js";

/**
 * @param {{type: string, tabId: number}} request
 * @param {string | undefined} opener The address or origin of the page that made the request.
 */
export async function closeEmptyTab({ type, tabId }, opener) {
  if (type !== "main_frame" || !(isWeb(opener) || opener?.startsWith(location.origin))) return;
  try {
    // Without the `tabs` permission, only a web page's address shows.
    const { url = "about:blank" } = await chrome.tabs.get(tabId);
    if (url === "about:blank") await chrome.tabs.remove(tabId);
  } catch {
    // The browser has closed it itself.
  }
}
