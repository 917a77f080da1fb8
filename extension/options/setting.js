// One setting: its words, its control, and whether the last change was taken.

import { t } from "../i18n.js";
import { el, setText } from "../ui/dom.js";
import { attempt, problemLine } from "../ui/worker.js";

/** @import { Key } from "../i18n.js" */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */
/**
 * @template K
 * @typedef {K extends `set_${infer Name}_hint` ? Name : never} NameOf
 */
/** @typedef {NameOf<Key>} Name */

/**
 * @param {Name} name
 * @param {Control} control
 * @param {() => Promise<unknown>} save It throws to refuse the value.
 */
export function setting(name, control, save) {
  const saved = el("span", { class: "saved", role: "status" });
  const refusal = problemLine();
  control.id = name;
  control.setAttribute("aria-describedby", `${name}-hint`);
  control.addEventListener("input", () => setText(saved, ""));
  control.addEventListener("change", async () => {
    await attempt(() => {
      if (!control.validity.valid) throw new Error(control.validationMessage);
      return save();
    }, refusal);
    control.ariaInvalid = String(!refusal.hidden);
    setText(saved, refusal.hidden ? t("saved") : "");
  });
  const words = el(
    "div",
    {},
    el("label", { for: name }, t(`set_${name}`)),
    saved,
    el("p", { id: `${name}-hint`, class: "hint" }, t(`set_${name}_hint`)),
  );
  return el("div", "setting", words, control, refusal);
}

/**
 * @param {Key} title
 * @param {Node[]} settings
 */
export function group(title, settings) {
  return el("section", { id: title }, el("h2", {}, t(title)), el("div", "sheet", ...settings));
}
