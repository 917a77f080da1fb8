// The service worker. Listeners are added at once, or the event that woke it would be lost.

import { onDownloadHeld } from "./browser.js";
import { consider } from "./handoff.js";
import * as host from "./host.js";
import { servePopups } from "./popups.js";
import { watchRequests } from "./requests.js";

watchRequests();
onDownloadHeld(consider);
servePopups();
host.supervise();
