// Generated from host/towline_host/protocol/ by scripts/protocol_types.py. Do not edit.

export const PROTOCOL_VERSION = 1;

/** @type {ReadonlySet<Status>} */
export const RUNNING = new Set(["downloading", "extracting", "resolving", "verifying"]);

/** @type {ReadonlySet<Status>} */
export const UNDER_WAY = new Set(["downloading", "extracting", "queued", "resolving", "verifying", "waiting_network", "waiting_retry"]);

/**
 * @typedef {object} AccountList
 * @property {Array<AccountView>} accounts
 * @property {Array<ProviderView>} providers
 */

/**
 * @typedef {object} AccountView
 * @property {string} id
 * @property {string} provider
 * @property {string} provider_title
 * @property {string} name
 * @property {"premium" | "free" | "unchecked" | "refused"} state
 * @property {number | null} premium_until
 * @property {string | null} problem
 * @property {number | null} hosts
 */

/**
 * @typedef {object} Act
 * @property {number} id
 * @property {"pause" | "resume" | "retry" | "skip" | "reset" | "remove"} op
 * @property {Array<string> | "all"} [items]
 * @property {Array<string>} [packages]
 * @property {boolean} [with_files]
 */

/**
 * @typedef {object} Acted
 * @property {Array<string>} ids
 * @property {number} count
 * @property {Array<Skipped>} skipped
 */

/**
 * @typedef {object} Add
 * @property {number} id
 * @property {"add"} op
 * @property {Array<NewLink>} links
 * @property {string | null} [directory]
 * @property {string | null} [folder]
 * @property {string | null} [package]
 * @property {string | null} [password]
 * @property {boolean} [extract]
 * @property {string | null} [cookie_store]
 * @property {boolean} [paused]
 * @property {boolean} [again]
 * @property {number} [connections]
 * @property {number} [speed_limit]
 */

/**
 * @typedef {object} AddAccount
 * @property {number} id
 * @property {"add_account"} op
 * @property {string} provider
 * @property {string} key
 * @property {string | null} [name]
 * @property {string | null} [api]
 */

/**
 * @typedef {object} AddPasswords
 * @property {number} id
 * @property {"add_passwords"} op
 * @property {Array<string>} passwords
 */

/**
 * @typedef {object} Added
 * @property {Array<string>} ids
 * @property {number} count
 * @property {Array<Rejected>} rejected
 * @property {number} rejected_count
 * @property {Array<DuplicateView>} duplicates
 * @property {number} duplicate_count
 * @property {Array<string>} existing
 * @property {number} need_links
 * @property {Array<string>} warnings
 */

/**
 * @typedef {object} Affected
 * @property {Array<string>} ids
 * @property {number} count
 */

/**
 * @typedef {object} BrowserEnvironment
 * @property {number} id
 * @property {"browser_environment"} op
 * @property {Record<string, string>} variables
 */

/**
 * @typedef {object} BrowserLink
 * @property {string} url
 * @property {Record<string, string>} [headers]
 * @property {string | null} [proxy]
 */

/**
 * @typedef {object} CancelPackages
 * @property {number} id
 * @property {"cancel_packages"} op
 * @property {Array<string>} packages
 */

/**
 * @typedef {object} Changes
 * @property {"changes"} event
 * @property {Array<ItemView>} items
 * @property {Array<string>} removed
 */

/**
 * @typedef {object} CheckAccounts
 * @property {number} id
 * @property {"check_accounts"} op
 * @property {string | null} [account]
 */

/**
 * @typedef {object} Clear
 * @property {number} id
 * @property {"clear"} op
 * @property {boolean} [everything]
 */

/**
 * @typedef {object} ClearHistory
 * @property {number} id
 * @property {"clear_history"} op
 */

/**
 * @typedef {object} ClearPasswords
 * @property {number} id
 * @property {"clear_passwords"} op
 */

/**
 * @typedef {object} CountPasswords
 * @property {number} id
 * @property {"count_passwords"} op
 */

