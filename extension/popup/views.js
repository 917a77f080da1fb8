// What the popup shows. The page loads this on its own and first, so the answer comes while the other modules load.

import { follow } from "../ui/worker.js";

/** @import { View } from "../background/pages.js" */

/** @type {View | undefined} */
let latest;
/** @type {(view: View) => void} */
let listener = () => {};

/** @param {View} view */
function receive(view) {
  latest = view;
  listener(view);
}

const post = follow("popup", receive);
// It stands in while the background wakes and the daemon starts.
void chrome.storage.session.get("lastView").then(({ lastView }) => {
  if (lastView && !latest) receive(/** @type {View} */ (lastView));
});

/** @param {(view: View) => void} show Called at once if a view has come. */
export function onView(show) {
  listener = show;
  if (latest) show(latest);
}

/** @param {number} step */
export function turnPage(step) {
  post({ page: (latest?.page ?? 0) + step });
}
