// One link in the picker.

import { t } from "../i18n.js";
import { el, setFileName, setTexts, spans } from "../ui/dom.js";
import { size } from "../ui/format.js";

/** @import { Candidate } from "./candidates.js" */

export function createRow() {
  const texts = spans("name", "description", "url", "type", "size");
  const element = el("div", "line", el("span", "box"), ...Object.values(texts));
  /** @param {Candidate} candidate */
  function draw({ link, name, description, type, facts }) {
    const url = link.url.replace(/^(\w+:\/\/)[^/]*@/, "$1").replace(/^https?:\/\//, "");
    const measured = facts?.problem
      ? t("no_answer")
      : typeof facts?.size === "number"
        ? size(facts.size)
        : t("unknown");
    setFileName(texts.name, facts?.name ?? (name || url));
    setTexts(texts, {
      description,
      url,
      type: t(`type_${type}`),
      size: facts ? measured : "",
    });
    element.title = facts?.problem ?? url;
    element.dataset.tone = facts?.problem ? "failed" : "idle";
  }
  return { element, draw };
}
