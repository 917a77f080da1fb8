// Building and finding elements. Strings only ever become text.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens to the event of that name. False leaves one out.
 * @param {(string | Node)[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes Or only its classes.
 * @param {...(string | Node)} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(
    document.createElement(tag),
    typeof attributes === "string" ? { class: attributes } : attributes,
    children,
  );
}

/**
 * A form that calls `onSubmit`, and never navigates.
 * @param {() => unknown} onSubmit
 * @param {Attributes | string} attributes
 * @param {...Node} children
 */
export function form(onSubmit, attributes, ...children) {
  const element = el("form", attributes, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Node} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Leaves unchanged text alone, so that a selection survives and a screen reader does not repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Where a file's name does not fit, it is cut in the middle, since the end tells one volume from the next.
 * @param {Element} element
 * @param {string} name
 */
export function setFileName(element, name) {
  if (element.textContent === name) return;
  const cut = name.search(/(?<=.{12}[ ._-]).{1,14}$/);
  const parts = cut < 0 ? [name] : [name.slice(0, cut), name.slice(cut)];
  element.classList.add("file-name");
  element.replaceChildren(...parts.map((part) => el("span", {}, part)));
}

/**
 * @template {string} Name
 * @param {Record<Name, Element>} elements
 * @param {Partial<Record<Name, string>>} texts
 */
export function setTexts(elements, texts) {
  for (const name in texts) setText(elements[name], texts[name] ?? "");
}

/**
 * Returns a function that draws before the next frame, once however often it is called. A hidden tab has no frames.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
}

/**
 * A span of each class, by that name.
 * @template {string} Name
 * @param {...Name} names
 */
export function spans(...names) {
  return /** @type {Record<Name, HTMLSpanElement>} */ (
    Object.fromEntries(names.map((name) => [name, el("span", name)]))
  );
}
