// The downloads that stayed with the browser, and why.

import { t } from "../i18n.js";
import { clearLeft, leftToBrowser } from "../stored.js";
import { button } from "../ui/controls.js";
import { el, setText } from "../ui/dom.js";

const [title, latestLine, rows] = [
  el("span", { id: "left-title" }),
  el("span", { id: "left-latest" }),
  el("ul", { id: "left-rows" }),
];

export const left = el(
  "details",
  { id: "left", hidden: true },
  el("summary", {}, title, latestLine),
  rows,
  button(t("clear"), { id: "clear-left", click: clearLeft }),
);

export async function showLeft() {
  const downloads = await leftToBrowser();
  const [latest] = downloads;
  left.hidden = !latest;
  setText(title, t("left_title", downloads.length));
  setText(latestLine, latest ? `${latest.name}: ${latest.reason}` : "");
  rows.replaceChildren(...downloads.map(({ name, reason }) => el("li", {}, el("b", {}, name), el("span", {}, reason))));
}
