// A list of any length that draws only the rows in view, with selection by mouse and keyboard.

import { el } from "./dom.js";

/**
 * @template Entry
 * @typedef {{element: HTMLElement, draw: (entry: Entry) => void}} RowView
 */

const SPARE_ROWS = 6;

/** @template {{key: string}} Entry */
export class LongList {
  /** @type {Entry[]} */
  entries = [];
  /** @type {Set<string>} Keys. They may include those of entries that a filter hides. */
  selected = new Set();
  onSelect = () => {};
  /** @type {Map<string, RowView<Entry>>} */
  #rows = new Map();
  #cursor = "";
  #anchor = "";
  #canvas = el("div", { class: "canvas", role: "none" });
  #options;

  /**
   * @param {object} options
   * @param {"listbox" | "tree"} options.role
   * @param {string} options.label
   * @param {number} options.rowHeight
   * @param {boolean} options.ticks A click toggles its row, and leaves the others as they are.
   * @param {() => RowView<Entry>} options.createRow
   */
  constructor(options) {
    this.#options = options;
    const { role, label } = options;
    this.element = el(
      "div",
      { class: "long-list", role, "aria-label": label, "aria-multiselectable": "true", tabindex: 0 },
      this.#canvas,
    );
    this.element.addEventListener("scroll", () => this.draw(false));
    this.element.addEventListener("click", (event) => this.#click(event));
    this.element.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.draw(false)).observe(this.element);
  }

  /** The entry that the keyboard is on. */
  get current() {
    return this.entries[this.#indexOf(this.#cursor)];
  }

  /** In the order of the list. */
  get chosen() {
    return this.selected.size ? this.entries.filter(({ key }) => this.selected.has(key)) : [];
  }

  /** @param {Entry[]} entries */
  show(entries) {
    const before = this.#indexOf(this.#cursor);
    this.entries = entries;
    // When the keyboard's entry goes, the one that takes its place gets the keyboard.
    if (before >= 0 && !this.current) this.#cursor = (entries[before] ?? entries.at(-1))?.key ?? "";
    this.#canvas.style.height = `${entries.length * this.#options.rowHeight}px`;
    this.draw();
  }

  /** Back to the top, for another view or filter. */
  rewind() {
    this.#cursor = "";
    this.element.scrollTop = 0;
  }

  /**
   * As a file manager does at a right click or a drag: a line outside the selection replaces it.
   * @param {number} index
   */
  grab(index) {
    if (!this.selected.has(this.entries[index]?.key ?? "")) this.#go(index, "only");
  }

  /**
   * In rows from the top, with a fraction.
   * @param {MouseEvent} event
   */
  placeOf({ clientY }) {
    return (clientY - this.#canvas.getBoundingClientRect().top) / this.#options.rowHeight;
  }

  /**
   * @param {Entry[]} entries
   * @param {boolean} selected
   */
  mark(entries, selected) {
    for (const { key } of entries) this.selected[selected ? "add" : "delete"](key);
    this.draw(false);
    this.onSelect();
  }

  /** @param {boolean} afresh False where the entries themselves have not changed. */
  draw(afresh = true) {
    const { rowHeight, createRow, role } = this.#options;
    const first = Math.max(0, Math.floor(this.element.scrollTop / rowHeight) - SPARE_ROWS);
    const inView = this.entries.slice(first, first + Math.ceil(this.element.clientHeight / rowHeight) + 2 * SPARE_ROWS);
    const keys = new Set(inView.map(({ key }) => key));
    const spare = [...this.#rows].filter(([key]) => !keys.has(key) && this.#rows.delete(key)).map(([, row]) => row);
    this.element.removeAttribute("aria-activedescendant");
    inView.forEach((entry, offset) => {
      const kept = this.#rows.get(entry.key);
      const row = kept ?? spare.pop() ?? createRow();
      const { element } = row;
      this.#rows.set(entry.key, row);
      if (afresh || !kept) row.draw(entry);
      element.id = `row-${first + offset}`;
      element.role = role === "tree" ? "treeitem" : "option";
      element.ariaSelected = String(this.selected.has(entry.key));
      if (role === "listbox")
        Object.assign(element, { ariaPosInSet: first + offset + 1, ariaSetSize: this.entries.length });
      Object.assign(element.style, { height: `${rowHeight}px`, top: `${(first + offset) * rowHeight}px` });
      element.classList.toggle("current", entry.key === this.#cursor);
      if (entry.key === this.#cursor) this.element.setAttribute("aria-activedescendant", element.id);
    });
    for (const { element } of spare) element.remove();
    this.#putInOrder(inView);
  }

  /**
   * Screen readers follow the document's order.
   * @param {Entry[]} inView
   */
  #putInOrder(inView) {
    const elements = inView.flatMap(({ key }) => this.#rows.get(key)?.element ?? []);
    const isInOrder = elements.every((element, index) => this.#canvas.children[index] === element);
    if (!isInOrder) this.#canvas.replaceChildren(...elements);
  }

  /** @param {string} key */
  #indexOf(key) {
    return key ? this.entries.findIndex((entry) => entry.key === key) : -1;
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const toggles = this.#options.ticks || event.ctrlKey || event.metaKey;
    if (!event.defaultPrevented)
      this.#go(Math.floor(this.placeOf(event)), event.shiftKey ? "extend" : toggles ? "toggle" : "only");
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const at = this.#indexOf(this.#cursor);
    const last = this.entries.length - 1;
    const withControl = event.ctrlKey || event.metaKey;
    const page = Math.floor(this.element.clientHeight / this.#options.rowHeight);
    const targets = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: last };
    const target = targets[/** @type {keyof typeof targets} */ (event.key)];
    if (event.altKey) return;
    if (target !== undefined) {
      const how = event.shiftKey ? "extend" : this.#options.ticks || withControl ? "pass" : "only";
      this.#go(Math.max(0, Math.min(last, target)), how);
    } else if (event.key === " ") {
      this.#go(Math.max(0, at), event.shiftKey ? "extend" : "toggle");
    } else if (event.key === "Escape" || (event.key === "a" && withControl)) {
      this.mark(this.entries, event.key === "a");
    } else {
      return;
    }
    event.preventDefault();
  }

  /**
   * @param {number} index
   * @param {"pass" | "only" | "toggle" | "extend"} how
   */
  #go(index, how) {
    const [entry, { rowHeight, ticks }] = [this.entries[index], this.#options];
    if (!entry) return;
    this.#cursor = entry.key;
    if (how !== "extend" || this.#indexOf(this.#anchor) < 0) this.#anchor = entry.key;
    const [anchor, top] = [this.#indexOf(this.#anchor), index * rowHeight];
    this.element.scrollTop = Math.min(
      top,
      Math.max(this.element.scrollTop, top + rowHeight - this.element.clientHeight),
    );
    if (how === "only" || (how === "extend" && !ticks)) this.selected.clear();
    const range = how === "pass" ? [] : this.entries.slice(Math.min(anchor, index), Math.max(anchor, index) + 1);
    this.mark(range, how !== "toggle" || !this.selected.has(entry.key));
  }
}
