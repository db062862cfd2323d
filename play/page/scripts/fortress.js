// Fortress: a keep for each player. A move is one click on a monster and one on its target.

import { fill, html, signed } from "./dom.js";
import { recentClashes } from "./clashes.js";
import { figure, isFirst, withWorth } from "./hints.js";
import { focusBoard } from "./keyboard.js";
import { die, nameTag, sideOf, whoPlays } from "./pieces.js";

const SLOTS = 3;
const ROWS = { walls: "attack", monsters: "fight" };

export function fortressScene(match, animate) {
  const { view, choices } = match;
  const { position, pot } = match.frame;
  const keeps = html("div", { class: "keeps", "data-players": view.seats.length });
  const attackers = new Set(choices.map((choice) => choice.monster));
  const suggested = match.hint || attackers.size === 1 ? choices[0]?.monster : null;
  /** The player's own pick outranks a hint's, whichever came first. */
  const chosen = () => match.picked ?? suggested;
  /** For each die on show, whether a given move uses it. */
  const uses = new Map();

  function choose(face) {
    match.picked = face;
    draw();
    focusBoard(".keeps .target");
  }

  /** What a click on a die does, if anything. */
  function role(isMovers, face, isUsedBy) {
    const moves = choices.filter(isUsedBy);
    if (isMovers) {
      return {
        look: ["attacker", face === chosen() && "chosen", !chosen() && "inviting"],
        choice: moves[0],
        label: `monster ${face}`,
        onclick: () => choose(face),
      };
    }
    const choice = moves.find((move) => move.monster === chosen());
    const onclick = () => match.play(choice.action);
    return { look: "target", choice, label: choice?.text, onclick };
  }

  function slot(seat, row, index) {
    const face = position[row][seat][index];
    if (!face) return html("span", { class: "slot empty" });
    const picture = die(face, row === "monsters" && sideOf(view, seat));
    const isMovers = seat === position.to_move && row === "monsters";
    const isUsedBy = (move) =>
      isMovers
        ? move.monster === face
        : move.target_seat === seat && move.kind === ROWS[row] && move.target === face;
    const { look, choice, label, onclick } = role(isMovers, face, isUsedBy);
    const element = choice
      ? html(
          "button",
          {
            id: `die-${seat}-${row}-${index}`,
            class: ["slot", look],
            "data-pick": true,
            "data-repeats": isMovers,
            "data-best": isFirst(match, choice),
            "aria-label": withWorth(label, choice),
            onclick,
          },
          picture,
          match.hint && html("span", { class: ["chance", choice.best && "best"] }, figure(choice)),
        )
      : html("span", { class: "slot" }, picture);
    uses.set(element, isUsedBy);
    return element;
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
        !fallen && html("span", { class: "aim" }, position.to_move === null ? "Survived" : attacks),
        stake && html("span", { class: "stake" }, `stake ${stake.toLocaleString("en")}`),
        coins !== undefined &&
          html("b", { class: "coins" }, `${signed(coins)} coin${Math.abs(coins) === 1 ? "" : "s"}`),
      ),
    );
  }

  function draw() {
    uses.clear();
    fill(
      keeps,
      view.seats.map((_, seat) => keep(seat)),
    );
    preview(null);
  }

  /** It only marks the move's two dice, and never changes what a click does. */
  function preview(move) {
    for (const [element, isUsedBy] of uses) {
      element.classList.toggle("shown", move !== null && isUsedBy(move));
    }
    keeps.classList.toggle("showing-another", move !== null && move.monster !== chosen());
  }

  draw();
  return {
    element: [
      pot && position.to_move !== null && html("p", { class: "pot" }, pot),
      keeps,
      recentClashes(match, animate),
    ],
    instruction: "Pick one of your monsters, then a ringed die to attack.",
    preview,
  };
}
