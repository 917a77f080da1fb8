// Which downloads are not even offered to the daemon.

/** @import { Held } from "./browser.js" */
/** @import { Recorded } from "./requests.js" */

const SMALLEST_SIZE = 1 << 20;

/**
 * Why the browser keeps this download, or null if Towline may try.
 * @param {Held} download
 * @param {Recorded | undefined} request
 * @param {boolean} captureIsOn
 */
export function reasonToLeave(download, request, captureIsOn) {
  if (!captureIsOn) return "Capture is switched off.";
  if (download.isPrivate) return "It came from a private window.";
  if (download.isDangerous) return "The browser flagged it as dangerous.";
  if (download.byExtension) return "Another extension started it.";
  if (/^(blob|data):/.test(download.url)) return "The page made this file itself, so there is no link to fetch.";
  if (!request?.response) return "Towline did not see the request for it.";
  if (request.last.method !== "GET") return "It is the result of a form, which must not be sent twice.";
  if (download.size <= 0) return "The server did not say how large it is.";
  if (download.size < SMALLEST_SIZE) return "It is under 1 MiB, so there is nothing to gain.";
  if (request.response.status !== 200) return "The server did not answer with a whole file.";
  if (request.response.headers["accept-ranges"] === "none") return "The server cannot resume this file.";
  return null;
}
