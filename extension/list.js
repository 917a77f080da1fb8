// A copy of the daemon's list, and the figures drawn from it. The background keeps one, and so does each manager.

import { RUNNING, UNDER_WAY } from "./protocol.js";

/** @import { HostEvent, ItemView, Overview, PackageView } from "./protocol.js" */
/** @typedef {ReturnType<typeof totalsOf>} Totals */

const SPEED_SAMPLES = 150;
const ENTRIES_AN_EVENT = 2000;

export class List {
  /** @type {Map<string, ItemView>} */
  items = new Map();
  /** @type {Map<string, PackageView>} */
  packages = new Map();
  /** @type {Overview | null} Null until the whole list has come. */
  overview = null;
  totals = totalsOf([]);
  /** @type {number[]} The total speed at each recent change, oldest first. */
  speeds = [];
  /** @type {(item: ItemView) => void} Not called for a snapshot. */
  onNewStatus = () => {};
  /** @type {ItemView[]} */
  #arriving = [];

  /**
   * False while there is nothing new to show, as in the middle of a batch.
   * @param {HostEvent} event
   */
  apply(event) {
    if (event.event === "snapshot") {
      if (event.first) this.#arriving = [];
      for (const item of event.items) this.#arriving.push(item);
      if (!event.last) return false;
      this.items = new Map(this.#arriving.splice(0).map((item) => [item.id, item]));
      this.packages.clear();
    } else if (event.event === "changes") {
      for (const item of event.items) {
        const isNews = this.items.get(item.id)?.status !== item.status;
        this.items.set(item.id, item);
        if (isNews) this.onNewStatus(item);
      }
      for (const id of event.removed) this.items.delete(id);
    } else if (event.event === "packages") {
      for (const changed of event.packages) this.packages.set(changed.id, changed);
      for (const id of event.removed) this.packages.delete(id);
    } else if (event.event === "overview") {
      this.overview = event.overview;
      this.totals = totalsOf(this.items.values());
      this.speeds = this.totals.running ? [...this.speeds, this.totals.speed].slice(-SPEED_SAMPLES) : [];
    }
    return event.event === "overview";
  }

  clear() {
    this.apply({ event: "snapshot", items: [], first: true, last: true });
    [this.overview, this.totals, this.speeds] = [null, totalsOf([]), []];
  }

  /**
   * The events that bring another copy level with this one.
   * @returns {HostEvent[]}
   */
  asEvents() {
    if (!this.overview) return [];
    const items = inPieces([...this.items.values()], ENTRIES_AN_EVENT);
    const packages = inPieces([...this.packages.values()], ENTRIES_AN_EVENT);
    /** @type {HostEvent[]} */
    const events = items.map((some, index) => ({
      event: "snapshot",
      items: some,
      first: index === 0,
      last: index === items.length - 1,
    }));
    for (const some of packages) events.push({ event: "packages", packages: some, removed: [] });
    return [...events, { event: "overview", overview: this.overview }];
  }

  /** Begun downloads, newest first, so that pausing moves no row; then the line; then finished ones. */
  inOrder() {
    /** @type {Record<"begun" | "inLine" | "finished", ItemView[]>} */
    const { begun, inLine, finished } = { begun: [], inLine: [], finished: [] };
    for (const item of this.items.values()) {
      if (item.status === "completed") finished.push(item);
      else if (item.bytes_done || item.error || RUNNING.has(item.status)) begun.push(item);
      else inLine.push(item);
    }
    finished.sort((a, b) => (b.finished_at ?? 0) - (a.finished_at ?? 0));
    return begun.reverse().concat(inLine, finished);
  }
}

/**
 * There is always at least one piece.
 * @template T
 * @param {T[]} all
 * @param {number} size
 */
export function inPieces(all, size) {
  const length = Math.max(1, Math.ceil(all.length / size));
  return Array.from({ length }, (_, index) => all.slice(index * size, (index + 1) * size));
}

/** @param {Iterable<ItemView>} items */
function totalsOf(items) {
  const totals = {
    count: 0,
    running: 0,
    underWay: 0,
    stuck: 0,
    completed: 0,
    pausable: 0,
    resumable: 0,
    speed: 0,
    connections: 0,
  };
  for (const { status, actions, speed, connections } of items) {
    totals.count += 1;
    totals.running += Number(RUNNING.has(status));
    totals.underWay += Number(UNDER_WAY.has(status));
    totals.stuck += Number(!UNDER_WAY.has(status) && actions.includes("retry"));
    totals.completed += Number(status === "completed");
    totals.pausable += Number(actions.includes("pause"));
    totals.resumable += Number(actions.includes("resume"));
    totals.speed += speed;
    totals.connections += connections;
  }
  return totals;
}
