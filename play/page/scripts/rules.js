// The rules in brief, and the keys.

import { capitalised, fill, html } from "./dom.js";
import { COMMAND_KEYS, KEYS, MAP_KEYS } from "./keyboard.js";

export const definitions = (entries, className) =>
  html(
    "dl",
    { class: className },
    Object.entries(entries).map(([term, text]) => [html("dt", {}, term), html("dd", {}, text)]),
  );

export function showRules(menu, game) {
  const dialog = document.getElementById("rules-dialog");
  fill(
    dialog,
    html(
      "header",
      {},
      html("h2", { id: "rules-title" }, `${capitalised(game)} in brief`),
      html("button", { onclick: () => dialog.close() }, "Close"),
    ),
    definitions(menu.games[game]?.rules ?? {}),
    html("h3", { class: "keys" }, "Keys"),
    definitions({ ...KEYS, ...COMMAND_KEYS, ...(game === "fortify" && MAP_KEYS) }, "keys"),
  );
  dialog.showModal();
}
