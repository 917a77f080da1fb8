// Notifications of finished packages and of failures. Whatever happens close together makes one of each.

import { counted, t } from "../i18n.js";
import { readRules } from "../stored.js";
import { notify } from "./acknowledge.js";
import { list } from "./host.js";
import { showManager } from "./manager-tab.js";
import { offerCookies } from "./renewal.js";

/** @import { ItemView } from "../protocol.js" */

const GATHER_MS = 1000;
// Shorter than the time for which browsers keep an idle background.
const QUIET_MS = 20_000;
const NAMES_SHOWN = 3;

/** @type {Record<"packages" | "stuck", Set<string>>} */
const news = { packages: new Set(), stuck: new Set() };
let isDue = false;
let quietUntil = 0;

export function watchForNews() {
  list.onNewStatus = (item) => void note(item);
  chrome.notifications.onClicked.addListener((id) => {
    void chrome.notifications.clear(id);
    void showManager(id === "failed" ? id : undefined);
  });
}

/** @param {ItemView} item */
async function note(item) {
  if (item.status === "completed") {
    news.packages.add(item.package_id);
  } else if (isStuck(item)) {
    await offerCookies(item);
    news.stuck.add(item.id);
  } else {
    return;
  }
  if (!isDue) setTimeout(report, Math.max(GATHER_MS, quietUntil - Date.now()));
  isDue = true;
}

/** @param {ItemView} item */
function isStuck({ status, wants_link }) {
  return status === "failed" || wants_link;
}

async function report() {
  const { notifyFinished, notifyFailed } = await readRules();
  const finished = [...news.packages]
    .flatMap((id) => list.packages.get(id) ?? [])
    .filter(({ figures }) => Object.keys(figures.counts).every((status) => ["completed", "skipped"].includes(status)));
  const stuck = [...news.stuck].flatMap((id) => list.items.get(id) ?? []).filter(isStuck);
  news.packages.clear();
  news.stuck.clear();
  isDue = false;
  if (finished.length + stuck.length > 0) quietUntil = Date.now() + QUIET_MS;
  if (notifyFinished && finished.length)
    await notify("finished", counted("finished", finished.length), namesOf(finished));
  if (notifyFailed && stuck.length) {
    await notify("failed", counted("stuck", stuck.length), `${namesOf(stuck)}\n${stuck[0]?.error ?? ""}`);
  }
}

/** @param {{name: string}[]} named */
function namesOf(named) {
  const names = named
    .slice(0, NAMES_SHOWN)
    .map(({ name }) => name)
    .join(", ");
  return named.length > NAMES_SHOWN ? t("and_more", names, named.length - NAMES_SHOWN) : names;
}
