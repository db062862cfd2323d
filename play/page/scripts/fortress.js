// Fortress: a keep for each player. A move is one click on a monster and one on its target.

import { fill, html, percent, signed } from "./dom.js";
import { recentClashes } from "./clashes.js";
import { isFirst, withChance } from "./hints.js";
import { focusBoard } from "./keyboard.js";
import { die, nameTag, sideOf, whoPlays } from "./pieces.js";

const SLOTS = 3;
const ROWS = { walls: "attack", monsters: "fight" };

export function fortressScene(match, animate) {
  const { view, choices } = match;
  const { position, pot } = match.frame;
  const keeps = html("div", { class: "keeps", "data-players": view.seats.length });
  const attackers = new Set(choices.map((choice) => choice.monster));
  let chosen = match.hint || attackers.size === 1 ? choices[0]?.monster : null;
  let shown = null;

  function choose(face) {
    [chosen, shown] = [face, null];
    draw();
    focusBoard(".keeps .target");
  }

  /** What a click on a die does, if anything. */
  function role(seat, row, face) {
    const aimedAt = (move) =>
      move.target_seat === seat && move.kind === ROWS[row] && move.target === face;
    const isMovers = seat === position.to_move && row === "monsters";
    if (shown && !choices.length) {
      return { look: (isMovers ? shown.monster === face : aimedAt(shown)) && "shown" };
    }
    if (isMovers && attackers.has(face)) {
      return {
        look: face === chosen ? "attacker chosen" : ["attacker", !chosen && "inviting"],
        choice: choices.find((move) => move.monster === face),
        label: `monster ${face}`,
        selects: true,
        onclick: () => choose(face),
      };
    }
    const choice = choices.find((move) => move.monster === chosen && aimedAt(move));
    if (!choice) return {};
    const look = ["target", choice === shown && "shown"];
    return { look, choice, label: choice.text, onclick: () => match.play(choice.action) };
  }

  function slot(seat, row, index) {
    const face = position[row][seat][index];
    if (!face) return html("span", { class: "slot empty" });
    const picture = die(face, row === "monsters" && sideOf(view, seat));
    const { look, choice, label, selects, onclick } = role(seat, row, face);
    if (!choice) return html("span", { class: ["slot", look] }, picture);
    const chance = { class: ["chance", choice.best && "best"] };
    const spoken = withChance(label, choice);
    return html(
      "button",
      {
        class: ["slot", look],
        "data-pick": true,
        "data-repeats": selects,
        "data-best": isFirst(match, choice),
        "aria-label": spoken,
        onclick,
      },
      picture,
      match.hint && html("span", chance, percent(choice.chance)),
    );
  }

  function dice(seat, row, label) {
    const slots = Array.from({ length: SLOTS }, (_, index) => slot(seat, row, index));
    const spoken = `${view.seats[seat].name}'s ${label}`;
    const group = { class: row, role: "group", "aria-label": spoken };
    return html("div", group, html("div", { class: "slots" }, slots), html("h4", {}, label));
  }

  function keep(seat) {
    const fallen = !position.walls[seat].length;
    const coins = match.isLive ? view.result?.coins?.[seat] : undefined;
    const stake = position.stakes?.[seat];
    const attacks = ["attacks", nameTag(view, (seat + 1) % view.seats.length)];
    return html(
      "section",
      {
        class: ["keep", seat === position.to_move && "to-move", fallen && "fallen"],
        "--side": sideOf(view, seat).colour,
      },
      html("header", {}, nameTag(view, seat), html("small", {}, whoPlays(view, seat))),
      dice(seat, "walls", "wall"),
      dice(seat, "monsters", "monsters"),
      html(
        "footer",
        {},
        fallen && html("b", {}, "Destroyed"),
        !fallen && html("span", {}, position.to_move === null ? "Survived" : attacks),
        stake && html("span", {}, `stake ${stake.toLocaleString("en")}`),
        coins !== undefined &&
          html("b", {}, `${signed(coins)} coin${Math.abs(coins) === 1 ? "" : "s"}`),
      ),
    );
  }

  const draw = () =>
    fill(
      keeps,
      view.seats.map((_, seat) => keep(seat)),
    );
  draw();
  return {
    element: [
      pot && position.to_move !== null && html("p", { class: "pot" }, pot),
      keeps,
      recentClashes(match, animate),
    ],
    instruction: "Pick one of your monsters, then a ringed die to attack.",
    preview(choice) {
      if (!choice) return keeps.querySelector(".target.shown")?.classList.remove("shown");
      shown = choice;
      if (choice && choices.length) chosen = choice.monster;
      draw();
    },
  };
}
