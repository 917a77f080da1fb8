// One download's row.

import { t } from "../i18n.js";
import { button, tool } from "../ui/controls.js";
import { el, setFileName, setText, setTexts, spans } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { factsOf, remarkLines, remarksOn, toneOf } from "../ui/item-facts.js";
import { drawSegments, segmentMap } from "../ui/segment-map.js";
import { unlockingForm } from "../ui/unlocking.js";
import { attempt, call, command } from "../ui/worker.js";

/** @import { ItemView } from "../protocol.js" */

const OPS = /** @type {const} */ (["pause", "resume", "retry", "open", "reveal", "remove"]);

export class Row {
  #texts = { name: el("h2", "name"), ...remarkLines(), ...spans("status", "bytes", "speed", "time") };
  #buttons = OPS.map((op) => tool(op, t(op), { "data-op": op, click: () => attempt(() => this.#perform(op)) }));
  #discard = button("", { class: "discard", hidden: true, blur: () => this.#askToDiscard(false) });
  #openPage = button(t("open_page"), { class: "plain open-page", title: t("open_page_hint") }, "open");
  #map = segmentMap();
  /** @type {HTMLFormElement | undefined} */
  #unlocking;
  #item;

  /** @param {ItemView} item */
  constructor(item) {
    const { name, status, bytes, speed, time, error, warning, activity, note } = this.#texts;
    this.#item = item;
    this.element = el(
      "li",
      { class: "row", "data-id": item.id, tabindex: -1 },
      el("div", "heading", name, ...this.#buttons, this.#discard),
      this.#map,
      el("p", "facts", status, bytes, speed, time),
      activity,
      el("div", "trouble", error, this.#openPage),
      warning,
      note,
    );
    this.#openPage.addEventListener("click", () => attempt(() => command("openPage", item.id)));
    this.#discard.addEventListener("click", (event) => {
      // The second half of a double click on "Remove" lands here, and confirms nothing.
      if (event.detail < 2) void attempt(() => call("remove", { items: [item.id] }));
    });
    this.#draw();
  }

  /** @param {ItemView} item */
  update(item) {
    if (JSON.stringify(item) === JSON.stringify(this.#item)) return;
    this.#item = item;
    this.#draw();
  }

  /** @param {boolean} asking */
  askForPassword(asking) {
    if (asking) this.#unlocking ??= this.element.appendChild(unlockingForm(() => this.#item.id));
    if (this.#unlocking) this.#unlocking.hidden = !asking;
  }

  /** Call it every second: the daemon has no news while a retry comes nearer. */
  drawTime() {
    if (this.#item.retry_at !== null) setText(this.#texts.time, factsOf(this.#item).time);
  }

  /** @param {(typeof OPS)[number]} op */
  #perform(op) {
    const { id, bytes_done, path } = this.#item;
    if (op === "open" || op === "reveal") return call(op, { item: id });
    return op === "remove" && bytes_done && !path ? this.#askToDiscard(true) : call(op, { items: [id] });
  }

  /** @param {boolean} asking */
  #askToDiscard(asking) {
    this.#discard.hidden = !asking;
    if (asking) this.#discard.focus();
    this.#drawButtons();
  }

  #draw() {
    const item = this.#item;
    Object.assign(this.element.dataset, { status: item.status, tone: toneOf(item) });
    const { name, ...facts } = factsOf(item);
    setFileName(this.#texts.name, name);
    setTexts(this.#texts, { ...facts, ...remarksOn(item) });
    setText(this.#discard, t("discard", size(item.bytes_done)));
    this.#texts.name.title = `${item.name}\n${item.url}`;
    this.#openPage.hidden = !item.wants_link;
    this.#map.toggleAttribute("hidden", !item.bytes_total || Boolean(item.path));
    drawSegments(this.#map, item);
    this.#drawButtons();
  }

  #drawButtons() {
    const { actions, name, path, bytes_done } = this.#item;
    const offered = path || bytes_done ? [...actions, "reveal"] : actions;
    const focused = this.#buttons.find((other) => other === document.activeElement);
    for (const each of this.#buttons) {
      const op = each.dataset.op ?? "";
      each.hidden = !offered.includes(op) || (op === "remove" && !this.#discard.hidden);
      each.ariaLabel = `${each.title}: ${name}`;
    }
    // "Pause" gives way to "Resume" under the keyboard's focus.
    if (focused?.hidden) this.#buttons.find((other) => !other.hidden)?.focus();
  }
}
