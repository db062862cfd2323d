// Dice, the sides' marks and small icons.

import { html, svg } from "./dom.js";

const PIPS = {
  1: [[0, 0]],
  2: [[-1, 1], [1, -1]],
  3: [[-1, 1], [0, 0], [1, -1]],
  4: [[-1, -1], [-1, 1], [1, -1], [1, 1]],
  5: [[-1, -1], [-1, 1], [0, 0], [1, -1], [1, 1]],
  6: [[-1, -1], [-1, 0], [-1, 1], [1, -1], [1, 0], [1, 1]],
};

const ICONS = {
  first: "M4 4h2v12H4zM16 4v12l-9-6z",
  back: "M14 4v12l-9-6z",
  next: "M6 4v12l9-6z",
  last: "M14 4h2v12h-2zM4 4v12l9-6z",
};

/** A die in a side's colour, or a plain one. */
export function die(face, side = null) {
  const look = { class: ["die", side && "coloured"], "--side": side?.colour };
  return svg(
    "svg",
    { ...look, viewBox: "-50 -50 100 100", role: "img", "aria-label": face },
    svg("rect", { x: -47, y: -47, width: 94, height: 94, rx: 19 }),
    PIPS[face].map(([x, y]) => svg("circle", { cx: 24 * x, cy: 24 * y, r: 9 })),
  );
}

/** A side's own shape, to put inside an SVG. */
export function shape(side, radius, className = "shape") {
  const points = side.shape.map(([x, y]) => `${x * radius},${y * radius}`).join(" ");
  return svg("polygon", { class: className, points, "--side": side.colour });
}

export const mark = (side) =>
  svg("svg", { class: "mark", viewBox: "-15 -15 30 30", "aria-hidden": "true" }, shape(side, 10));

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }),
  );

export const sideOf = (view, seat) => view.sides[view.seats[seat].side];

export const nameTag = (view, seat) =>
  html("span", { class: "name-tag" }, mark(sideOf(view, seat)), view.seats[seat].name);

const LABELS = {
  person: "Person",
  random: "Random agent",
  easy: "Easy agent",
  medium: "Medium agent",
  hard: "Hard agent",
  expert: "Expert agent",
  perfect: "Perfect agent",
};

export const playerLabel = (name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : name);

/** The seat of the only person at the table, whom the page calls "you"; or else null. */
export function yourSeat(view) {
  const alone = view.people.filter(Boolean).length === 1;
  return alone && view.players.includes("person") ? view.people.indexOf(true) : null;
}

export const whoPlays = (view, seat) =>
  seat === yourSeat(view) ? "You" : playerLabel(view.players[seat]);
