// Serves popups: a page of the list goes out on every change, and commands come in.

import * as host from "./host.js";

/** @import { ItemView } from "../protocol.js" */
/** @import { Totals } from "./list.js" */
/**
 * @typedef {object} View
 * @property {host.HostState} host
 * @property {Totals} totals
 * @property {number[]} speeds
 * @property {ItemView[]} items One page.
 * @property {number} page
 * @property {number} offset How many items come before the page.
 *
 * @typedef {{op: "start"}
 *   | {op: "add", urls: string[]}
 *   | {op: "pause" | "resume" | "retry" | "remove", items: string[] | "all"}
 *   | {op: "open" | "reveal", item: string}} Command
 *
 * @typedef {{problem: string | null, rejectedUrls?: string[]}} Outcome
 */

const PAGE_SIZE = 40;

export function servePopups() {
  chrome.runtime.onConnect.addListener((port) => {
    if (!isOurPage(port.sender)) return port.disconnect();
    let page = 0;
    const send = () => port.postMessage(viewOf(page));
    port.onMessage.addListener((/** @type {{page: number}} */ message) => {
      page = message.page;
      send();
    });
    port.onDisconnect.addListener(host.watch(send));
  });
  chrome.runtime.onMessage.addListener((/** @type {Command} */ command, sender, respond) => {
    if (!isOurPage(sender)) return false;
    perform(command).then(respond, (error) => respond({ problem: error.message }));
    return true;
  });
}

/** @param {chrome.runtime.MessageSender | undefined} sender */
function isOurPage(sender) {
  return sender?.origin === location.origin;
}

/**
 * @param {number} wantedPage
 * @returns {View}
 */
function viewOf(wantedPage) {
  const { totals, speeds } = host.list;
  const page = Math.max(0, Math.min(wantedPage, Math.ceil(totals.count / PAGE_SIZE) - 1));
  const offset = page * PAGE_SIZE;
  const items = host.list.inOrder().slice(offset, offset + PAGE_SIZE);
  return { host: host.state, totals, speeds, items, page, offset };
}

/**
 * @param {Command} command
 * @returns {Promise<Outcome>}
 */
async function perform(command) {
  switch (command.op) {
    case "start":
      await host.wake();
      break;
    case "add":
      return add(command.urls);
    case "open":
    case "reveal":
      await host.call(command.op, { item: command.item });
      break;
    default:
      await host.call(command.op, { items: command.items });
  }
  return { problem: null };
}

/**
 * @param {string[]} urls
 * @returns {Promise<Outcome>}
 */
async function add(urls) {
  const { rejected, duplicates } = await host.call("add", { links: urls.map((url) => ({ url })) });
  const known = duplicates.find(({ added }) => !added);
  return {
    problem: rejected[0]?.message ?? (known ? `Already queued or finished: ${known.path}` : null),
    rejectedUrls: rejected.map(({ index }) => urls[index] ?? ""),
  };
}
