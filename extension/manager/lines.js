// The queue as the manager's lines: packages in the order in which they run, each followed by its items.

import { RUNNING } from "../protocol.js";

/** @import { List } from "../list.js" */
/** @import { ItemView, PackageView } from "../protocol.js" */
/**
 * @typedef {object} Line A package of one download has no line of its own.
 * @property {string} key
 * @property {PackageView} owner
 * @property {ItemView | null} item Null for the package's own line.
 * @property {ItemView[]} items What an operation on this line applies to: those in view.
 * @property {boolean} isNested
 * @property {boolean} isOpen
 */

/** @type {Record<"all" | "active" | "queued" | "completed" | "failed", (item: ItemView) => boolean>} */
export const VIEWS = {
  all: () => true,
  active: ({ status }) => RUNNING.has(status),
  queued: ({ status }) => ["queued", "waiting_retry", "waiting_network", "paused"].includes(status),
  completed: ({ status }) => status === "completed",
  failed: ({ status }) => status === "failed" || status === "waiting_link",
};

const RANKS = { high: 0, normal: 1, low: 2 };

/** @param {PackageView} owner */
export function sizeOf({ figures }) {
  return Object.values(figures.counts).reduce((sum, count) => sum + count, 0);
}

/**
 * @param {List} list
 * @param {keyof typeof VIEWS} view
 * @param {string} search
 * @param {Set<string>} folded Ids of packages.
 */
export function linesOf(list, view, search, folded) {
  const words = search.toLowerCase().match(/\S+/g) ?? [];
  /** @type {Map<string, ItemView[]>} */
  const groups = new Map();
  for (const item of list.items.values()) {
    const text = words.length ? `${item.name} ${item.package} ${item.url}`.toLowerCase() : "";
    if (!VIEWS[view](item) || !words.every((word) => text.includes(word))) continue;
    if (!groups.get(item.package_id)?.push(item)) groups.set(item.package_id, [item]);
  }
  const owners = [...groups.keys()].flatMap((id) => list.packages.get(id) ?? []);
  /** @type {Line[]} */
  const lines = [];
  for (const owner of owners.sort((a, b) => RANKS[a.priority] - RANKS[b.priority] || a.position - b.position)) {
    const items = (groups.get(owner.id) ?? []).sort((a, b) => a.position - b.position);
    const isNested = sizeOf(owner) > 1;
    const isOpen = !isNested || !folded.has(owner.id);
    if (isNested) lines.push({ key: `package ${owner.id}`, owner, item: null, items, isNested: false, isOpen });
    if (isOpen) for (const item of items) lines.push({ key: item.id, owner, item, items: [item], isNested, isOpen });
  }
  return lines;
}
