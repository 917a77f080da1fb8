// Generated from host/towline_host/protocol.py by scripts/protocol_types.py. Do not edit.

export const PROTOCOL_VERSION = 1;

/** @type {ReadonlySet<Status>} */
export const RUNNING = new Set(["downloading", "extracting", "resolving", "verifying"]);

/** @type {ReadonlySet<Status>} */
export const UNDER_WAY = new Set(["downloading", "extracting", "queued", "resolving", "verifying", "waiting_network", "waiting_retry"]);

/**
 * @typedef {object} Act
 * @property {number} id
 * @property {"pause" | "resume" | "retry" | "remove"} op
 * @property {Array<string> | "all"} items
 */

/**
 * @typedef {object} Acted
 * @property {Array<string>} ids
 * @property {Array<Skipped>} skipped
 */

/**
 * @typedef {object} Add
 * @property {number} id
 * @property {"add"} op
 * @property {Array<NewLink>} links
 * @property {string | null} [directory]
 * @property {string | null} [package]
 * @property {boolean} [paused]
 * @property {number} [connections]
 * @property {number} [speed_limit]
 */

/**
 * @typedef {object} Added
 * @property {Array<string>} ids
 * @property {Array<Rejected>} rejected
 */

/**
 * @typedef {object} Affected
 * @property {Array<string>} ids
 */

/**
 * @typedef {object} Changes
 * @property {"changes"} event
 * @property {Array<ItemView>} items
 * @property {Array<string>} removed
 */

/** @typedef {Record<string, never>} Done */

/**
 * @typedef {object} Failure
 * @property {"malformed" | "too_large" | "unknown_op" | "invalid" | "no_handshake" | "version_mismatch" | "not_found" | "declined" | "unavailable" | "internal"} code
 * @property {string} message
 */

/**
 * @typedef {object} GetSettings
 * @property {number} id
 * @property {"get_settings"} op
 */

/**
 * @typedef {object} Goodbye
 * @property {"goodbye"} event
 */

/**
 * @typedef {object} Hello
 * @property {number} id
 * @property {"hello"} op
 * @property {number} protocol
 */

/**
 * @typedef {object} ItemView
 * @property {string} id
 * @property {string} name
 * @property {string} url
 * @property {string} package
 * @property {Status} status
 * @property {number} bytes_done
 * @property {number | null} bytes_total
 * @property {number} speed
 * @property {number | null} seconds_left
 * @property {number} connections
 * @property {number} speed_limit
 * @property {Array<SegmentView>} segments
 * @property {string} folder
 * @property {string | null} path
 * @property {string | null} verified
 * @property {string | null} error
 * @property {string | null} error_kind
 * @property {number | null} retry_at
 * @property {number} added_at
 * @property {number | null} finished_at
 * @property {Array<string>} actions
 */

/**
 * @typedef {object} Limit
 * @property {number} id
 * @property {"limit"} op
 * @property {Array<string>} items
 * @property {number} speed_limit
 */

/**
 * @typedef {object} NewLink
 * @property {string} url
 * @property {string | null} [name]
 * @property {Record<string, string>} [headers]
 * @property {string | null} [checksum]
 */

/**
 * @typedef {object} Prepare
 * @property {number} id
 * @property {"prepare"} op
 * @property {string} token
 * @property {string} url
 * @property {Record<string, string>} headers
 * @property {string | null} [original_url]
 * @property {Record<string, string>} [original_headers]
 * @property {string | null} [page_url]
 * @property {string} name
 * @property {number} size
 * @property {string | null} [content_type]
 * @property {string | null} [proxy]
 */

/**
 * @typedef {object} Rejected
 * @property {number} index
 * @property {string} message
 */

/**
 * @typedef {object} Relink
 * @property {number} id
 * @property {"relink"} op
 * @property {string} item
 * @property {string} url
 * @property {Record<string, string>} [headers]
 */

/**
 * @typedef {object} Response
 * @property {number | null} id
 * @property {unknown} [result]
 * @property {Failure | null} [error]
 */

/**
 * @typedef {object} SegmentView
 * @property {number} start
 * @property {number} position
 * @property {number} end
 * @property {boolean} active
 * @property {boolean} split
 */

/**
 * @typedef {object} SetSettings
 * @property {number} id
 * @property {"set_settings"} op
 * @property {Record<string, unknown>} values
 */

/**
 * @typedef {object} SettingsView
 * @property {Record<string, unknown>} values
 */

/**
 * @typedef {object} Settle
 * @property {number} id
 * @property {"commit" | "forget"} op
 * @property {string} token
 */

/**
 * @typedef {object} Show
 * @property {number} id
 * @property {"open" | "reveal"} op
 * @property {string} item
 */

/**
 * @typedef {object} Skipped
 * @property {string} id
 * @property {Status} status
 */

/**
 * @typedef {object} Snapshot
 * @property {"snapshot"} event
 * @property {Array<ItemView>} items
 * @property {boolean} first
 * @property {boolean} last
 */

/** @typedef {"queued" | "resolving" | "downloading" | "verifying" | "extracting" | "paused" | "waiting_retry" | "waiting_network" | "waiting_link" | "skipped" | "completed" | "failed" | "removed" | "unavailable"} Status */

/**
 * @typedef {object} Stop
 * @property {number} id
 * @property {"stop"} op
 */

/**
 * @typedef {object} Subscribe
 * @property {number} id
 * @property {"subscribe"} op
 */

/**
 * @typedef {object} Welcome
 * @property {number} protocol
 * @property {string} version
 * @property {Array<string>} notices
 */

/**
 * @typedef {object} Operations
 * @property {{request: Hello, result: Welcome}} hello
 * @property {{request: Subscribe, result: Done}} subscribe
 * @property {{request: Add, result: Added}} add
 * @property {{request: Act, result: Acted}} pause
 * @property {{request: Act, result: Acted}} resume
 * @property {{request: Act, result: Acted}} retry
 * @property {{request: Act, result: Acted}} remove
 * @property {{request: Limit, result: Affected}} limit
 * @property {{request: Relink, result: Affected}} relink
 * @property {{request: Show, result: Done}} open
 * @property {{request: Show, result: Done}} reveal
 * @property {{request: Prepare, result: Affected}} prepare
 * @property {{request: Settle, result: Affected}} commit
 * @property {{request: Settle, result: Done}} forget
 * @property {{request: GetSettings, result: SettingsView}} get_settings
 * @property {{request: SetSettings, result: SettingsView}} set_settings
 * @property {{request: Stop, result: Done}} stop
 */

/** @typedef {Snapshot | Changes | Goodbye} HostEvent */
