// Small facts about URLs.

/** @param {string | undefined} url */
export function isWeb(url) {
  return /^https?:\/\//.test(url ?? "");
}

/**
 * Empty for anything but a web address.
 * @param {string | undefined} url
 */
export function hostOf(url = "") {
  return isWeb(url) && URL.canParse(url) ? new URL(url).hostname : "";
}

/** @param {string} text */
export function decoded(text) {
  try {
    return text.includes("%") ? decodeURIComponent(text) : text;
  } catch {
    return text;
  }
}

/**
 * The last piece of the path.
 * @param {string} url
 */
export function nameIn(url) {
  const [path = ""] = url.split(/[?#]/, 1);
  return decoded(path.slice(path.lastIndexOf("/") + 1));
}

/**
 * A page of the extension's own.
 * @param {"manager" | "picker" | "welcome" | "ask"} name
 * @param {Record<string, string>} query
 */
export function pageUrl(name, query = {}) {
  const search = String(new URLSearchParams(query));
  return chrome.runtime.getURL(`${name}/${name}.html${search && `?${search}`}`);
}
