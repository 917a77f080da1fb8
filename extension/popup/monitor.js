// The totals, and the graph of recent speed.

import { find, part, setText } from "./dom.js";
import { count, sizeParts } from "./format.js";

/** @import { View } from "../background/popups.js" */

const FEWEST_STEPS = 20;

/** @param {View} view */
export function showMonitor({ totals, speeds }) {
  part("#monitor").hidden = totals.count === 0;
  const [figure, unit] = sizeParts(totals.speed);
  setText(part("#speed"), figure);
  setText(part("#speed-unit"), `${unit}/s`);
  const waiting = totals.underWay - totals.running;
  const facts = [
    totals.running && `${totals.running} active`,
    waiting && `${waiting.toLocaleString()} waiting`,
    totals.running && count(totals.connections, "connection"),
  ];
  setText(part("#summary"), facts.filter(Boolean).join(" · ") || "Nothing is downloading");

  const [peak, step] = [Math.max(1, ...speeds), 100 / Math.max(FEWEST_STEPS, speeds.length - 1)];
  const left = 100 - (speeds.length - 1) * step;
  const line = speeds.map((speed, index) => `L${left + index * step} ${100 - (speed / peak) * 92}`).join("");
  find("#graph .line", SVGPathElement).setAttribute("d", line.replace("L", "M"));
  find("#graph .area", SVGPathElement).setAttribute("d", line && `M${left} 100${line}V100z`);
}
