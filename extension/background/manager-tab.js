// Brings up the manager, in the tab that already shows it where there is one.

import { pageUrl } from "../urls.js";

/** @param {"failed"} [view] */
export async function showManager(view) {
  const url = pageUrl("manager", view ? { view } : {});
  const tabs = await chrome.runtime.getContexts({ contextTypes: ["TAB"] });
  const open = tabs.find(({ documentUrl }) => documentUrl?.startsWith(pageUrl("manager")));
  if (!open) return void (await chrome.tabs.create({ url }));
  await chrome.tabs.update(open.tabId, { active: true, ...(view && { url }) });
  await chrome.windows.update(open.windowId, { focused: true });
}
