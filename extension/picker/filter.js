// What the picker's filter box means.

/** @import { Candidate } from "./candidates.js" */

/**
 * `/.../` is a regular expression, a word with * or ? is a wildcard for the whole name, and other words must all
 * occur in the link or its text. It throws a SyntaxError for a bad expression.
 * @param {string} text
 * @returns {(candidate: Candidate) => boolean}
 */
export function filterFor(text) {
  const [, expression] = /^\/(.+)\/i?$/.exec(text.trim()) ?? [];
  if (expression) {
    const pattern = new RegExp(expression, "i");
    return ({ link, name, description }) => pattern.test(link.url) || pattern.test(name) || pattern.test(description);
  }
  const words = text.toLowerCase().match(/\S+/g) ?? [];
  const isWildcard = (/** @type {string} */ word) => /[*?]/.test(word) && !word.includes("=");
  const [wildcards, plain] = [words.filter(isWildcard).map(asPattern), words.filter((word) => !isWildcard(word))];
  return ({ link, name, description }) =>
    (wildcards.length === 0 || wildcards.some((pattern) => pattern.test(name) || pattern.test(link.url))) &&
    plain.every((word) => `${link.url} ${name} ${description}`.toLowerCase().includes(word));
}

/** @param {string} wildcard */
function asPattern(wildcard) {
  const source = wildcard
    .replace(/[^\w*?]/g, "\\$&")
    .replace(/\*+/g, ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`, "i");
}
