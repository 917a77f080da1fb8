// The page of rows. Elements are kept between updates, so that focus and hover stay where they are.

import { t } from "../i18n.js";
import { el } from "../ui/dom.js";
import { Row } from "./row.js";

/** @import { ItemView } from "../protocol.js" */

export const list = el("ul", { id: "rows", "aria-label": t("downloads") });
// As many as fit into the popup. The others follow once those are painted.
const FIRST_ROWS = 8;
const REST_WITHIN_MS = 100;
/** @type {Map<string, Row>} */
const rows = new Map();
/** @type {ItemView[]} */
let latest = [];

setInterval(() => rows.forEach((row) => row.drawTime()), 1000);

/** @param {ItemView[]} items */
export function showRows(items) {
  latest = items;
  if (rows.size > 0 || items.length <= FIRST_ROWS) return draw(items);
  draw(items.slice(0, FIRST_ROWS));
  requestAnimationFrame(() => requestIdleCallback(() => draw(latest), { timeout: REST_WITHIN_MS }));
}

/** @param {ItemView[]} items */
function draw(items) {
  const focused = document.activeElement;
  const focusedRow = [...list.children].findIndex((row) => row.contains(focused));
  const wanted = new Set(items.map((item) => item.id));
  for (const [id, row] of rows) {
    if (wanted.has(id)) continue;
    row.element.remove();
    rows.delete(id);
  }
  items.forEach((item, index) => {
    const row = rows.get(item.id) ?? new Row(item);
    rows.set(item.id, row);
    row.update(item);
    // One answer serves its whole package.
    row.askForPassword(item === items.find((other) => other.wants_password && other.package_id === item.package_id));
    if (list.children[index] !== row.element) list.insertBefore(row.element, list.children[index] ?? null);
  });
  if (focusedRow < 0 || document.activeElement !== document.body) return;
  // Moving an element takes its focus away. After a removal, the keyboard goes on from the same place.
  const heir = focused?.isConnected ? focused : (list.children[focusedRow] ?? list.lastElementChild);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}
