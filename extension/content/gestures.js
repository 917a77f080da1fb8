// Tells the background of a click with a key held, a click on a link with `download`, and a link's context menu.
// It reads nothing else, and a page can neither fake such a click nor send anything through here.

{
  let lastWasReported = false;

  /** @param {MouseEvent | KeyboardEvent} event */
  const report = (event) => {
    if (!event.isTrusted || (event instanceof KeyboardEvent && event.key !== "Enter")) return;
    const link = event.composedPath().find((target) => target instanceof HTMLAnchorElement);
    const keys = ["Alt", "Shift", "Control", "Meta"].filter((key) => event.getModifierState(key));
    // Browsers ignore the attribute on links to other origins.
    const saveAs = link?.origin === location.origin ? link.getAttribute("download") : null;
    const openedMenu = event.type === "contextmenu" && link !== undefined;
    const isOfNote = keys.length > 0 || openedMenu || saveAs !== null;
    // A plain click is reported only to withdraw the one before. There is no id once the extension is reloaded.
    if ((isOfNote || lastWasReported) && chrome.runtime?.id) {
      chrome.runtime.sendMessage({ keys, url: link?.href ?? "", saveAs, openedMenu }).catch(() => {});
    }
    lastWasReported = isOfNote;
  };

  addEventListener("mousedown", report, true);
  addEventListener("contextmenu", report, true);
  addEventListener("keydown", report, true);
}
