// The settings that the extension keeps for this browser.

import { t } from "../i18n.js";
import { changeRules } from "../stored.js";
import { input, select } from "../ui/controls.js";
import { hostOf } from "../urls.js";
import { group, setting } from "./setting.js";

/** @import { Rules } from "../stored.js" */

const MOST_ENTRIES = 1000;

/** @param {Rules} rules */
export function ruleGroups(rules) {
  /** @param {"capture" | "askFirst" | "toast" | "notifyFinished" | "notifyFailed"} name */
  function toggle(name) {
    const box = input({ type: "checkbox", role: "switch", checked: rules[name] });
    return setting(name, box, () => changeRules({ [name]: box.checked }));
  }

  /**
   * @param {"alwaysTypes" | "neverTypes" | "alwaysSites" | "neverSites"} name
   * @param {(word: string) => string} clean
   */
  function words(name, clean) {
    const box = input({ value: rules[name].join(" ") });
    return setting(name, box, async () => {
      const entries = [...new Set((box.value.toLowerCase().match(/[^\s,;]+/g) ?? []).map(clean))];
      if (entries.length > MOST_ENTRIES) throw new Error(t("too_many_entries", MOST_ENTRIES));
      await changeRules({ [name]: entries });
      box.value = entries.join(" ");
    });
  }

  /** @param {"bypassKey" | "forceKey"} name */
  function key(name) {
    const choice = select({}, { "": t("no_key"), Alt: "Alt", Shift: "Shift", Control: "Ctrl", Meta: "Cmd" });
    choice.value = rules[name];
    return setting(name, choice, () => changeRules({ [name]: choice.value }));
  }

  const smallest = input({ type: "number", min: 0, step: "any", required: true, value: rules.smallestMiB });
  return [
    group("group_capture", [
      toggle("capture"),
      setting("smallestMiB", smallest, () => changeRules({ smallestMiB: smallest.valueAsNumber })),
      words("alwaysTypes", asType),
      words("neverTypes", asType),
      words("alwaysSites", asSite),
      words("neverSites", asSite),
      key("bypassKey"),
      key("forceKey"),
      toggle("askFirst"),
    ]),
    group("group_notices", [toggle("toast"), toggle("notifyFinished"), toggle("notifyFailed")]),
  ];
}

/** @param {string} word */
function asType(word) {
  const type = word.replace(/^[*.]+/, "");
  if (!/^[\w.+-]+$/.test(type)) throw new Error(t("bad_type", word));
  return type;
}

/** @param {string} word */
function asSite(word) {
  const site = hostOf(word.includes("://") ? word : `https://${word.replace(/^\*?\./, "")}`);
  if (!/^[\w.:[\]-]+$/.test(site)) throw new Error(t("bad_site", word));
  return site;
}
