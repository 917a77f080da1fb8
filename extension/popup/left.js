// The downloads that stayed with the browser, and why.

import { clearLeft, leftToBrowser } from "../stored.js";
import { create, part, setText } from "./dom.js";

part("#clear-left").addEventListener("click", clearLeft);

export async function showLeft() {
  const downloads = await leftToBrowser();
  const [latest] = downloads;
  part("#left").hidden = !latest;
  setText(part("#left-title"), `Left to the browser (${downloads.length})`);
  setText(part("#left-latest"), latest ? `${latest.name}: ${latest.reason}` : "");
  part("#left-rows").replaceChildren(
    ...downloads.map(({ name, reason }) => create("li", create("b", name), create("span", reason))),
  );
}
