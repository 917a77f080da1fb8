// One download's row.

import { find, part, setText } from "./dom.js";
import { duration, moment, size, sizeParts } from "./format.js";
import { drawSegments } from "./segment-map.js";

/** @import { Command } from "../background/popups.js" */
/** @import { ItemView, Status } from "../protocol.js" */

/** @type {Record<Status, [label: string, tone: string]>} */
const STATUSES = {
  queued: ["In line", "idle"],
  resolving: ["Connecting", "live"],
  downloading: ["Downloading", "live"],
  verifying: ["Verifying", "live"],
  extracting: ["Extracting", "live"],
  paused: ["Paused", "idle"],
  waiting_retry: ["Will retry", "waiting"],
  waiting_network: ["Waiting for the network", "waiting"],
  waiting_link: ["Needs a fresh link", "waiting"],
  skipped: ["Skipped", "idle"],
  completed: ["Complete", "done"],
  failed: ["Failed", "failed"],
  removed: ["Removed", "idle"],
  unavailable: ["Needs a newer Towline", "idle"],
};

export class Row {
  element = part(".row", document.importNode(find("#row", HTMLTemplateElement).content, true));
  #buttons = [...this.element.querySelectorAll("button")].filter((button) => button.dataset.op);
  #discard = part(".discard", this.element);
  #item;

  /**
   * @param {ItemView} item
   * @param {(command: Command) => unknown} send
   */
  constructor(item, send) {
    this.#item = item;
    this.element.dataset.id = item.id;
    for (const button of this.#buttons) {
      const op = /** @type {Exclude<Command["op"], "start" | "add">} */ (button.dataset.op);
      button.addEventListener("click", () => {
        if (op === "open" || op === "reveal") send({ op, item: item.id });
        else if (op === "remove" && this.#item.bytes_done && !this.#item.path) this.#askToDiscard(true);
        else send({ op, items: [item.id] });
      });
    }
    this.#discard.addEventListener("click", (event) => {
      // The second half of a double click on "Remove" lands here, and confirms nothing.
      if (event.detail < 2) send({ op: "remove", items: [item.id] });
    });
    this.#discard.addEventListener("blur", () => this.#askToDiscard(false));
    this.#draw();
  }

  /** @param {ItemView} item */
  update(item) {
    if (JSON.stringify(item) === JSON.stringify(this.#item)) return;
    this.#item = item;
    this.#draw();
  }

  /** Call it every second: the daemon has no news while a retry comes nearer. */
  drawTime() {
    setText(part(".time", this.element), timeOf(this.#item));
  }

  /** @param {boolean} asking */
  #askToDiscard(asking) {
    this.#discard.hidden = !asking;
    if (asking) this.#discard.focus();
    this.#drawButtons();
  }

  #draw() {
    const { element } = this;
    const item = this.#item;
    const [label, tone] = STATUSES[item.status];
    element.dataset.status = item.status;
    element.dataset.tone = tone;
    const texts = {
      name: item.name,
      status: item.verified ? "Verified" : label,
      bytes: bytesOf(item),
      speed: item.speed ? `${size(item.speed)}/s` : "",
      error: item.error ?? "",
      discard: `Discard ${size(item.bytes_done)}`,
    };
    for (const [name, text] of Object.entries(texts)) setText(part(`.${name}`, element), text);
    part(".name", element).title = `${item.name}\n${item.url}`;
    const map = find(".map", SVGSVGElement, element);
    const total = item.status === "completed" ? null : item.bytes_total;
    map.toggleAttribute("hidden", !total);
    map.ariaLabel = item.name;
    if (total) drawSegments(map, item, total);
    this.drawTime();
    this.#drawButtons();
  }

  #drawButtons() {
    const { actions, name, path, bytes_done } = this.#item;
    const offered = path || bytes_done ? [...actions, "reveal"] : actions;
    const focused = this.#buttons.find((button) => button === document.activeElement);
    for (const button of this.#buttons) {
      const op = button.dataset.op ?? "";
      button.hidden = !offered.includes(op) || (op === "remove" && !this.#discard.hidden);
      button.ariaLabel = `${button.title}: ${name}`;
    }
    // "Pause" gives way to "Resume" under the keyboard's focus.
    if (focused?.hidden) this.#buttons.find((button) => !button.hidden)?.focus();
  }
}

/** @param {ItemView} item */
function bytesOf({ status, bytes_done, bytes_total }) {
  if (bytes_total && status !== "completed") {
    const [figure, unit] = sizeParts(bytes_done);
    return `${unit === sizeParts(bytes_total)[1] ? figure : size(bytes_done)} of ${size(bytes_total)}`;
  }
  return bytes_done || status === "completed" ? size(bytes_done) : "";
}

/** @param {ItemView} item */
function timeOf({ seconds_left, retry_at, finished_at }) {
  if (seconds_left !== null) return `${duration(seconds_left)} left`;
  if (retry_at !== null) return `next try in ${duration(Math.max(0, retry_at - Date.now() / 1000))}`;
  return finished_at === null ? "" : moment(finished_at);
}
