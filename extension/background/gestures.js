// The user's latest click of note. It can only colour a download that the browser starts anyway.

/** @import { Recorded } from "./requests.js" */

const REACH_MS = 5000;
// Finding an entry in a menu takes longer than a click.
const MENU_REACH_MS = 30_000;

/** @type {{keys: unknown[], url: string, saveAs: string | null, openedMenu: boolean, tabId: number, at: number} | null} */
let latest = null;

/**
 * @param {any} message From a content script, and so not to be trusted.
 * @param {number} tabId
 */
export function noteGesture(message, tabId) {
  const { keys, url, saveAs, openedMenu } = message ?? {};
  if (!Array.isArray(keys) || typeof url !== "string") return;
  latest = {
    keys,
    url,
    saveAs: typeof saveAs === "string" ? saveAs.slice(0, 255) : null,
    openedMenu: openedMenu === true,
    tabId,
    at: Date.now(),
  };
}

/**
 * The click that led to this request. A button has no URL to compare, so there the tab and the time decide.
 * @param {Recorded} request
 */
export function gestureFor({ first, tabId, sentAt }) {
  if (!latest || Math.abs(sentAt - latest.at) > REACH_MS) return null;
  if (latest.url === first.url) return latest;
  return tabId === latest.tabId || tabId < 0 ? { ...latest, saveAs: null } : null;
}

/**
 * What the user asked for with this request. It counts for one download only.
 * @param {Recorded} request
 */
export function claimGesture(request) {
  const { first, type, sentAt } = request;
  // "Open in a new tab" is a navigation, and "Save link as" is not.
  const isSaveLinkAs = Boolean(
    latest?.openedMenu && latest.url === first.url && type === "other" && sentAt - latest.at < MENU_REACH_MS,
  );
  const gesture = gestureFor(request);
  if (gesture || isSaveLinkAs) latest = null;
  return { keys: gesture?.keys ?? [], isSaveLinkAs };
}
