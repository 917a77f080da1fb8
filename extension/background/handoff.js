// Takes a held download over in two steps, so that exactly one of the browser and Towline ends up with the file.

import { captureIsOn, noteLeft } from "../stored.js";
import * as browser from "./browser.js";
import { HostError } from "./connection.js";
import * as decisions from "./decisions.js";
import { reasonToLeave } from "./eligibility.js";
import { headersOf } from "./headers.js";
import * as host from "./host.js";
import { proxyFor } from "./proxy.js";
import { claimRequest } from "./requests.js";

/** @import { Held } from "./browser.js" */
/** @import { Recorded } from "./requests.js" */

const PATIENCE_MS = 10_000;

class Doubt extends Error {}

/** @param {Held} download */
export async function consider(download) {
  const deadline = AbortSignal.timeout(PATIENCE_MS);
  const request = claimRequest(download.url);
  try {
    const reason = reasonToLeave(download, request, await captureIsOn());
    if (reason || !request) throw new Doubt(reason ?? "");
    await handOver(download, request, deadline);
  } catch (error) {
    download.release();
    await noteLeft({ name: download.isPrivate ? "A private download" : download.name, reason: explain(error) });
  }
}

/**
 * Throws if the browser is to keep the download.
 * @param {Held} download
 * @param {Recorded} request
 * @param {AbortSignal} deadline
 */
async function handOver(download, request, deadline) {
  const token = crypto.randomUUID();
  await host.wake();
  try {
    const [description] = await Promise.all([describe(download, request), decisions.begin(token)]);
    await before(deadline, () => host.call("prepare", { token, ...description }));
    if (!(await browser.isStillWanted(download.key))) throw new Doubt("The browser stopped it.");
    await decisions.record(token, { op: "commit", download: download.key });
    if (!(await browser.cancel(download.key))) throw new Doubt("The browser had already finished it.");
  } catch (error) {
    const leftNothing = error instanceof HostError && error.isDefinite;
    await (leftNothing ? decisions.drop(token) : decisions.record(token, { op: "forget" }));
    throw error;
  } finally {
    decisions.conclude(token);
    host.review();
  }
  // From here on the download is Towline's, whatever fails.
  browser.eraseFromHistory(download.key).catch(console.error);
}

/**
 * @param {Held} download
 * @param {Recorded} request
 */
async function describe({ url, name, size, referrer }, { first, last, initiator, response }) {
  const original = first !== last && first.method === "GET" ? first : null;
  const [headers, originalHeaders, proxySettings] = await Promise.all([
    headersOf(last, initiator, referrer),
    original ? headersOf(original, initiator, referrer) : {},
    browser.proxySettings(),
  ]);
  return {
    url,
    headers,
    original_url: original?.url ?? null,
    original_headers: originalHeaders,
    page_url: referrer || null,
    name,
    size,
    content_type: response?.headers["content-type"] ?? null,
    proxy: proxyFor(url, proxySettings) ?? (original && proxyFor(original.url, proxySettings)),
  };
}

/**
 * @template T
 * @param {AbortSignal} deadline
 * @param {() => Promise<T>} start Not called once the deadline has passed.
 * @returns {Promise<T>}
 */
function before(deadline, start) {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(new Doubt("Towline did not answer in time."));
    if (deadline.aborted) return giveUp();
    deadline.addEventListener("abort", giveUp);
    start().then(resolve, reject);
  });
}

/** @param {unknown} error */
function explain(error) {
  if (error instanceof Doubt || error instanceof HostError) return error.message;
  console.error(error);
  return "The extension met an unexpected error.";
}
