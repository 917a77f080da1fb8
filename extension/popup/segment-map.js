// The file drawn as its byte ranges, at true position and width. One path a layer, however many ranges there are.

import { find } from "./dom.js";
import { count } from "./format.js";

/** @import { ItemView } from "../protocol.js" */

// As in the map's viewBox. The strip above TOP is for the marks of split ranges.
const [WIDTH, TOP, BOTTOM] = [1000, 5, 20];

/**
 * @param {SVGSVGElement} map
 * @param {ItemView} item
 * @param {number} total
 */
export function drawSegments(map, { segments, bytes_done, connections }, total) {
  const x = (/** @type {number} */ offset) => ((offset / total) * WIDTH).toFixed(2);
  const bar = (/** @type {number} */ from, /** @type {number} */ to) =>
    `M${x(from)} ${TOP}H${x(to)}V${BOTTOM}H${x(from)}z`;
  const tick = (/** @type {number} */ offset) => `M${x(offset)} ${TOP}V${BOTTOM}`;
  const active = segments.filter((segment) => segment.active);
  const layers = {
    held: segments.filter((segment) => !segment.active).map(({ start, position }) => bar(start, position)),
    claimed: active.map(({ position, end }) => bar(position, end)),
    arriving: active.map(({ start, position }) => bar(start, position)),
    borders: active.filter(({ start }) => start > 0).map(({ start }) => tick(start)),
    heads: active.map(({ position }) => tick(position)),
    splits: segments.filter(({ split }) => split).map(({ start }) => `M${x(start)} ${TOP - 1}l-7 -4h14z`),
  };
  for (const [name, shapes] of Object.entries(layers)) {
    find(`.${name}`, SVGPathElement, map).setAttribute("d", shapes.join(""));
  }
  const percent = Math.floor((bytes_done / total) * 100);
  map.ariaValueNow = String(percent);
  map.ariaValueText = connections ? `${percent}%, over ${count(connections, "connection")}` : `${percent}%`;
}
