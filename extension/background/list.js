// A copy of the daemon's list, and the figures drawn from it.

import { RUNNING, UNDER_WAY } from "../protocol.js";

/** @import { HostEvent, ItemView } from "../protocol.js" */
/** @typedef {ReturnType<typeof totalsOf>} Totals */

const SPEED_SAMPLES = 80;

export class List {
  /** @type {Map<string, ItemView>} */
  #items = new Map();
  /** @type {ItemView[]} */
  #arriving = [];
  totals = totalsOf([]);
  /** @type {number[]} The total speed at each recent change, oldest first. */
  speeds = [];

  /**
   * False while there is nothing new to show, as in the middle of a snapshot.
   * @param {HostEvent} event
   */
  apply(event) {
    if (event.event === "snapshot") {
      this.#arriving = event.first ? event.items : this.#arriving.concat(event.items);
      if (!event.last) return false;
      this.#items = new Map(this.#arriving.splice(0).map((item) => [item.id, item]));
    } else if (event.event === "changes") {
      for (const item of event.items) this.#items.set(item.id, item);
      for (const id of event.removed) this.#items.delete(id);
    } else {
      return false;
    }
    this.totals = totalsOf(this.#items.values());
    this.speeds = this.totals.running ? [...this.speeds, this.totals.speed].slice(-SPEED_SAMPLES) : [];
    return true;
  }

  clear() {
    this.apply({ event: "snapshot", items: [], first: true, last: true });
  }

  /** Begun downloads, newest first, so that pausing moves no row; then the line; then finished ones. */
  inOrder() {
    /** @type {Record<"begun" | "inLine" | "finished", ItemView[]>} */
    const { begun, inLine, finished } = { begun: [], inLine: [], finished: [] };
    for (const item of this.#items.values()) {
      if (item.status === "completed") finished.push(item);
      else if (item.bytes_done || item.error || RUNNING.has(item.status)) begun.push(item);
      else inLine.push(item);
    }
    finished.sort((a, b) => (b.finished_at ?? 0) - (a.finished_at ?? 0));
    return begun.reverse().concat(inLine, finished);
  }
}

/** @param {Iterable<ItemView>} items */
function totalsOf(items) {
  const totals = { count: 0, running: 0, underWay: 0, stuck: 0, pausable: 0, resumable: 0, speed: 0, connections: 0 };
  for (const { status, actions, speed, connections } of items) {
    totals.count += 1;
    totals.running += Number(RUNNING.has(status));
    totals.underWay += Number(UNDER_WAY.has(status));
    totals.stuck += Number(!UNDER_WAY.has(status) && actions.includes("retry"));
    totals.pausable += Number(actions.includes("pause"));
    totals.resumable += Number(actions.includes("resume"));
    totals.speed += speed;
    totals.connections += connections;
  }
  return totals;
}
