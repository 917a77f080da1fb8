// The extension's own words. Sentences from the daemon are shown as they come.

/** @typedef {keyof typeof import("./_locales/en/messages.json")} Key */
/**
 * @template K
 * @typedef {K extends `${infer Stem}_other` ? Stem : never} StemOf
 */

/**
 * @param {Key} key
 * @param {...(string | number)} values For $1, $2 and so on.
 */
export function t(key, ...values) {
  return chrome.i18n.getMessage(
    key,
    values.map((value) => value.toLocaleString()),
  );
}

/**
 * @param {StemOf<Key>} stem
 * @param {number} number
 */
export function counted(stem, number) {
  const form = new Intl.PluralRules(t("language")).select(number);
  return t(/** @type {Key} */ (`${stem}_${form}`), number) || t(`${stem}_other`, number);
}