/** @typedef {Record<string, never>} Done */

/**
 * @typedef {object} Drained
 * @property {"drained"} event
 * @property {RunSummary} summary
 */

/**
 * @typedef {object} DuplicateView
 * @property {number} index
 * @property {string | null} id
 * @property {Status} status
 * @property {string} path
 * @property {boolean} added
 */

/**
 * @typedef {object} EditPackage
 * @property {number} id
 * @property {"edit_package"} op
 * @property {string} package
 * @property {string | null} [name]
 * @property {"high" | "normal" | "low" | null} [priority]
 * @property {boolean | null} [enabled]
 */

/**
 * @typedef {object} Export
 * @property {number} id
 * @property {"export"} op
 * @property {Array<string>} [packages]
 * @property {number} [offset]
 */

/**
 * @typedef {object} ExportPage
 * @property {string} text
 * @property {number | null} next
 */

/**
 * @typedef {object} Failure
 * @property {"malformed" | "too_large" | "unknown_op" | "invalid" | "no_handshake" | "version_mismatch" | "not_found" | "declined" | "unavailable" | "internal"} code
 * @property {string} message
 */

/**
 * @typedef {object} Figures
 * @property {Record<string, number>} counts
 * @property {number} bytes_done
 * @property {number} bytes_total
 * @property {number} speed
 * @property {number | null} seconds_left
 * @property {number} unknown_sizes
 */

/**
 * @typedef {object} GetOverview
 * @property {number} id
 * @property {"overview"} op
 */

/**
 * @typedef {object} GetProvenance
 * @property {number} id
 * @property {"provenance"} op
 * @property {string} item
 */

/**
 * @typedef {object} GetSettings
 * @property {number} id
 * @property {"get_settings"} op
 */

/**
 * @typedef {object} GivePassword
 * @property {number} id
 * @property {"give_password"} op
 * @property {string} item
 * @property {string} password
 * @property {boolean} [remember]
 */

/**
 * @typedef {object} GiveWay
 * @property {number} id
 * @property {"give_way"} op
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
 * @typedef {object} HistoryEntry
 * @property {number} id
 * @property {string} name
 * @property {string} url
 * @property {string} package
 * @property {string} path
 * @property {number} size
 * @property {number} finished_at
 */

/**
 * @typedef {object} HistoryPage
 * @property {Array<HistoryEntry>} entries
 * @property {number | null} next
 */

/**
 * @typedef {object} Import
 * @property {number} id
 * @property {"import"} op
 * @property {string} text
 * @property {string | null} [directory]
 * @property {boolean} [paused]
 * @property {boolean} [again]
 */

/**
 * @typedef {object} InspectMedia
 * @property {number} id
 * @property {"inspect_media"} op
 * @property {BrowserLink} link
 * @property {Record<string, Record<string, string>>} [other_headers]
 */

/**
 * @typedef {object} ItemView
 * @property {string} id
 * @property {string} name
 * @property {string} url
 * @property {string} package
 * @property {string} package_id
 * @property {number} position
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
 * @property {string | null} checksum
 * @property {boolean} checking
 * @property {string | null} error
 * @property {string | null} error_kind
 * @property {string | null} last_error
 * @property {number} retries
 * @property {boolean} wants_link
 * @property {boolean} wants_password
 * @property {string | null} provider
 * @property {string | null} activity
 * @property {string | null} warning
 * @property {string | null} unpacked
 * @property {string | null} part_of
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
 * @typedef {object} LinkFacts
 * @property {number | null} [size]
 * @property {string | null} [name]
 * @property {string | null} [content_type]
 * @property {string | null} [problem]
 */

/**
 * @typedef {object} ListAccounts
 * @property {number} id
 * @property {"list_accounts"} op
 */

/**
 * @typedef {object} ListPage
 * @property {Array<NewLink>} links
 * @property {Array<string>} problems
 * @property {number | null} next
 */

/**
 * @typedef {object} Measure
 * @property {number} id
 * @property {"measure"} op
 * @property {BrowserLink} link
 */

