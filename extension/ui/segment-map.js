// The file drawn as its byte ranges, at true position and width. One path a layer, however many ranges there are.

import { counted } from "../i18n.js";
import { svg } from "./dom.js";

/** @import { ItemView } from "../protocol.js" */

// The strip above TOP is for the marks of split ranges.
const [WIDTH, TOP, BOTTOM] = [1000, 5, 20];

const LAYERS = ["claimed", "held", "arriving", "borders", "heads", "splits"];

export function segmentMap() {
  return svg(
    "svg",
    { class: "map", viewBox: `0 0 ${WIDTH} ${BOTTOM}`, preserveAspectRatio: "none", role: "progressbar" },
    svg("rect", { class: "track", y: TOP, width: WIDTH, height: BOTTOM - TOP }),
    ...LAYERS.map((name) => svg("path", { class: name })),
  );
}

/**
 * @param {SVGSVGElement} map
 * @param {Pick<ItemView, "name" | "segments" | "bytes_done" | "bytes_total" | "connections">} item
 */
export function drawSegments(map, { name, segments, bytes_done, bytes_total, connections }) {
  const total = bytes_total || Infinity;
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
  for (const [layer, shapes] of Object.entries(layers)) {
    map.querySelector(`.${layer}`)?.setAttribute("d", shapes.join(""));
  }
  const percent = Math.floor((bytes_done / total) * 100);
  map.classList.toggle("under-way", Boolean(bytes_total) && bytes_done < total);
  map.ariaLabel = name;
  map.ariaValueNow = String(percent);
  map.ariaValueText = connections ? `${percent}%, ${counted("connections", connections)}` : `${percent}%`;
}
