// The picker: choose among the links of a page or a list, and add them as a package.

import { t } from "../i18n.js";
import { brand, button, field, input, mount, searchBox } from "../ui/controls.js";
import { el, oncePerFrame, setText } from "../ui/dom.js";
import { joined, size } from "../ui/format.js";
import { LongList } from "../ui/long-list.js";
import { onList } from "../ui/pasting.js";
import { attempt, command, problem, showProblem } from "../ui/worker.js";
import { isMagnet } from "../urls.js";
import { addingForm, suggestName } from "./adding.js";
import { fromList, fromTab, MAX_LINKS, TYPES } from "./candidates.js";
import { filterFor } from "./filter.js";
import { createRow } from "./row.js";

/** @import { Source } from "../background/links.js" */
/** @import { Pasted } from "../ui/pasting.js" */
/** @import { Candidate, Type } from "./candidates.js" */

const MEASURED_AT_ONCE = 6;

/** @type {Map<string, Candidate>} In the page's order. */
const candidates = new Map();
/** @type {Set<Type>} With none, every type shows. */
const types = new Set();
/** @type {Source | undefined} */
let source;

const list = new LongList({ role: "listbox", label: t("links_label"), rowHeight: 34, ticks: true, createRow });
const filter = input({
  id: "filter",
  type: "search",
  "aria-label": t("filter"),
  placeholder: t("filter_hint"),
  input: refilter,
});
const chips = TYPES.map((type) => {
  const chip = button(t(`type_${type}`), {
    class: "chip",
    "data-type": type,
    hidden: true,
    click: () => toggleType(type),
  });
  return { type, chip, count: chip.appendChild(el("small")) };
});
const all = input({ id: "all", type: "checkbox", change: () => list.mark(list.entries, all.checked) });
const [origin, tally, empty] = [el("p", "name hint"), el("p", { id: "tally", role: "status" }), el("p", "empty")];
const sizes = button(t("get_sizes"), {
  id: "sizes",
  class: "plain",
  click: () => attempt(() => measure(list.chosen.length ? list.chosen : list.entries)),
});
const adding = addingForm({ chosen: () => list.chosen, source: () => source, measure });

/** @param {Candidate[]} more */
function offer(more) {
  for (const each of more) if (!candidates.has(each.key) && candidates.size < MAX_LINKS) candidates.set(each.key, each);
  if (candidates.size === MAX_LINKS) showProblem(t("too_many_links", MAX_LINKS));
  show();
}

/** @param {Pasted} pasted */
async function offerList(pasted) {
  const { candidates: listed, problems } = await fromList(pasted);
  suggestName(pasted.file_name.replace(/\.\w+$/, ""));
  showProblem(problems.length ? t("bad_lines", problems.join("; ")) : "");
  offer(listed);
  list.mark(listed, true);
}

/** @param {Type} type */
function toggleType(type) {
  if (!types.delete(type)) types.add(type);
  refilter();
}

function refilter() {
  list.rewind();
  show();
}

function show() {
  let matching = [...candidates.values()];
  let fault = "";
  try {
    matching = matching.filter(filterFor(filter.value));
  } catch (error) {
    [matching, fault] = [[], t("bad_filter", error instanceof Error ? error.message : "")];
  }
  for (const { type, chip, count } of chips) {
    const number = matching.filter((each) => each.type === type).length;
    setText(count, number.toLocaleString());
    chip.ariaPressed = String(types.has(type));
    chip.hidden = number === 0 && !types.has(type);
  }
  const entries = matching.filter(({ type }) => types.size === 0 || types.has(type));
  list.element.hidden = entries.length === 0;
  list.show(entries);
  empty.hidden = entries.length > 0;
  setText(empty, fault || t(candidates.size ? "no_match" : "no_links"));
  showTally();
}

/** Links that the filter hides are not added, so they do not count. */
function showTally() {
  const { chosen, entries } = list;
  const bytes = chosen.reduce((sum, { facts }) => sum + (facts?.size ?? 0), 0);
  setText(tally, joined(t("chosen", chosen.length, entries.length), bytes && size(bytes)));
  all.checked = chosen.length > 0 && chosen.length === entries.length;
  all.indeterminate = chosen.length > 0 && !all.checked;
  adding.draw();
}

/** @param {Candidate[]} some */
async function measure(some) {
  const waiting = some.filter(({ link, facts }) => !isMagnet(link.url) && (!facts || facts.problem)).values();
  const drawSoon = oncePerFrame(() => {
    list.draw();
    showTally();
  });
  async function work() {
    for (const each of waiting) {
      each.facts = await command("measure", each.link, source);
      drawSoon();
    }
  }
  sizes.disabled = true;
  await Promise.all(Array.from({ length: MEASURED_AT_ONCE }, work)).finally(() => (sizes.disabled = false));
}

async function load() {
  const query = new URLSearchParams(location.search);
  if (!query.has("tab")) {
    const { pasted } = await chrome.storage.session.get("pasted");
    await chrome.storage.session.remove("pasted");
    return pasted ? offerList(/** @type {Pasted} */ (pasted)) : show();
  }
  const tab = await chrome.tabs.get(Number(query.get("tab")));
  const finding = command("sourceOf", tab.id ?? -1);
  setText(origin, tab.url ?? "");
  suggestName(tab.title ?? "");
  const found = await fromTab(tab, query.has("selection") ? Number(query.get("selection")) : null);
  source = await finding;
  offer(found);
  if (query.has("selection")) list.mark(found, true);
}

mount(
  t("picker_title"),
  el("header", {}, brand(t("picker_title")), origin),
  el(
    "main",
    {},
    el(
      "div",
      "filters",
      searchBox(filter),
      el("div", { class: "chips", role: "group", "aria-label": t("types") }, ...chips.map(({ chip }) => chip)),
    ),
    problem,
    el("div", "sheet", el("div", "bar", field(t("select_all"), all), tally, sizes), list.element, empty),
    adding.element,
  ),
);
list.onSelect = showTally;
onList(offerList);
document.addEventListener("keydown", (event) => {
  const isInList = event.target === list.element;
  if (event.key === "Enter" && (isInList || event.ctrlKey || event.metaKey)) void adding.add(event.shiftKey);
  else if (event.key === "/" && isInList) filter.focus();
  else if (event.target === filter && ["ArrowDown", "Enter"].includes(event.key)) list.element.focus();
  else return;
  event.preventDefault();
});
await attempt(load);
list.element.focus();
