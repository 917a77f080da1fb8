// One native-messaging port to the daemon: the handshake, requests and their answers, and events.

import { t } from "../i18n.js";
import { PROTOCOL_VERSION } from "../protocol.js";
import { browser } from "./browser.js";

/** @import { Failure, HostEvent, Operations, Response, Welcome } from "../protocol.js" */
/**
 * @template {keyof Operations} Op
 * @typedef {Omit<Operations[Op]["request"], "id" | "op">} Fields
 */

const HOST_NAME = "towline.bridge";

export class HostError extends Error {
  /**
   * @param {Failure["code"] | "missing" | "disconnected" | "stopped"} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  /** False where the request may have been carried out all the same. */
  get isDefinite() {
    return !["disconnected", "stopped", "internal"].includes(this.code);
  }
}

export class Connection {
  #port = chrome.runtime.connectNative(HOST_NAME);
  #lastId = 0;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: HostError) => void}>} */
  #pending = new Map();
  /** @type {HostError | null} */
  #failure = null;
  #listener;

  /**
   * @param {object} listener
   * @param {(welcome: Welcome) => void} listener.onWelcome
   * @param {(event: HostEvent) => void} listener.onEvent
   * @param {(error: HostError) => void} listener.onLost Not called after `close`.
   */
  constructor(listener) {
    this.#listener = listener;
    this.#port.onMessage.addListener((message) => this.#receive(message));
    this.#port.onDisconnect.addListener(() => {
      this.#lose(
        browser.hostIsMissing(this.#port)
          ? new HostError("missing", t("host_missing"))
          : new HostError("disconnected", t("host_lost")),
      );
    });
    // The daemon reads requests in order, so others need not wait for this answer.
    this.call("hello", { protocol: PROTOCOL_VERSION }).then(listener.onWelcome, (error) => this.#lose(error));
  }

  /**
   * @template {keyof Operations} Op
   * @param {Op} op
   * @param {Fields<Op>} fields
   * @returns {Promise<Operations[Op]["result"]>}
   */
  call(op, fields) {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      const id = ++this.#lastId;
      this.#port.postMessage({ id, op, ...fields });
      this.#pending.set(id, { resolve, reject });
    });
  }

  close(failure = new HostError("disconnected", t("host_lost"))) {
    this.#failure = failure;
    this.#port.disconnect();
    for (const { reject } of this.#pending.values()) reject(failure);
    this.#pending.clear();
  }

  /** @param {HostError} failure */
  #lose(failure) {
    if (this.#failure) return;
    this.close(failure);
    this.#listener.onLost(failure);
  }

  /** @param {Response | HostEvent} message */
  #receive(message) {
    if ("event" in message) {
      if (message.event === "goodbye") this.#lose(new HostError("stopped", t("stopped_title")));
      else this.#listener.onEvent(message);
      return;
    }
    const error = message.error && new HostError(message.error.code, message.error.message);
    if (message.id === null) {
      if (error) this.#lose(error);
      return;
    }
    const request = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if (error) request?.reject(error);
    else request?.resolve(message.result);
  }
}
