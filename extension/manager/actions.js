// What can be done to the chosen lines.

import { counted, t } from "../i18n.js";
import { field, input, select } from "../ui/controls.js";
import { ask } from "../ui/dialog.js";
import { size } from "../ui/format.js";
import { call, command } from "../ui/worker.js";

/** @import { List } from "../list.js" */
/** @import { ItemView, PackageView } from "../protocol.js" */
/** @import { Line } from "./lines.js" */
/**
 * @typedef {object} Choice
 * @property {Line[]} lines
 * @property {ItemView[]} items
 * @property {PackageView[]} packages Those whose own line is chosen.
 * @property {List} list
 *
 * @typedef {{applies: (choice: Choice) => boolean, run: (choice: Choice) => unknown}} Action
 */

const MOST_PACKAGES_OFFERED = 500;

/**
 * @param {Line[]} lines
 * @param {List} list
 * @returns {Choice}
 */
export function choiceOf(lines, list) {
  const packages = lines.filter(({ isNested }) => !isNested).map(({ owner }) => owner);
  return { lines, items: [...new Set(lines.flatMap(({ items }) => items))], packages, list };
}

/** @param {{id: string}[]} things */
export const idsOf = (things) => things.map(({ id }) => id);

/**
 * @param {"pause" | "resume" | "retry" | "skip" | "reset" | "remove"} op
 * @param {(items: ItemView[], perform: (withFiles?: boolean) => Promise<void>) => unknown} [confirm]
 * @returns {Action}
 */
function onItems(op, confirm = (_, perform) => perform()) {
  const allows = (/** @type {ItemView} */ item) => item.actions.includes(op);
  return {
    applies: ({ items }) => items.some(allows),
    run: ({ items }) =>
      confirm(items.filter(allows), async (withFiles = false) => {
        const [skipped] = (await call(op, { items: idsOf(items.filter(allows)), with_files: withFiles })).skipped;
        if (skipped) throw new Error(t("left_out", skipped.reason));
      }),
  };
}

/**
 * @param {(item: ItemView) => boolean} applies
 * @param {(item: ItemView) => unknown} run
 * @returns {Action}
 */
function onOne(applies, run) {
  return {
    applies: ({ items }) => items.length === 1 && items.every(applies),
    run: ({ items: [item] }) => item && run(item),
  };
}

/**
 * @param {"top" | "bottom"} to
 * @returns {Action}
 */
function moveTo(to) {
  return {
    applies: ({ lines }) => lines.length > 0,
    async run({ lines, packages }) {
      const nested = lines.filter(({ isNested }) => isNested).flatMap(({ items }) => items);
      if (nested.length) await call("move", { items: idsOf(nested), to });
      if (packages.length) await call("move_packages", { packages: idsOf(packages), to });
    },
  };
}

/** @param {ItemView[]} items */
function lossOf(items) {
  const bytes = items.reduce((sum, { path, bytes_done }) => sum + (path ? 0 : bytes_done), 0);
  return bytes ? t("bytes_lost", size(bytes)) : t("nothing_lost");
}

/**
 * In the order of the menu.
 * @satisfies {Record<string, Action>}
 */
export const ACTIONS = {
  open: onOne(
    ({ actions }) => actions.includes("open"),
    ({ id }) => call("open", { item: id }),
  ),
  reveal: onOne(
    ({ path, bytes_done }) => Boolean(path || bytes_done),
    ({ id }) => call("reveal", { item: id }),
  ),
  open_page: onOne(
    ({ wants_link }) => wants_link,
    ({ id }) => command("openPage", id),
  ),
  resume: onItems("resume"),
  pause: onItems("pause"),
  retry: onItems("retry"),
  skip: onItems("skip"),
  reset: onItems("reset", (items, perform) => ask(t("reset"), t("reset"), [lossOf(items)], perform)),
  relink: onOne(
    ({ path }) => !path,
    ({ id }) => {
      const url = input({ type: "url", required: true });
      ask(t("relink"), t("save"), [field(t("link"), url), t("relink_hint")], () =>
        call("relink", { item: id, url: url.value }),
      );
    },
  ),
  relocate: onOne(
    ({ actions }) => actions.includes("remove"),
    (item) => {
      const [name, folder] = [input({ value: item.name, required: true }), input({ value: item.folder })];
      const save = () => call("relocate", { item: item.id, name: name.value, folder: folder.value });
      ask(t("relocate"), t("save"), [field(t("name"), name), field(t("folder"), folder)], save);
    },
  ),
  limit: {
    applies: ({ items }) => items.some(({ path }) => !path),
    run({ items }) {
      const rate = input({
        type: "number",
        min: 0,
        required: true,
        value: Math.round((items[0]?.speed_limit ?? 0) / 1024),
      });
      const save = () => call("limit", { items: idsOf(items), speed_limit: rate.valueAsNumber * 1024 });
      ask(t("limit"), t("save"), [field(t("limit_label"), rate)], save);
    },
  },
  top: moveTo("top"),
  bottom: moveTo("bottom"),
  rehome: {
    applies: ({ items, list }) => items.length > 0 && list.packages.size > 1,
    run({ items, list }) {
      const newest = [...list.packages.values()].slice(-MOST_PACKAGES_OFFERED);
      const target = select({}, Object.fromEntries(newest.map(({ id, name }) => [id, name])));
      ask(t("rehome"), t("move"), [field(t("package"), target)], () =>
        call("move", { items: idsOf(items), package: target.value }),
      );
    },
  },
  edit_package: {
    applies: ({ packages }) => packages.length === 1,
    run: ({ packages: [owner] }) => owner && editPackage(owner),
  },
  cancel_packages: {
    applies: ({ packages, items }) => packages.length > 0 && items.some(({ path }) => !path),
    run({ packages, list }) {
      const ids = new Set(idsOf(packages));
      const loss = lossOf([...list.items.values()].filter((item) => ids.has(item.package_id)));
      ask(t("cancel_packages"), t("cancel_packages"), [t("cancel_hint"), loss], () =>
        call("cancel_packages", { packages: [...ids] }),
      );
    },
  },
  remove: onItems("remove", (items, perform) => {
    const trash = input({ id: "trash", type: "checkbox" });
    const offer = items.some(({ path }) => path) ? [field(t("trash"), trash)] : [];
    ask(counted("remove", items.length), t("remove"), [lossOf(items), ...offer], () => perform(trash.checked));
  }),
};

/** @param {PackageView} owner */
function editPackage(owner) {
  const name = input({ value: owner.name, required: true, maxlength: 255 });
  const priority = select({}, { high: t("priority_high"), normal: t("priority_normal"), low: t("priority_low") });
  const enabled = input({ type: "checkbox", checked: owner.enabled });
  priority.value = owner.priority;
  ask(
    t("edit_package"),
    t("save"),
    [field(t("name"), name), field(t("priority"), priority), field(t("enabled"), enabled)],
    () =>
      call("edit_package", {
        package: owner.id,
        name: name.value,
        priority: /** @type {PackageView["priority"]} */ (priority.value),
        enabled: enabled.checked,
      }),
  );
}
