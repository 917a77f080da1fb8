// Serves the extension's own pages: the list goes out on every change, and commands come in.

import { inPieces } from "../list.js";
import { noteGesture } from "./gestures.js";
import * as host from "./host.js";
import { addLinks, measure, sourceOf } from "./links.js";
import { showManager } from "./manager-tab.js";
import { addStream, inspectStream } from "./media.js";
import { offerCookies, openPage } from "./renewal.js";
import { listenForStreams } from "./streams.js";

/** @import { HostEvent, ItemView, Overview } from "../protocol.js" */
/** @import { Totals } from "../list.js" */
/**
 * @typedef {object} View What a popup shows.
 * @property {host.HostState} host
 * @property {Overview | null} overview
 * @property {Totals} totals
 * @property {number[]} speeds
 * @property {ItemView[]} items One page.
 * @property {number} page
 * @property {number} offset How many items come before the page.
 *
 * @typedef {{host: host.HostState, events: HostEvent[]}} News What keeps a page's own copy of the list current.
 * @typedef {typeof COMMANDS} Commands
 */

const PAGE_SIZE = 40;
// Chromium refuses a message of over 64 MiB, which a very long list would make.
const EVENTS_A_MESSAGE = 5;

const COMMANDS = {
  start: async () => void (await host.wake()),
  call: host.call,
  sourceOf: async (/** @type {number} */ tabId) => sourceOf(await chrome.tabs.get(tabId)),
  addLinks,
  measure,
  inspectStream,
  addStream,
  openPage,
  showManager,
};

export function servePages() {
  chrome.runtime.onConnect.addListener((port) => {
    if (!isOurPage(port.sender)) port.disconnect();
    else if (port.name === "popup") servePopup(port);
    else serveNews(port, port.name === "list");
  });
  chrome.runtime.onMessage.addListener((message, sender, respond) => {
    if (!isOurPage(sender)) {
      if (message === "player") listenForStreams();
      else noteGesture(message, sender.tab?.id ?? -1);
      return false;
    }
    /** @type {(...values: any[]) => Promise<unknown>} */
    const command = COMMANDS[/** @type {keyof Commands} */ (message.command)];
    command(...message.values).then(
      (result) => respond({ result }),
      (error) => respond({ problem: error.message }),
    );
    return true;
  });
  // From this a popup paints at once, while the daemon starts and sends a long list.
  host.onRest(() => {
    const lastView = host.list.overview && { ...viewOf(0), host: { ...host.state, phase: "connecting", notices: [] } };
    void chrome.storage.session.set({ lastView });
  });
}

/** @param {chrome.runtime.MessageSender | undefined} sender */
function isOurPage(sender) {
  return sender?.origin === location.origin;
}

/** @param {chrome.runtime.Port} port */
function servePopup(port) {
  let page = 0;
  function send() {
    // A new background has no list yet, and the popup has a better one than none.
    if (host.list.overview || host.state.phase !== "connecting") port.postMessage(viewOf(page));
  }
  port.onMessage.addListener((/** @type {{page: number}} */ message) => {
    page = message.page;
    send();
  });
  port.onDisconnect.addListener(host.watch(send));
  // The user may have logged in since.
  host.list.items.forEach((item) => void offerCookies(item));
}

/**
 * @param {chrome.runtime.Port} port
 * @param {boolean} withList
 */
function serveNews(port, withList) {
  let isLevel = false;
  const stop = host.watch((events) => {
    const news = !withList ? [] : isLevel ? events : host.list.asEvents();
    for (const some of inPieces(news, EVENTS_A_MESSAGE)) port.postMessage({ host: host.state, events: some });
    isLevel = host.list.overview !== null;
  });
  port.onDisconnect.addListener(stop);
}

/**
 * @param {number} wantedPage
 * @returns {View}
 */
function viewOf(wantedPage) {
  const { overview, totals, speeds } = host.list;
  const page = Math.max(0, Math.min(wantedPage, Math.ceil(totals.count / PAGE_SIZE) - 1));
  const offset = page * PAGE_SIZE;
  const items = host.list.inOrder().slice(offset, offset + PAGE_SIZE);
  return { host: host.state, overview, totals, speeds, items, page, offset };
}
