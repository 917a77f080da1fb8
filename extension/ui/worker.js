// A page's line to the background.

import { el, setText } from "./dom.js";

/** @import { Fields } from "../background/connection.js" */
/** @import { Commands, News, View } from "../background/pages.js" */
/** @import { Operations } from "../protocol.js" */

const RECONNECT_MS = 250;

/** Where each page shows what went wrong. */
export const problem = el("p", { id: "problem", role: "alert", hidden: true });

/** For what goes wrong with one part of a page. */
export function problemLine() {
  return el("p", { class: "problem", role: "alert", hidden: true });
}

/**
 * Calls the listener with the background's news. Returns a function that sends a message the other way.
 * @template {"popup" | "list" | "state"} Name
 * @param {Name} name
 * @param {(message: Name extends "popup" ? View : News) => void} listener
 */
export function follow(name, listener) {
  /** @type {chrome.runtime.Port | undefined} */
  let port;
  function connect() {
    port = chrome.runtime.connect({ name });
    port.onMessage.addListener(listener);
    port.onDisconnect.addListener(() => {
      // The browser ends an idle background even under an open page.
      void chrome.runtime.lastError;
      port = undefined;
      setTimeout(connect, RECONNECT_MS);
    });
  }
  void attempt(() => command("start"));
  connect();
  return (/** @type {unknown} */ message) => port?.postMessage(message);
}

/**
 * @template {keyof Commands} Name
 * @param {Name} name
 * @param {Parameters<Commands[Name]>} values
 * @returns {Promise<Awaited<ReturnType<Commands[Name]>>>}
 */
export async function command(name, ...values) {
  // On the way, undefined would turn into null.
  const answer = await chrome.runtime.sendMessage({
    command: name,
    values: values.filter((value) => value !== undefined),
  });
  if ("problem" in answer) throw new Error(answer.problem);
  return answer.result;
}

/**
 * A request to the daemon.
 * @template {keyof Operations} Op
 * @param {Op} op
 * @param {Fields<Op>} fields
 * @returns {Promise<Operations[Op]["result"]>}
 */
export function call(op, fields) {
  return command("call", op, fields);
}

/**
 * Shows what went wrong, if anything did.
 * @template T
 * @param {() => T} action
 * @param {HTMLElement} place
 * @returns {Promise<Awaited<T> | undefined>}
 */
export async function attempt(action, place = problem) {
  showProblem("", place);
  try {
    return await action();
  } catch (error) {
    showProblem(error instanceof Error ? error.message : String(error), place);
    return undefined;
  }
}

/**
 * @param {string} text
 * @param {HTMLElement} place
 */
export function showProblem(text, place = problem) {
  place.hidden = !text;
  setText(place, text.charAt(0).toUpperCase() + text.slice(1));
}
