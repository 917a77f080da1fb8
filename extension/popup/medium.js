// One video or audio of the page. Opening it asks for its qualities, and offers to download one.

import { t } from "../i18n.js";
import { button, field, icon, input } from "../ui/controls.js";
import { el, form, setText } from "../ui/dom.js";
import { duration, joined, language, size } from "../ui/format.js";
import { attempt, command, problemLine } from "../ui/worker.js";
import { hostOf, nameIn } from "../urls.js";

/** @import { Source } from "../background/links.js" */
/** @import { MediaOffer, NewLink } from "../protocol.js" */

const LONGEST_TITLE = 120;
/** @type {Record<string, string>} The types whose files are not named after their second half. */
const EXTENSIONS = { "audio/mpeg": "mp3", "audio/mp4": "m4a", "video/quicktime": "mov", "video/x-matroska": "mkv" };

/**
 * @param {Medium & {page: string}} medium
 * @param {chrome.tabs.Tab} tab
 */
export function mediumRow(medium, tab) {
  const { url, kind, page, height, seconds } = medium;
  const link = { url, page_url: page };
  const facts = el("span", "hint", joined(height && `${height}p`, seconds && duration(seconds), hostOf(url)));
  const state = el("p", { class: "hint", role: "status" });
  const refusal = problemLine();
  const body = el("div", "stack", state, refusal);
  const label = kind === "page" ? t("media_unseen") : nameIn(url) || hostOf(url);
  /** @type {HTMLDetailsElement} */
  const row = el(
    "details",
    { class: "medium", name: "medium", "data-kind": kind, toggle: () => row.open && look() },
    el("summary", {}, el("span", "tag", t(`media_${kind}`)), el("span", "name", label), facts, icon("next")),
    body,
  );
  let isAsked = false;

  async function look() {
    if (isAsked) return;
    isAsked = true;
    setText(state, t("media_looking"));
    await attempt(offerQualities, refusal);
    setText(state, "");
    isAsked = refusal.hidden;
    row.scrollIntoView({ block: "nearest" });
  }

  async function offerQualities() {
    const source = await command("sourceOf", tab.id ?? -1);
    const offer = await (kind === "file" ? offerOfFile(medium, link, source) : command("inspectStream", link, source));
    if (offer.problem) throw new Error(offer.problem);
    setText(facts, joined(offer.duration && duration(offer.duration), hostOf(url)));
    /** @type {(name: string, media: string) => Promise<void>} */
    const download = async (name, media) => {
      const { added, rejected } = await (kind === "file"
        ? command("addLinks", { links: [{ ...link, name }] }, source)
        : command("addStream", { ...link, name, media }, offer.addresses ?? [], source));
      if (!added) throw new Error(rejected[0]?.message ?? t("already_there"));
      row.open = false;
      setText(facts, t("added"));
      row.querySelector("summary")?.focus();
    };
    body.prepend(
      downloadForm(offer, offer.title ?? tab.title ?? label, (...picked) =>
        attempt(() => download(...picked), refusal),
      ),
    );
  }
  return row;
}

/**
 * A plain file has one quality.
 * @param {Medium} medium
 * @param {NewLink} link
 * @param {Source} source
 * @returns {Promise<MediaOffer>}
 */
async function offerOfFile({ height, seconds }, link, source) {
  const { name, size: bytes, problem, content_type } = await command("measure", link, source);
  const [, stated] = /\.((?!php|asp|jsp|cgi|bin)\w{2,4})$/.exec(name ?? nameIn(link.url)) ?? [];
  const [, subtype] = /^(?:audio|video)\/(?:x-)?(\w+)$/.exec(content_type ?? "") ?? [];
  const extension = stated ?? EXTENSIONS[content_type ?? ""] ?? subtype ?? "";
  const label = height ? `${height}p` : t("media_as_it_is");
  return { problem, duration: seconds, qualities: [{ id: "", label, size: bytes, extension }] };
}

/**
 * @param {MediaOffer} offer
 * @param {string} title
 * @param {(name: string, quality: string) => unknown} download
 */
function downloadForm({ qualities = [], subtitles = [] }, title, download) {
  const options = qualities.map(({ id, label, size: bytes }) =>
    el("option", { value: id }, joined(label, bytes && size(bytes))),
  );
  const quality = el("select", { change: matchExtension }, ...options);
  const name = input({ required: true, maxlength: 255, value: title.replace(/[/\\]/g, "-").slice(0, LONGEST_TITLE) });
  let suffix = "";

  function matchExtension() {
    const extension = qualities[quality.selectedIndex]?.extension;
    const wanted = extension ? `.${extension}` : "";
    const stale = [suffix, wanted].find((each) => each && name.value.toLowerCase().endsWith(each)) ?? "";
    name.value = name.value.slice(0, name.value.length - stale.length) + wanted;
    suffix = wanted;
  }

  function submit() {
    matchExtension();
    download(name.value, quality.value);
  }

  matchExtension();
  return form(
    submit,
    {},
    field(t("name"), name),
    field(subtitles.length ? t("quality_with_subtitles", subtitles.map(language).join(", ")) : t("quality"), quality),
    button(t("download"), { class: "primary", type: "submit" }, "active"),
  );
}
