// Moving lines, by dragging them or with Alt and an arrow key.

import { el } from "../ui/dom.js";
import { attempt, call } from "../ui/worker.js";
import { idsOf } from "./actions.js";

/** @import { LongList } from "../ui/long-list.js" */
/** @import { Line } from "./lines.js" */

const DRAG_PIXELS = 6;
const SCROLL_EDGE_PIXELS = 40;

/**
 * @param {LongList<Line>} list
 * @param {number} rowHeight
 */
export function allowReordering(list, rowHeight) {
  const marker = el("div", { class: "drop-marker", hidden: true });
  const gapAt = (/** @type {MouseEvent} */ event) =>
    Math.max(0, Math.min(list.entries.length, Math.round(list.placeOf(event))));
  /** @type {{index: number, y: number} | null} */
  let grip = null;

  list.element.append(marker);
  list.element.addEventListener("pointerdown", (event) => {
    const isOnLine = event.button === 0 && event.target !== list.element;
    grip = isOnLine ? { index: Math.floor(list.placeOf(event)), y: event.clientY } : null;
  });
  list.element.addEventListener("pointermove", (event) => {
    if (!grip || !event.buttons || (marker.hidden && Math.abs(event.clientY - grip.y) < DRAG_PIXELS)) return;
    if (marker.hidden) list.grab(grip.index);
    list.element.setPointerCapture(event.pointerId);
    const { top, bottom } = list.element.getBoundingClientRect();
    list.element.scrollTop += event.clientY - Math.max(top, Math.min(bottom - SCROLL_EDGE_PIXELS, event.clientY));
    marker.hidden = false;
    marker.style.top = `${gapAt(event) * rowHeight}px`;
  });
  list.element.addEventListener("pointerup", (event) => {
    if (!marker.hidden) {
      void attempt(() => drop(list, gapAt(event)));
      // The click that ends a drag selects nothing.
      const swallow = (/** @type {Event} */ click) => click.preventDefault();
      addEventListener("click", swallow, { capture: true, signal: AbortSignal.timeout(0) });
    }
    [grip, marker.hidden] = [null, true];
  });
  list.element.addEventListener("pointercancel", () => ([grip, marker.hidden] = [null, true]));
  list.element.addEventListener("keydown", (event) => {
    if (!event.altKey || !["ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    void attempt(() => step(list, event.key === "ArrowDown"));
  });
}

/**
 * Past the next line of the same kind.
 * @param {LongList<Line>} list
 * @param {boolean} down
 */
function step(list, down) {
  const edge = list.chosen.at(down ? -1 : 0);
  if (!edge) return undefined;
  const isPeer = (/** @type {Line} */ line) =>
    line.isNested === edge.isNested && (!edge.isNested || line.owner === edge.owner);
  const peers = list.entries.filter(isPeer);
  const neighbour = peers[peers.indexOf(edge) + (down ? 1 : -1)];
  return neighbour && drop(list, list.entries.indexOf(neighbour) + Number(down));
}

/**
 * Whole packages go between packages. Downloads go between downloads, in whichever package that is.
 * @param {LongList<Line>} list
 * @param {number} gap How many lines are above it.
 */
function drop({ chosen, entries, selected }, gap) {
  const below = entries.slice(gap).filter(({ key }) => !selected.has(key));
  if (chosen.every(({ isNested }) => !isNested)) {
    const before = below.find(({ isNested }) => !isNested)?.owner.id;
    return call("move_packages", { packages: idsOf(chosen.map(({ owner }) => owner)), before });
  }
  const items = new Set(chosen.flatMap((line) => idsOf(line.items)));
  const owner = (entries[gap - 1] ?? entries[0])?.owner;
  const before = below.find(({ item }) => item && !items.has(item.id));
  return call("move", {
    items: [...items],
    package: owner?.id,
    before: before?.owner === owner ? before?.item?.id : null,
  });
}
