// A download in words, for every page that shows one.

import { t } from "../i18n.js";
import { RUNNING } from "../protocol.js";
import { duration, moment, share, size, speed } from "./format.js";

/** @import { ItemView } from "../protocol.js" */

/** @param {ItemView} item */
export function factsOf(item) {
  return {
    name: item.name,
    status: statusOf(item),
    bytes: bytesOf(item),
    speed: speed(item.speed),
    time: timeOf(item),
  };
}

/**
 * Which colour it gets.
 * @param {ItemView} item
 */
export function toneOf({ status, error, checking }) {
  if (status === "failed" || (status === "completed" && error)) return "failed";
  if (RUNNING.has(status) || checking) return "live";
  if (status === "completed") return "done";
  return status.startsWith("waiting") ? "waiting" : "idle";
}

/** @param {ItemView} item */
function statusOf({ status, verified, checking, error }) {
  if (checking) return t("status_verifying");
  if (status === "completed" && error) return t("status_unverified");
  return verified ? t("status_verified") : t(`status_${status}`);
}

/** @param {ItemView} item */
function bytesOf({ status, bytes_done, bytes_total }) {
  if (bytes_total && status !== "completed") return share(bytes_done, bytes_total);
  return bytes_done || status === "completed" ? size(bytes_done) : "";
}

/** @param {ItemView} item */
function timeOf({ seconds_left, retry_at, finished_at }) {
  if (seconds_left !== null) return t("time_left", duration(seconds_left));
  if (retry_at !== null) return t("next_try", duration(Math.max(0, retry_at - Date.now() / 1000)));
  return finished_at === null ? "" : moment(finished_at);
}
