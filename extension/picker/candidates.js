// The links on offer: from a tab, or from a list.

import { t } from "../i18n.js";
import { call } from "../ui/worker.js";
import { isWeb, nameIn } from "../urls.js";
import { gather } from "./gather.js";

/** @import { LinkFacts, NewLink } from "../protocol.js" */
/** @import { Pasted } from "../ui/pasting.js" */
/**
 * @typedef {object} Candidate
 * @property {string} key
 * @property {NewLink} link
 * @property {string} name
 * @property {string} description
 * @property {Type} type
 * @property {LinkFacts} [facts]
 *
 * @typedef {keyof typeof EXTENSIONS | "other"} Type
 */

export const MAX_LINKS = 100_000;

const EXTENSIONS = {
  archives: /\.(zip|rar|7z|tar|t?gz|bz2|xz|zst|iso|img|[rz0]\d\d)$/i,
  video: /\.(mp4|mkv|webm|avi|mov|m4v|wmv|flv|mpe?g|ts|ogv)$/i,
  audio: /\.(mp3|flac|wav|ogg|oga|opus|m4[ab]|aac|wma)$/i,
  images: /\.(jpe?g|png|gif|webp|avif|bmp|svg|tiff?|jxl|heic)$/i,
  documents: /\.(pdf|epub|mobi|djvu|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|cb[rz]|srt|vtt)$/i,
  software: /\.(exe|msix?|dmg|pkg|deb|rpm|apk|appimage|jar|whl|bin)$/i,
};

const PATTERNS = Object.entries(EXTENSIONS);
export const TYPES = /** @type {Type[]} */ ([...Object.keys(EXTENSIONS), "other"]);

/**
 * @param {NewLink} link
 * @param {import("./gather.js").Kind} kind
 * @param {string} description
 * @returns {Candidate}
 */
function candidate(link, kind, description) {
  const name = link.name ?? nameIn(link.url);
  const [byName] = PATTERNS.find(([, pattern]) => pattern.test(name)) ?? [];
  const type = /** @type {Type} */ (byName ?? (kind === "image" ? "images" : kind === "media" ? "video" : "other"));
  return { key: `${link.url} ${link.folder ?? ""} ${link.name ?? ""}`, link, name, description, type };
}

/**
 * @param {chrome.tabs.Tab} tab
 * @param {number | null} selectionFrame Null for the whole of every frame.
 */
export async function fromTab({ id: tabId = -1, url: top }, selectionFrame) {
  const target = selectionFrame === null ? { tabId, allFrames: true } : { tabId, frameIds: [selectionFrame] };
  /** @type {[boolean, number]} */
  const args = [selectionFrame !== null, MAX_LINKS];
  const frames = await chrome.scripting
    .executeScript({ target, func: gather, args, injectImmediately: true })
    .catch((error) => {
      throw new Error(t("cannot_read_page", error.message));
    });
  return frames
    .filter(Boolean)
    .sort((a, b) => a.frameId - b.frameId)
    .flatMap(({ result }) => {
      const page = isWeb(result?.page) ? result?.page : top;
      /** @type {import("./gather.js").Found[]} */
      const found = JSON.parse(result?.json ?? "[]");
      return found.map(([url, kind, description]) => candidate({ url, page_url: page }, kind, description));
    });
}

/**
 * The daemon reads it, so a list means here what it means to `towline add -i`.
 * @param {Pasted} pasted
 */
export async function fromList(pasted) {
  let page = await call("read_list", pasted);
  const [{ problems }, links] = [page, page.links];
  while (page.next !== null) {
    page = await call("read_list", { offset: page.next });
    links.push(...page.links);
  }
  return { candidates: links.map((link) => candidate(link, "link", "")), problems };
}
