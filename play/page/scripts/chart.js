// Each side's chance of winning, move by move. A click goes to that move.

import { svg } from "./dom.js";
import { shape } from "./pieces.js";

const [WIDTH, HEIGHT] = [340, 140];
const [LEFT, RIGHT, TOP, BOTTOM] = [36, 10, 10, 22];

export function chart(match, series, now) {
  const { view, review } = match;
  const last = Math.max(series.length - 1, 1);
  const span = WIDTH - LEFT - RIGHT;
  const x = (move) => LEFT + (span * move) / last;
  const y = (chance) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - chance);
  const at = (move, seat) => `${x(move)},${y(series[move][seat])}`;

  function seek(event) {
    const box = event.currentTarget.getBoundingClientRect();
    const across = ((event.clientX - box.left) / box.width) * WIDTH;
    match.goTo(Math.round(((across - LEFT) / span) * last));
  }

  // Seat `i` is on side `i`, for as many seats as there are sides.
  const points = (seat) => series.map((_, move) => at(move, seat)).join(" ");
  const line = (side, seat) => svg("polyline", { points: points(seat), "--side": side.colour });
  const dot = (side, seat) =>
    svg("g", { transform: `translate(${at(now, seat)})` }, shape(side, 4));
  const blunder = ({ number, seat }) =>
    svg("circle", { class: "blunder", r: 4.5, transform: `translate(${at(number, seat)})` });

  return svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "Chance of winning, move by move",
      onclick: seek,
    },
    [0, 0.5, 1].map((chance) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(chance)}h${span}` }),
      svg("text", { x: LEFT - 6, y: y(chance) + 3.5, "text-anchor": "end" }, `${100 * chance}%`),
    ]),
    svg("text", { x: LEFT, y: HEIGHT - 4 }, "opening"),
    svg("text", { x: x(last), y: HEIGHT - 4, "text-anchor": "end" }, `move ${last}`),
    svg("path", { class: "cursor", d: `M${x(now)} ${y(0)}V${y(1)}` }),
    view.sides.map(line),
    review.moves.filter((move) => move.blunder).map(blunder),
    view.sides.map(dot),
  );
}
