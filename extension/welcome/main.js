// The first-run page: whether the daemon can be reached, how to mend it if not, and what to try.

import { t } from "../i18n.js";
import { brand, mount } from "../ui/controls.js";
import { el } from "../ui/dom.js";
import { message, notices, showHost } from "../ui/host-message.js";
import { follow, problem } from "../ui/worker.js";
import { pageUrl } from "../urls.js";

const STEPS = /** @type {const} */ (["click", "gather", "manage"]);

mount(
  t("welcome_title"),
  el("header", {}, brand(t("welcome_title"))),
  el(
    "main",
    "stack",
    problem,
    notices,
    el("div", "sheet", message),
    el(
      "ol",
      {},
      ...STEPS.map((step) =>
        el("li", "sheet", el("h2", {}, t(`step_${step}`)), el("p", "hint", t(`step_${step}_text`))),
      ),
    ),
    el(
      "p",
      "links",
      el("a", { href: pageUrl("manager") }, t("open_manager")),
      el("a", { href: "../options/options.html" }, t("options")),
    ),
  ),
);
follow("state", ({ host }) => showHost(host, [t("ready_title"), t("ready_text", host.version)]));
