// The toolbar icon's badge: how many downloads are under way, or "!" when only stuck ones are left.

import { t } from "../i18n.js";

/** @import { Totals } from "../list.js" */

let shown = "";

/** @param {Totals} totals */
export function showBadge({ underWay, stuck }) {
  const parts = [underWay && t("under_way", underWay), stuck && t("stuck_count", stuck)].filter(Boolean);
  const title = parts.length ? `Towline: ${parts.join(", ")}` : "Towline";
  if (title === shown) return;
  shown = title;
  const count = underWay > 999 ? "999+" : String(underWay);
  void chrome.action.setBadgeText({ text: underWay ? count : stuck ? "!" : "" });
  void chrome.action.setBadgeBackgroundColor({ color: stuck ? "#c93434" : "#0b7f6e" });
  void chrome.action.setBadgeTextColor({ color: "#ffffff" });
  void chrome.action.setTitle({ title });
}