/**
 * @typedef {object} MediaOffer
 * @property {Array<MediaQuality>} [qualities]
 * @property {number | null} [duration]
 * @property {string | null} [title]
 * @property {Array<string>} [subtitles]
 * @property {Array<string>} [addresses]
 * @property {string | null} [problem]
 */

/**
 * @typedef {object} MediaQuality
 * @property {string} id
 * @property {string} label
 * @property {number | null} [height]
 * @property {boolean} [audio_only]
 * @property {number | null} [size]
 * @property {string} extension
 */

/** @typedef {"running" | "paused" | "stopped"} Mode */

/**
 * @typedef {object} Move
 * @property {number} id
 * @property {"move"} op
 * @property {Array<string>} items
 * @property {"top" | "bottom"} [to]
 * @property {string | null} [before]
 * @property {string | null} [package]
 */

/**
 * @typedef {object} MoveAccount
 * @property {number} id
 * @property {"move_account"} op
 * @property {string} account
 * @property {"top" | "bottom"} [to]
 * @property {string | null} [before]
 */

/**
 * @typedef {object} MovePackages
 * @property {number} id
 * @property {"move_packages"} op
 * @property {Array<string>} packages
 * @property {"top" | "bottom"} [to]
 * @property {string | null} [before]
 */

/**
 * @typedef {object} NewLink
 * @property {string} url
 * @property {Record<string, string>} [headers]
 * @property {string | null} [proxy]
 * @property {string | null} [name]
 * @property {string | null} [folder]
 * @property {string | null} [checksum]
 * @property {string | null} [page_url]
 * @property {Array<string>} [mirrors]
 * @property {number | null} [size]
 * @property {string | null} [pieces]
 * @property {string | null} [media]
 * @property {Record<string, Record<string, string>>} [other_headers]
 */

/**
 * @typedef {object} Overview
 * @property {Mode} mode
 * @property {boolean} in_window
 * @property {boolean} offline
 * @property {number} speed_limit
 * @property {Figures} figures
 * @property {RunSummary | null} this_run
 * @property {RunSummary | null} last_run
 * @property {number} files_ever
 * @property {number} bytes_ever
 * @property {Array<string>} notices
 */

/**
 * @typedef {object} OverviewChanged
 * @property {"overview"} event
 * @property {Overview} overview
 */

/**
 * @typedef {object} PackageChanges
 * @property {"packages"} event
 * @property {Array<PackageView>} packages
 * @property {Array<string>} removed
 */

/**
 * @typedef {object} PackageView
 * @property {string} id
 * @property {string} name
 * @property {string} folder
 * @property {Priority} priority
 * @property {boolean} enabled
 * @property {number} position
 * @property {Figures} figures
 */

/**
 * @typedef {object} PasswordCount
 * @property {number} count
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
 * @property {string | null} [cookie_store]
 * @property {string | null} [renews]
 * @property {string} name
 * @property {boolean} [name_is_guess]
 * @property {number | null} size
 * @property {string | null} [content_type]
 * @property {string | null} [proxy]
 */

/** @typedef {"high" | "normal" | "low"} Priority */

/**
 * @typedef {object} Provenance
 * @property {string} page_url
 * @property {Array<string>} addresses
 * @property {string | null} cookie_store
 */

/**
 * @typedef {object} ProviderView
 * @property {string} id
 * @property {string} title
 * @property {string} key_page
 */

/**
 * @typedef {object} ReadList
 * @property {number} id
 * @property {"read_list"} op
 * @property {string} [text]
 * @property {string} [file_name]
 * @property {number} [offset]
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
 * @typedef {object} Relocate
 * @property {number} id
 * @property {"relocate"} op
 * @property {string} item
 * @property {string | null} [name]
 * @property {string | null} [folder]
 */

/**
 * @typedef {object} RemoveAccount
 * @property {number} id
 * @property {"remove_account"} op
 * @property {string} account
 */

