// One line of the manager: a package or a download.

import { counted, t } from "../i18n.js";
import { icon } from "../ui/controls.js";
import { el, setFileName, setTexts, spans } from "../ui/dom.js";
import { duration, share, speed } from "../ui/format.js";
import { factsOf, remarksOn, toneOf } from "../ui/item-facts.js";
import { drawSegments, segmentMap } from "../ui/segment-map.js";
import { sizeOf } from "./lines.js";

/** @import { PackageView } from "../protocol.js" */
/** @import { Line } from "./lines.js" */

export function createRow() {
  const [texts, map] = [spans("name", "tag", "note", "status", "bytes", "speed", "time"), segmentMap()];
  const title = el("span", "title", el("span", "fold", icon("next")), texts.name, texts.tag, texts.note);
  const element = el("div", "line", title, map, texts.status, texts.bytes, texts.speed, texts.time);
  map.ariaHidden = "true";
  /** @type {unknown[]} */
  let drawn = [];

  /** @param {Line} line */
  function draw({ item, owner, isNested, isOpen }) {
    const state = [item, isNested ? null : owner, isOpen];
    if (!item?.retry_at && state.every((part, index) => part === drawn[index])) return;
    drawn = state;
    element.ariaLevel = isNested ? "2" : "1";
    element.ariaExpanded = item ? null : String(isOpen);
    Object.assign(element.dataset, {
      status: item?.status ?? "package",
      tone: item ? toneOf(item) : packageTone(owner),
    });
    const { name, ...facts } = item ? factsOf(item) : packageFacts(owner);
    setFileName(texts.name, name);
    setTexts(texts, { ...facts, tag: isNested ? "" : tagOf(owner) });
    drawRemark(item ? remarksOn(item) : { error: failuresIn(owner), activity: "", warning: "", note: "" });
    drawSegments(map, item ?? asOneRange(owner));
  }

  /** @param {ReturnType<typeof remarksOn>} remarks There is room for the most pressing one. */
  function drawRemark({ error, activity, warning, note }) {
    texts.note.textContent = texts.note.title = error || activity || warning || note;
    texts.note.classList.toggle("warning", Boolean(warning) && !error && !activity);
  }
  return { element, draw };
}

/** @param {PackageView} owner */
export function packageFacts(owner) {
  const { counts, bytes_done, bytes_total, seconds_left, unknown_sizes } = owner.figures;
  return {
    name: owner.name,
    status: t("share", counts.completed ?? 0, counted("files", sizeOf(owner))),
    bytes: bytes_total ? share(bytes_done, bytes_total) : "",
    speed: speed(owner.figures.speed),
    time: seconds_left === null ? "" : t(unknown_sizes ? "time_at_least" : "time_left", duration(seconds_left)),
  };
}

/**
 * A package as one bar. A file of unknown size counts as the average of the others.
 * @param {PackageView} owner
 */
export function asOneRange(owner) {
  const { name, figures } = owner;
  const known = sizeOf(owner) - figures.unknown_sizes;
  const bytes_total = known > 0 ? (figures.bytes_total * sizeOf(owner)) / known : 0;
  const bytes_done = Math.min(figures.bytes_done, bytes_total);
  const segments = [{ start: 0, position: bytes_done, end: bytes_done, active: false, split: false }];
  return { name, segments, bytes_done, bytes_total, connections: 0 };
}

/** @param {PackageView} owner */
export function packageTone(owner) {
  if (owner.figures.counts.completed === sizeOf(owner)) return "done";
  return owner.figures.speed ? "live" : "idle";
}

/** @param {PackageView} owner Folded, it would hide them. */
function failuresIn({ figures: { counts } }) {
  return counts.failed ? t("failed_count", counts.failed) : "";
}

/** @param {PackageView} owner */
function tagOf({ enabled, priority }) {
  if (!enabled) return t("disabled");
  return priority === "normal" ? "" : t(`priority_${priority}`);
}
