// Asks for the password of an archive that no known one opens.

import { t } from "../i18n.js";
import { field, input } from "./controls.js";
import { el, form } from "./dom.js";
import { attempt, call } from "./worker.js";

/** @param {() => string} item The id of the download that wants it. */
export function unlockingForm(item) {
  const password = input({
    type: "password",
    required: true,
    autocomplete: "new-password",
    "aria-label": t("password"),
    placeholder: t("password"),
  });
  const remember = input({ type: "checkbox" });

  function submit() {
    const given = { item: item(), password: password.value, remember: remember.checked };
    password.value = "";
    void attempt(() => call("give_password", given));
  }

  return form(
    submit,
    "unlocking",
    password,
    field(t("remember_password"), remember),
    el("button", "primary", t("unpack")),
  );
}