/**
 * @typedef {object} Response
 * @property {number | null} id
 * @property {unknown} [result]
 * @property {Failure | null} [error]
 */

/**
 * @typedef {object} RunSummary
 * @property {number} files
 * @property {number} bytes
 * @property {number} seconds
 * @property {number} failures
 */

/**
 * @typedef {object} SearchHistory
 * @property {number} id
 * @property {"history"} op
 * @property {string} [text]
 * @property {number} [limit]
 * @property {number | null} [before]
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
 * @typedef {object} SetChecksum
 * @property {number} id
 * @property {"set_checksum"} op
 * @property {string} item
 * @property {string} checksum
 */

/**
 * @typedef {object} SetMode
 * @property {number} id
 * @property {"set_mode"} op
 * @property {"running" | "paused" | "stopped"} mode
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
 * @property {string | null} problem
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
 * @property {string} reason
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
 * @property {boolean} [items]
 * @property {boolean} [overview]
 * @property {string | null} [since]
 */

/**
 * @typedef {object} TryCookies
 * @property {number} id
 * @property {"try_cookies"} op
 * @property {string} item
 * @property {Record<string, string>} cookies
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
 * @property {{request: Act, result: Acted}} skip
 * @property {{request: Act, result: Acted}} reset
 * @property {{request: Act, result: Acted}} remove
 * @property {{request: Move, result: Affected}} move
 * @property {{request: Clear, result: Affected}} clear
 * @property {{request: EditPackage, result: PackageView}} edit_package
 * @property {{request: MovePackages, result: Done}} move_packages
 * @property {{request: CancelPackages, result: Affected}} cancel_packages
 * @property {{request: SetMode, result: Overview}} set_mode
 * @property {{request: GetOverview, result: Overview}} overview
 * @property {{request: SearchHistory, result: HistoryPage}} history
 * @property {{request: ClearHistory, result: Done}} clear_history
 * @property {{request: Export, result: ExportPage}} export
 * @property {{request: Import, result: Added}} import
 * @property {{request: Limit, result: Affected}} limit
 * @property {{request: Relink, result: Affected}} relink
 * @property {{request: Relocate, result: Affected}} relocate
 * @property {{request: SetChecksum, result: Affected}} set_checksum
 * @property {{request: GetProvenance, result: Provenance}} provenance
 * @property {{request: TryCookies, result: Affected}} try_cookies
 * @property {{request: Measure, result: LinkFacts}} measure
 * @property {{request: ReadList, result: ListPage}} read_list
 * @property {{request: BrowserEnvironment, result: Done}} browser_environment
 * @property {{request: Show, result: Done}} open
 * @property {{request: Show, result: Done}} reveal
 * @property {{request: Prepare, result: Affected}} prepare
 * @property {{request: Settle, result: Affected}} commit
 * @property {{request: Settle, result: Done}} forget
 * @property {{request: GetSettings, result: SettingsView}} get_settings
 * @property {{request: SetSettings, result: SettingsView}} set_settings
 * @property {{request: GiveWay, result: Done}} give_way
 * @property {{request: Stop, result: Done}} stop
 * @property {{request: ListAccounts, result: AccountList}} list_accounts
 * @property {{request: AddAccount, result: AccountList}} add_account
 * @property {{request: CheckAccounts, result: AccountList}} check_accounts
 * @property {{request: MoveAccount, result: AccountList}} move_account
 * @property {{request: RemoveAccount, result: AccountList}} remove_account
 * @property {{request: GivePassword, result: Affected}} give_password
 * @property {{request: AddPasswords, result: PasswordCount}} add_passwords
 * @property {{request: CountPasswords, result: PasswordCount}} count_passwords
 * @property {{request: ClearPasswords, result: PasswordCount}} clear_passwords
 * @property {{request: InspectMedia, result: MediaOffer}} inspect_media
 */

/** @typedef {Snapshot | Changes | PackageChanges | OverviewChanged | Drained | Goodbye} HostEvent */
