// The totals, and the graph of recent speed.

import { counted, t } from "../i18n.js";
import { el, setText, svg } from "./dom.js";
import { sizeParts } from "./format.js";

/** @import { Totals } from "../list.js" */

const FEWEST_STEPS = 20;

const [figure, unit, summary] = [
  el("span", { id: "speed" }),
  el("span", { id: "speed-unit" }),
  el("p", { id: "summary" }),
];
const [area, curve] = [svg("path", { class: "area" }), svg("path", { class: "curve" })];

export const monitor = el(
  "section",
  { id: "monitor", "aria-label": t("totals") },
  el("div", {}, el("p", { id: "pace" }, figure, " ", unit), summary),
  svg(
    "svg",
    { id: "graph", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { class: "grid", d: "M0 8H100M0 54H100M0 100H100" }),
    area,
    curve,
  ),
);

/** @param {{totals: Totals, speeds: number[]}} figures */
export function showMonitor({ totals, speeds }) {
  const [number, bytes] = sizeParts(totals.speed);
  setText(figure, number);
  setText(unit, t("per_second", bytes));
  const waiting = totals.underWay - totals.running;
  const facts = [
    totals.running && t("active_count", totals.running),
    waiting && t("waiting_count", waiting),
    totals.connections && counted("connections", totals.connections),
  ];
  const shown = facts.filter((fact) => typeof fact === "string");
  summary.replaceChildren(...(shown.length ? shown : [t("nothing_running")]).map((fact) => el("span", {}, fact)));

  const [peak, step] = [Math.max(1, ...speeds), 100 / Math.max(FEWEST_STEPS, speeds.length - 1)];
  const left = 100 - (speeds.length - 1) * step;
  const points = speeds.map((speed, index) => `L${left + index * step} ${100 - (speed / peak) * 92}`).join("");
  curve.setAttribute("d", points.replace("L", "M"));
  area.setAttribute("d", points && `M${left} 100${points}V100z`);
}
