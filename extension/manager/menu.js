// A menu of buttons, which opens beneath its own button or at the pointer.

import { tool } from "../ui/controls.js";
import { el } from "../ui/dom.js";

const GAP = 4;

/**
 * @param {string} id
 * @param {string} label
 * @param {HTMLButtonElement[]} buttons Those that are disabled do not show.
 */
export function menu(id, label, buttons) {
  /** @type {HTMLElement} */
  const panel = el(
    "div",
    { id: `${id}-menu`, class: "menu", popover: "auto", click: () => panel.hidePopover(), keydown: moveFocus },
    ...buttons,
  );
  const opener = tool("more", label, { id, popovertarget: panel.id, click: openBeneath });
  const enabled = () => buttons.filter(({ disabled }) => !disabled);

  /** @param {Event} event */
  function openBeneath(event) {
    if (panel.matches(":popover-open")) return;
    event.preventDefault();
    const { left, bottom } = opener.getBoundingClientRect();
    openAt(left, bottom + GAP);
  }

  /**
   * Or as near as fits into the window.
   * @param {number} x
   * @param {number} y
   */
  function openAt(x, y) {
    panel.showPopover();
    panel.style.left = `${Math.max(0, Math.min(x, innerWidth - panel.offsetWidth - GAP))}px`;
    panel.style.top = `${Math.max(0, Math.min(y, innerHeight - panel.offsetHeight - GAP))}px`;
    enabled()[0]?.focus();
  }

  /** @param {KeyboardEvent} event */
  function moveFocus(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const choices = enabled();
    choices.at((choices.findIndex((each) => each === event.target) + step) % choices.length)?.focus();
  }

  return { opener, openAt, element: el("div", {}, opener, panel) };
}
