// A button that opens a list of further buttons.

import { tool } from "../ui/controls.js";
import { el } from "../ui/dom.js";

/**
 * @param {string} id
 * @param {string} label
 * @param {HTMLButtonElement[]} buttons
 */
export function menu(id, label, buttons) {
  /** @type {HTMLElement} */
  const panel = el(
    "div",
    { id: `${id}-menu`, class: "menu", popover: "auto", click: () => panel.hidePopover() },
    ...buttons,
  );
  const opener = tool("more", label, { id, popovertarget: panel.id, click: place });
  function place() {
    const { bottom, right } = opener.getBoundingClientRect();
    Object.assign(panel.style, { top: `${bottom + 4}px`, right: `${innerWidth - right}px` });
  }
  return { opener, element: el("div", {}, opener, panel) };
}
