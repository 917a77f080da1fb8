// Finds the links of one frame. It runs in the page, so it must not refer to anything outside itself.

/**
 * @typedef {"link" | "image" | "media" | "text"} Kind
 * @typedef {[url: string, kind: Kind, description: string]} Found
 */

/**
 * @param {boolean} onlySelection
 * @param {number} most
 */
export function gather(onlySelection, most) {
  const IMAGE = /\.(jpe?g|png|gif|webp|avif|bmp|svg|tiff?|jxl|heic)([?#]|$)/i;
  const LAZY_SETS = ["data-srcset", "data-lazy-srcset", "srcset"];
  const LAZY_SOURCES = ["data-full", "data-original", "data-src", "data-lazy-src", "data-lazy", "src"];
  const { baseURI } = document;
  const selection = onlySelection ? getSelection() : null;
  const ranges = Array.from({ length: selection?.rangeCount ?? 0 }, (_, index) => selection?.getRangeAt(index));
  /** @type {Map<string, Found>} */
  const found = new Map();

  /**
   * @param {string | null | undefined} address
   * @param {Kind} kind
   * @param {string | null} description
   */
  function add(address, kind, description) {
    if (!address?.trim() || address.startsWith("#") || address.length > 32_768) return false;
    let url;
    try {
      url = new URL(address, baseURI).href.replace(/#.*/, "");
    } catch {
      return false;
    }
    if (!/^((https?|ftp|ftpe?s|sftp):\/\/|magnet:\?)/.test(url)) return false;
    if (!found.has(url) && found.size < most) found.set(url, [url, kind, (description ?? "").trim().slice(0, 200)]);
    return true;
  }

  /** @param {Element[]} elements An image, and the sources of its picture. */
  function largest(elements) {
    const sets = elements.map((element) => LAZY_SETS.map((name) => element.getAttribute(name)).find(Boolean));
    // A URL may hold commas, so only a space or a comma at its end closes it.
    const candidates = sets.flatMap((set) => [
      ...(set ?? "").matchAll(/([^\s,]\S*?)(?:,+(?:\s|$)|\s+([\d.]+)[wx]|\s|$)/g),
    ]);
    return candidates.sort((a, b) => Number(b[2] ?? 1) - Number(a[2] ?? 1))[0]?.[1];
  }

  /** @param {HTMLImageElement} image */
  function addImage(image) {
    const [link, picture] = [image.closest("a")?.href, image.closest("picture")];
    const sources = [
      IMAGE.test(link ?? "") ? link : null,
      largest([image, ...(picture?.querySelectorAll("source") ?? [])]),
      ...LAZY_SOURCES.map((name) => image.getAttribute(name)),
    ];
    sources.some((source) => add(source, "image", image.alt));
  }

  /** @param {string} text */
  function addFromText(text) {
    for (const [match] of text.matchAll(/\b(?:(?:https?|ftp|ftpe?s|sftp):\/\/|magnet:\?)[^\s<>"'`“”‘’«»、。，]+/g)) {
      const url = match.replace(match.includes("(") ? /[.,;:!?\]]+$/ : /[.,;:!?\])]+$/, "");
      add(url, "text", "");
    }
  }

  /**
   * Each look at a page's node is slow in Firefox, so one name decides what it is.
   * @param {any} node
   * @param {string} name
   */
  function look(node, name) {
    if (name === "#text") {
      const isProse = /:\/\/|magnet:/.test(node.data) && !node.parentElement?.closest("a, script, style, noscript");
      if (isProse && !onlySelection) addFromText(node.data);
    } else if (name === "a" || name === "area") {
      const href = node.getAttribute("href") ?? "";
      add(
        href,
        IMAGE.test(href) ? "image" : "link",
        node.textContent.trim() || (node.querySelector("img")?.alt ?? node.getAttribute("title")),
      );
    } else if (name === "img") {
      addImage(node);
    } else if (["video", "audio", "source", "track"].includes(name)) {
      add(node.getAttribute("src") ?? node.getAttribute("data-src"), "media", node.getAttribute("title"));
    }
  }

  /**
   * @param {Node} root
   * @param {boolean} isSelected All of it is.
   */
  function walk(root, isSelected) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    for (let next = walker.nextNode(); next; next = walker.nextNode()) {
      const [node, name] = [/** @type {Element} */ (next), next.nodeName.toLowerCase()];
      const counts = isSelected || ranges.some((range) => range?.intersectsNode(node));
      if (counts) look(node, name);
      if (name !== "#text" && name !== "a" && node.shadowRoot) walk(node.shadowRoot, counts);
    }
  }

  walk(document, !onlySelection);
  addFromText(selection?.toString() ?? "");
  // Firefox takes several times as long to hand over the arrays themselves.
  return { page: location.href, json: JSON.stringify([...found.values()]) };
}
