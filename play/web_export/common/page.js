// The page: a small game against the agent. The files in table/ draw it.

import { load } from "./agent.js";
import { Match } from "./match.js";
import { capitalised, fill, html } from "./table/dom.js";
import { ignoreEchoes } from "./table/gestures.js";
import { KEYS, MAP_KEYS, leaveMove, listenToKeys, restoreFocus } from "./table/keyboard.js";
import { MoveList } from "./table/moves.js";
import { prompt } from "./table/prompt.js";
import { definitions } from "./table/rules.js";
import { drawScene, newMap, subtitle } from "./view.js";

const find = (selector) => document.querySelector(selector);
const agent = await load().catch((error) => {
  find("#status").textContent = error.message;
  throw error;
});
const { description } = agent;
const { page } = description;
const levels = find("#level");
const levelKey = `dicefort level ${location.pathname} ${description.default_level}`;
const actions = html("div", { class: "actions" });
const resume = html("button", { id: "resume", onclick: () => match.goTo(match.latest) }, "Back to the game");
const again = html("button", { id: "again", onclick: begin }, "Play again");
let match, map, moves, drawn;

/** A browser may deny storage to a page in another site's frame. The level then lasts for one visit. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function draw() {
  if (match.frame !== drawn?.frame) leaveMove();
  const scene = drawScene(match, match.cursor === drawn?.cursor + 1, map);
  drawn = { frame: match.frame, cursor: match.cursor };
  fill(find("#board"), scene.element);
  fill(find("#players"), scene.aside);
  fill(find("#status"), prompt(match, scene));
  fill(actions, match.isLive ? match.view.result && again : resume);
  moves.draw();
  document.body.dataset.turn = match.isLive ? ({ person: "you", agent: "agent" }[match.view.awaits] ?? "nobody") : "past";
  restoreFocus("[data-pick], #again");
}

function begin() {
  match?.close();
  match = new Match(agent, levels.value, draw);
  moves ??= new MoveList(match, find("#log"));
  moves.match = match;
  drawn = null;
  match.changed();
}

document.title = find("h1").textContent = page.title;
find("#variant").textContent = subtitle(description);
find(".masthead").hidden = false;
// A long title takes several lines, and the board must still fit below it.
new ResizeObserver(([{ target }]) => document.body.style.setProperty("--above", `${target.offsetHeight}px`)).observe(
  find(".masthead"),
);
find(".stage").append(actions);
map = newMap(description);
fill(
  find("#rules"),
  html("h2", {}, "How to play"),
  html("p", {}, page.tagline),
  definitions(page.rules),
  html("h3", { class: "keys" }, "Keys"),
  definitions({ ...KEYS, ...(map && MAP_KEYS) }, "keys"),
);
const stored = withStorage((storage) => storage.getItem(levelKey));
fill(levels, agent.levels.map((level) => html("option", { value: level }, capitalised(level))));
levels.value = agent.levels.includes(stored) ? stored : description.default_level;
levels.onchange = () => {
  withStorage((storage) => storage.setItem(levelKey, levels.value));
  match.level = levels.value;
  match.changed();
};
find("#new").onclick = () => {
  find("#new").blur(); // Or the next Enter would end this game too.
  begin();
};
ignoreEchoes();
listenToKeys(() => ({ match, map }), {});
begin();
