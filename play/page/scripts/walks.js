// Showing the path of a Fortify move.

import { svg } from "./dom.js";

const MILLISECONDS_A_LINE = 110;

const length = ([[x0, y0], [x1, y1]]) => Math.hypot(x1 - x0, y1 - y0);
const stretches = (corners) => corners.slice(1).map((corner, at) => [corners[at], corner]);
const longestStretch = (corners) =>
  stretches(corners).reduce((a, b) => (length(b) > length(a) ? b : a));

/** The path, with an arrowhead on each line, or with its steps numbered. */
export function trail(drawing, path, side, numbered) {
  const uses = new Map();
  const signs = path.slice(1).map((name, step) => {
    const [[x0, y0], [x1, y1]] = longestStretch(drawing.corners([path[step], name]));
    // A walk may use a line twice, in either direction; its signs must not cover each other.
    const line = JSON.stringify([path[step], name].sort());
    const used = uses.get(line) ?? 0;
    uses.set(line, used + 1);
    const angle = Math.atan2(y1 - y0, x1 - x0);
    const x = (x0 + x1) / 2 + 20 * used * Math.sin(angle);
    const y = (y0 + y1) / 2 - 20 * used * Math.cos(angle);
    const sign = numbered
      ? [svg("circle", { r: 11 }), svg("text", {}, step + 1)]
      : svg("path", { d: "M-7-9L8 0L-7 9z", transform: `rotate(${(angle * 180) / Math.PI})` });
    return svg("g", { class: "sign", transform: `translate(${x},${y})` }, sign);
  });
  return svg(
    "g",
    { class: ["trail", numbered ? "planned" : "taken"], "--side": side.colour },
    svg("path", { class: "way", d: drawing.outline(path) }),
    signs,
  );
}

export function walk(counter, drawing, path) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const corners = drawing.corners(path);
  const gone = [0];
  for (const stretch of stretches(corners)) gone.push(gone.at(-1) + length(stretch));
  const stops = corners.map(([x, y], at) => ({
    transform: `translate(${x}px, ${y}px)`,
    offset: gone[at] / gone.at(-1),
  }));
  counter.animate(stops, { duration: MILLISECONDS_A_LINE * path.length, easing: "ease-in-out" });
}
