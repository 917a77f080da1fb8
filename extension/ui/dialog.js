// A question in a modal dialog. It stays open, with the cause, when the answer is refused.

import { t } from "../i18n.js";
import { button } from "./controls.js";
import { el, form } from "./dom.js";
import { attempt, problemLine } from "./worker.js";

/**
 * @param {string} title
 * @param {string} verb On the button that confirms.
 * @param {(Node | string)[]} contents A string is a paragraph.
 * @param {() => unknown} action
 */
export function ask(title, verb, contents, action) {
  const refusal = problemLine();
  const confirm = button(verb, { id: "confirm", class: "primary", type: "submit" });
  async function submit() {
    confirm.disabled = true;
    await attempt(action, refusal);
    confirm.disabled = false;
    if (refusal.hidden) dialog.close();
  }
  /** @type {HTMLDialogElement} */
  const dialog = el(
    "dialog",
    { "aria-label": title, close: () => dialog.remove() },
    form(
      submit,
      "stack",
      el("h2", {}, title),
      ...contents.map((part) => (typeof part === "string" ? el("p", "hint", part) : part)),
      refusal,
      el("div", "buttons", button(t("cancel"), { click: () => dialog.close() }), confirm),
    ),
  );
  document.body.appendChild(dialog).showModal();
}
