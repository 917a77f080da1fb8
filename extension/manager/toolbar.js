// The buttons that act on the chosen lines.

import { t } from "../i18n.js";
import { button, tool } from "../ui/controls.js";
import { el, setText } from "../ui/dom.js";
import { attempt } from "../ui/worker.js";
import { ACTIONS } from "./actions.js";
import { menu } from "./menu.js";

/** @import { Choice } from "./actions.js" */
/** @typedef {keyof typeof ACTIONS} Name */

/** @type {Choice | undefined} */
let choice;
/** @type {Map<HTMLButtonElement, Name>} */
const buttons = new Map();

/** @param {Name} name */
export function perform(name) {
  return attempt(() => choice && ACTIONS[name].applies(choice) && ACTIONS[name].run(choice));
}

/**
 * It is enabled only while the action applies.
 * @param {Name} name
 * @param {HTMLButtonElement} control
 */
export function bound(name, control) {
  control.dataset.action = name;
  control.addEventListener("click", () => perform(name));
  buttons.set(control, name);
  return control;
}

const LABELLED = /** @type {const} */ (["resume", "pause", "retry", "remove"]);
const ICONS_ONLY = /** @type {const} */ (["top", "bottom"]);
const ALL = /** @type {Name[]} */ (Object.keys(ACTIONS));

const tally = el("p", { id: "tally", role: "status" });
export const actionMenu = menu(
  "more",
  t("more_actions"),
  ALL.map((name) => bound(name, button(t(name), {}))),
);

export const toolbar = el(
  "div",
  "bar",
  ...LABELLED.map((name) => bound(name, button(t(name), {}, name))),
  ...ICONS_ONLY.map((name) => bound(name, tool(name, t(name), {}))),
  actionMenu.element,
  tally,
);

/** @param {Choice} current */
export function showToolbar(current) {
  choice = current;
  const applicable = ALL.filter((name) => ACTIONS[name].applies(current));
  for (const [control, name] of buttons) control.disabled = !applicable.includes(name);
  actionMenu.opener.disabled = current.items.length === 0;
  setText(tally, current.items.length ? t("selected", current.items.length) : "");
}
