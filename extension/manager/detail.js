// The panel beside the list: everything about one download or package.

import { t } from "../i18n.js";
import { RUNNING } from "../protocol.js";
import { button, field, input, tool } from "../ui/controls.js";
import { el, form, setText, setTexts, spans } from "../ui/dom.js";
import { moment, speed } from "../ui/format.js";
import { factsOf, remarkLines, remarksOn, toneOf } from "../ui/item-facts.js";
import { drawSegments, segmentMap } from "../ui/segment-map.js";
import { unlockingForm } from "../ui/unlocking.js";
import { attempt, call, problemLine, showProblem } from "../ui/worker.js";
import { asOneRange, packageFacts, packageTone } from "./row.js";
import { bound } from "./toolbar.js";

/** @import { Line } from "./lines.js" */

const FACTS = /** @type {const} */ ([
  "speed",
  "time",
  "connections",
  "retries",
  "last_error",
  "limit",
  "provider",
  "verified",
  "unpacked",
  "added",
  "finished",
  "package",
  "priority",
  "folder",
  "link",
]);

const texts = { name: el("h2", {}), ...remarkLines(), ...spans("status", "bytes") };
const map = segmentMap();
const facts = FACTS.map((name) => {
  const value = el("dd", { "data-fact": name });
  return { name, value, pair: el("div", {}, el("dt", {}, t(`fact_${name}`)), value) };
});
const checksum = input({ id: "checksum", placeholder: t("checksum_hint"), required: true });
const refusal = problemLine();
const checking = form(verify, "checking", field(t("checksum"), checksum), el("button", "plain", t("verify")));
const ACTIONS = /** @type {const} */ (["open_page", "open", "reveal", "relocate"]);
/** @type {Line | undefined} */
let shown;
const locked = () => shown?.items.find(({ wants_password }) => wants_password);
const unlocking = unlockingForm(() => locked()?.id ?? "");

export const closeDetail = tool("remove", t("close_details"), { id: "close-detail" });
export const detail = el(
  "aside",
  { id: "detail", "aria-label": t("details"), hidden: true },
  el("div", "heading", texts.name, closeDetail),
  el("p", "facts", texts.status, texts.bytes),
  map,
  texts.activity,
  texts.error,
  texts.warning,
  unlocking,
  el(
    "div",
    "actions",
    ...ACTIONS.map((name) => bound(name, button(t(name), { class: name === "open_page" ? "primary" : "plain" }))),
  ),
  el("dl", {}, ...facts.map(({ pair }) => pair)),
  checking,
  refusal,
);

function verify() {
  void attempt(() => call("set_checksum", { item: shown?.item?.id ?? "", checksum: checksum.value }), refusal);
}

/** @param {Line | undefined} line */
export function showDetail(line) {
  if (line?.key !== shown?.key) {
    checksum.value = line?.item?.checksum ?? "";
    showProblem("", refusal);
    unlocking.reset();
  }
  shown = line;
  detail.hidden = !line;
  if (!line) return;
  const { item, owner } = line;
  const { name, status, bytes, ...pace } = item ? factsOf(item) : packageFacts(owner);
  setTexts(texts, { name, status, bytes, error: "", warning: "", activity: "", ...(item && remarksOn(item)) });
  detail.dataset.tone = item ? toneOf(item) : packageTone(owner);
  drawSegments(map, item ?? asOneRange(owner));
  map.toggleAttribute("hidden", !map.classList.contains("under-way"));
  checking.hidden = !item;
  unlocking.hidden = !locked();
  /** @type {Partial<Record<(typeof FACTS)[number], string | null>>} */
  const values = item
    ? {
        ...pace,
        ...(item.finished_at && { time: null, finished: moment(item.finished_at) }),
        connections: RUNNING.has(item.status) && !item.path ? String(item.connections) : null,
        retries: String(item.retries),
        last_error: item.last_error === item.error ? null : item.last_error,
        limit: speed(item.speed_limit),
        provider: item.provider,
        verified: item.verified ?? (item.path && t("not_verified")),
        unpacked: item.unpacked,
        added: moment(item.added_at),
        package: line.isNested ? owner.name : null,
        folder: item.folder,
        link: item.url,
      }
    : { ...pace, priority: t(`priority_${owner.priority}`), folder: owner.folder };
  for (const fact of facts) {
    fact.pair.hidden = !values[fact.name];
    setText(fact.value, values[fact.name] ?? "");
  }
}
