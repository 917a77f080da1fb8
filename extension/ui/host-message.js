// What a page says in place of its contents: how the daemon is, and how to mend it.

import { t } from "../i18n.js";
import { button } from "./controls.js";
import { el, setText, svg } from "./dom.js";
import { attempt, command } from "./worker.js";

/** @import { HostState } from "../background/host.js" */

const INSTALL = "towline install";
/** @type {HostState} What a page shows until the background has answered. */
export const CONNECTING = { phase: "connecting", problem: "", notices: [], version: "" };

const [title, text] = [el("h2", { id: "message-title" }), el("p", { id: "message-text" })];
const start = button("", { id: "start", class: "primary", click: () => attempt(() => command("start")) });
const copy = button(t("copy"), {
  class: "plain",
  click: () => navigator.clipboard.writeText(INSTALL).then(() => setText(copy, t("copied"))),
});
const remedy = el(
  "div",
  {},
  el("div", { id: "command" }, el("code", { id: "command-text" }, INSTALL), copy),
  el("p", "hint", t("from_clone"), " ", el("code", {}, "python3 run.py install")),
);

export const notices = el("ul", { id: "notices", "aria-label": t("notices") });
export const message = el(
  "section",
  { id: "message", role: "status", hidden: true },
  svg(
    "svg",
    { class: "art", viewBox: "0 0 160 14", "aria-hidden": "true" },
    svg("path", { class: "rest", d: "M0 0h37v14H0zM41 0h37v14H41zM82 0h37v14H82zM123 0h37v14h-37z" }),
    svg("path", { class: "arrived", d: "M0 0h28v14H0zM41 0h14v14H41zM82 0h22v14H82zM123 0h9v14h-9z" }),
  ),
  title,
  text,
  remedy,
  start,
);

/**
 * @param {HostState} host
 * @param {[title: string, text: string] | null} whenReady Null hides the message while all is well.
 */
export function showHost({ phase, problem, notices: lines }, whenReady) {
  document.body.dataset.phase = phase;
  if (notices.textContent !== lines.join("")) notices.replaceChildren(...lines.map((line) => el("li", {}, line)));
  message.hidden = !whenReady && (phase === "ready" || phase === "connecting");
  const explained = phase === "connecting" || phase === "missing" || phase === "stopped";
  const words = phase === "ready" ? whenReady : [t(`${phase}_title`), explained ? t(`${phase}_text`) : problem];
  setText(title, words?.[0] ?? "");
  setText(text, words?.[1] ?? "");
  setText(start, t(phase === "stopped" ? "start" : "try_again"));
  start.hidden = phase !== "stopped" && phase !== "unavailable";
  remedy.hidden = phase !== "missing" && phase !== "mismatch";
}
