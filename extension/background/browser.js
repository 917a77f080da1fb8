// Everything that differs between browsers is behind this module.

import { chromium } from "./browser/chromium.js";
import { firefox } from "./browser/firefox.js";

/** @import { Key } from "../i18n.js" */
/** @import { Recorded } from "./requests.js" */
/**
 * @typedef {{id: number, url: string, startTime: string}} DownloadKey Finds a download again after a restart.
 *
 * @typedef {object} Held A download that waits for our decision.
 * @property {DownloadKey} key
 * @property {string} url The final one.
 * @property {string} name
 * @property {boolean} nameIsGuess
 * @property {number} size Not positive where it is unknown.
 * @property {string} page
 * @property {string} cookieStore
 * @property {boolean} isPrivate
 * @property {Key | null} obstacle Why it can never be taken, if the browser knows a reason.
 * @property {boolean} wouldBeShown The browser means to display it as well as save it.
 * @property {Recorded | undefined} request
 * @property {(url: string) => Promise<string | null>} proxyFor
 * @property {() => void} release Let the browser go on with it.
 * @property {() => Promise<boolean>} isStillWanted False if the user or the browser has stopped it meanwhile.
 * @property {() => Promise<boolean>} cancel Whether the cancel took.
 *
 * @typedef {object} Browser
 * @property {Array<"requestHeaders" | "extraHeaders">} allRequestHeaders
 * @property {(listener: (download: Held) => unknown) => void} onDownloadHeld
 * @property {(key: DownloadKey) => Promise<boolean>} survives Whether the browser has the file, or is going to.
 * @property {(key: DownloadKey) => Promise<void>} tidyUp Remove what a cancelled download leaves behind.
 * @property {(port: chrome.runtime.Port) => boolean} hostIsMissing Call it only from the port's `onDisconnect`.
 * @property {() => Promise<chrome.proxy.ProxyConfig>} proxySettings
 * @property {(tab?: chrome.tabs.Tab) => string} cookieStoreOf
 * @property {(url: string, cookieStore: string | null) => Promise<chrome.tabs.Tab>} openTab
 */

// Both have a global named `browser`, so that tells nothing.
export const browser = location.protocol === "moz-extension:" ? firefox : chromium;
