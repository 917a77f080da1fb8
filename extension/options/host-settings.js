// The daemon's settings. It checks each value, and writes settings.toml.

import { t } from "../i18n.js";
import { input } from "../ui/controls.js";
import { el } from "../ui/dom.js";
import { call } from "../ui/worker.js";
import { group, setting } from "./setting.js";

/** @import { Name } from "./setting.js" */

/** @param {Record<string, unknown>} values */
export function hostGroups(values) {
  /**
   * @param {Name} name
   * @param {unknown} value
   */
  const save = (name, value) =>
    call("set_settings", { values: { [name]: value } }).catch((error) => {
      // It is shown beneath its own setting, which needs no naming.
      throw new Error(error.message.replace(`${name}: `, ""));
    });

  /** @param {Name} name */
  function plain(name) {
    const value = values[name];
    if (typeof value === "boolean") {
      const box = input({ type: "checkbox", role: "switch", checked: value });
      return setting(name, box, () => save(name, box.checked));
    }
    const box = input({
      value: Array.isArray(value) ? value.join(name.endsWith("windows") ? "; " : " ") : String(value),
    });
    return setting(name, box, () => save(name, box.value.trim() || null));
  }

  const byType = Object.entries(/** @type {Record<string, string[]>} */ (values.folders_by_type));
  const folders = el(
    "textarea",
    { rows: 3, spellcheck: "false" },
    byType.map(([folder, types]) => `${folder} = ${types.join(" ")}`).join("\n"),
  );
  /** @param {Name[]} names */
  const all = (...names) => names.map(plain);
  return [
    group("group_folders", [
      plain("download_folder"),
      setting("folders_by_type", folders, () => save("folders_by_type", readFolders(folders.value))),
      plain("watch_folder"),
    ]),
    group(
      "group_queue",
      all("parallel_downloads", "clicks_wait", "speed_limit", "run_windows", "limit_windows", "retry_limit"),
    ),
    group("group_network", [
      ...all("connections", "connections_per_host", "connect_timeout", "stall_timeout", "wait_for_network"),
      ...all("proxy", "interface", "insecure_hosts"),
    ]),
  ];
}

/** @param {string} text */
function readFolders(text) {
  const pairs = (text.match(/.*\S.*/g) ?? []).map((line) => {
    const [, folder, types] = /^\s*(.+?)\s*=([^=]+)$/.exec(line) ?? [];
    if (!folder) throw new Error(t("bad_folder_line", line));
    return [folder, types];
  });
  return pairs.length ? Object.fromEntries(pairs) : null;
}
