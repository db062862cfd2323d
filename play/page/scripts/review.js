// The review: chances move by move, luck and skill, and the moments worth a second look.

import { chart } from "./chart.js";
import { html, percent, signed } from "./dom.js";
import { basis } from "./hints.js";
import { mark, sideOf } from "./pieces.js";

const WAITING =
  "Going through the game. The first review may have to solve it, which can take a minute…";
const note = (text) => html("p", { class: "small" }, text);
const sideTag = (side) => html("span", { class: "name-tag" }, mark(side), side.name);

function luckAndSkill({ view, review }) {
  const parts = { luck: "Luck", skill: "Skill", opponents: "Rivals" };
  if (!review.exact) parts.unexplained = "Unclear";
  const cell = (points) =>
    html("td", { class: points >= 0.5 ? "gain" : points < -0.5 && "loss" }, signed(points));
  const row = (side, seat) => {
    const split = review.chance_split[seat];
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, sideTag(side)),
      Object.keys(parts).map((part) => cell(100 * split[part])),
    );
  };
  const headings = Object.values(parts).map((label) => html("th", { scope: "col" }, label));
  const start = review.chance_split.map((split) => percent(split.start));
  const from = new Set(start).size === 1 ? `the ${start[0]} that each began with` : "the start";
  const unclear = review.exact ? "" : " “Unclear” is the estimate changing its mind.";
  return [
    html("h3", {}, "Luck and skill"),
    html("table", { class: "split" }, html("tr", {}, html("td"), headings), view.sides.map(row)),
    note(`Points added to ${from}: by the dice, by own slips and by rivals’ slips.${unclear}`),
  ];
}

function moment(match, move) {
  const { view } = match;
  const [what, remark] = move.blunder
    ? [move.played.text, `Better: ${move.better.text}`]
    : [move.note, move.note_meaning];
  const { name } = view.seats[move.seat];
  const onclick = () => match.goTo(move.number - 1, move.blunder ? move : null);
  return html(
    "button",
    { id: `moment-${move.number}`, class: "move moment", onclick },
    html("span", { class: "number" }, move.number),
    mark(sideOf(view, move.seat)),
    html("span", { class: "told" }, `${name}: ${what}`, html("span", { class: "aside" }, remark)),
    move.blunder && html("b", { class: "loss" }, signed(-100 * move.cost)),
  );
}

/** Praise is for a person who has played a game to its end. */
function noBlunders({ view, review }) {
  if (!view.result) return "None so far.";
  const hasPlayed = review.moves.some(({ seat }) => view.players[seat] === "person");
  return hasPlayed ? "None. Well played!" : "None.";
}

export function reviewPanel(match) {
  const { view, review } = match;
  if (!review) return html("p", { class: "small waiting" }, WAITING);
  const series = [review.opening_chances, ...review.moves.map((move) => move.chances)];
  const now = Math.min(match.cursor, review.moves.length);
  const standing = (side, seat) =>
    html("span", {}, sideTag(side), html("b", {}, percent(series[now][seat])));
  const standings = [html("div", { class: "legend" }, view.sides.map(standing)), basis(review)];
  const heading = html("h3", {}, "Chance of winning");
  if (!review.moves.length) {
    return html("div", { class: "review" }, heading, standings, note("No move has been made."));
  }
  const moments = review.moves.filter((move) => move.blunder || move.note);
  return html(
    "div",
    { class: "review" },
    heading,
    chart(match, series, now),
    standings,
    luckAndSkill(match),
    html("h3", {}, "Blunders"),
    !moments.some((move) => move.blunder) && note(noBlunders(match)),
    moments.map((move) => moment(match, move)),
  );
}
