// The address says which screen is shown: "#ID" is a game on the server, and none the set-up.

import * as api from "./api.js";
import { capitalised, fill, notify, withChosenFile } from "./dom.js";
import { listenToKeys } from "./keyboard.js";
import { Match } from "./match.js";
import { showRules } from "./rules.js";
import { Setup } from "./setup.js";
import { TableScreen } from "./table.js";

const byId = (id) => document.getElementById(id);
const menu = await api.get("menu");
const setup = new Setup(menu, open);
let match = null;

function show(view, fromStart = false) {
  match?.close();
  match = view && new Match(view, fromStart);
  byId("variant").textContent = view ? capitalised(view.title) : "";
  byId("save").hidden = byId("new-game").hidden = !view;
  if (view) {
    byId("save").href = `api/tables/${view.id}/replay`;
    fill(byId("screen"), new TableScreen(match).element);
    match.changed();
  } else {
    fill(byId("screen"), setup.element);
    setup.refresh();
  }
  scrollTo(0, 0);
}

function open(view, fromStart) {
  history.pushState(null, "", `#${view.id}`);
  show(view, fromStart);
}

async function followAddress() {
  const id = location.hash.slice(1);
  notify(null);
  try {
    show(id ? await api.get(`tables/${encodeURIComponent(id)}`) : null);
  } catch (error) {
    show(null);
    notify(capitalised(error.message));
  }
}

async function loadReplay(file) {
  const view = await api.upload("replays", file);
  open(view, view.result !== null);
}

byId("rules").addEventListener("click", () => showRules(menu, match?.view.game ?? setup.game));
byId("load").addEventListener("click", () => byId("replay-file").click());
byId("replay-file").addEventListener("change", withChosenFile(loadReplay));
addEventListener("hashchange", followAddress);
listenToKeys(() => match);
await followAddress();
