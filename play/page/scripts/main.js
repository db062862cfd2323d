// The address says which screen is shown: "#ID" is a game on the server, and none the set-up.

import * as api from "./api.js";
import { capitalised, fill, html, withChosenFile } from "./dom.js";
import { ignoreEchoes } from "./gestures.js";
import { listenToKeys } from "./keyboard.js";
import { Match } from "./match.js";
import { notify, report } from "./notices.js";
import { showRules } from "./rules.js";
import { Setup } from "./setup.js";
import { TableScreen } from "./table.js";

const byId = (id) => document.getElementById(id);
const menu = await api.get("menu").catch((error) => {
  report(error, "The page could not start; reload it.");
  throw error;
});
const setup = new Setup(menu, open);
let match = null;
let screen = null;
let asked = 0;

function show(view, fromStart = false) {
  match?.close();
  for (const cause of ["action", "seats", "history"]) notify(null, cause);
  match = view && new Match(view, fromStart);
  screen = view && new TableScreen(match, setUp);
  byId("variant").textContent = view ? capitalised(view.title) : "";
  byId("save").hidden = byId("new-game").hidden = !view;
  fill(byId("screen"), (screen ?? setup).element);
  if (view) match.changed();
  else setup.enter();
  scrollTo(0, 0);
}

function setUp(variant, seats) {
  setup.adopt(variant, seats);
  location.hash = "";
}

/** Whether a screen is still wanted when its answer comes: only the last one asked for is. */
function ask() {
  const number = (asked += 1);
  return () => number === asked;
}

/** Show the new game that `answer` will bring. One that has ended is shown from its start. */
async function open(answer) {
  const isWanted = ask();
  const view = await answer;
  if (!isWanted()) return;
  history.pushState(null, "", `#${view.id}`);
  show(view, view.result !== null);
}

async function followAddress() {
  const isWanted = ask();
  const id = location.hash.slice(1);
  try {
    const view = id ? await api.get(`tables/${encodeURIComponent(id)}`) : null;
    if (isWanted()) show(view);
  } catch (error) {
    if (!isWanted()) return;
    if (error.status) history.replaceState(null, "", "#");
    show(null);
    report(error);
  }
}

async function load(file) {
  notify(`Loading ${file.name}…`);
  try {
    await open(api.upload("replays", file));
  } catch (error) {
    notify(null);
    notify(`${file.name}: ${error.message}`, error.cause);
  }
}

function reconnect() {
  if (match) match.catchUp();
  else if (location.hash) followAddress();
  else setup.enter();
}

async function save() {
  const { id, game } = match.view;
  notify(null);
  try {
    const href = URL.createObjectURL(await api.download(`tables/${id}/replay`));
    html("a", { href, download: `${game}-${id}.json` }).click();
  } catch (error) {
    report(error, "The game was not saved.");
  }
}

byId("rules").addEventListener("click", () => showRules(menu, match?.view.game ?? setup.game));
byId("save").addEventListener("click", save);
byId("load").addEventListener("click", () => byId("replay-file").click());
byId("replay-file").addEventListener("change", withChosenFile(load));
addEventListener("hashchange", followAddress);
api.server.addEventListener("back", reconnect);
ignoreEchoes();
listenToKeys(() => screen);
await followAddress();
