// The example page's picture of Fortify: a counter is a disc, a fort a square, and a ruin a cross.

const MARGIN = 80;

export const prompt = ({ roll, turns_left: turns }) =>
  (roll ? `You rolled ${roll}. Your move.` : "Place your counter.") + countdown(turns);
export const label = ({ text }, { roll }) => (roll ? text : text.replace("go to", "place on"));

export const stalled = ({ ruins }) => (ruins ? "" : " To make games end, export again with --sudden-death 20.");

function countdown(turns) {
  if (turns === undefined) return "";
  return turns ? ` Sudden death in ${turns} ${turns > 1 ? "turns" : "turn"}.` : " Each move now leaves a ruin.";
}

export function draw(svg, { description, position, moves, shape, colourOf, nameOf }) {
  const { nodes, routes, warning, points, size } = description.board;
  const [width, height] = size.map((length) => length + 2 * MARGIN);
  svg.setAttribute("viewBox", `${-MARGIN} ${-MARGIN} ${width} ${height}`);
  // A large map scrolls, since its names would otherwise be too small to read.
  Object.assign(svg.style, { minWidth: `${width * 0.4}px`, maxHeight: `max(84vh, ${height * 0.4}px)` });
  const places = new Map(nodes.map((name, node) => [name, points[node]]));
  for (const corners of routes) {
    shape(svg, "polyline", { points: corners.join(" "), fill: "none", stroke: "#b5ad9c", "stroke-width": 4 });
  }
  if (warning) shape(svg, "text", { x: size[0] / 2, y: -MARGIN / 2, "font-size": 21 }, warning);
  for (const [name, side] of Object.entries(position.forts)) {
    const [x, y] = places.get(name);
    shape(svg, "rect", { x: x - 27, y: y - 27, width: 54, height: 54, rx: 6, fill: colourOf(side), opacity: 0.45 });
  }
  const bends = routes.flatMap((corners) => corners.slice(1, -1));
  nodes.forEach((name, node) => {
    const [[cx, cy], seat] = [points[node], position.counters.indexOf(name)];
    if (position.ruins?.includes(name)) {
      const d = `M${cx - 12},${cy - 12}l24,24m0-24l-24,24`;
      shape(svg, "path", { class: "ruin", d, stroke: "#444", "stroke-width": 8, "stroke-linecap": "round" });
    } else {
      shape(svg, "circle", { cx, cy, r: seat < 0 ? 12 : 23, fill: seat < 0 ? "#fff" : colourOf(seat), stroke: "#555" });
    }
    if (seat >= 0) {
      const style = "stroke: none; font: bold 20px sans-serif";
      shape(svg, "text", { x: cx, y: cy + 7, fill: "#fff", style }, seat ? seat : nameOf(seat));
    }
    if (moves.some(({ action }) => action === node)) {
      const ring = { fill: "transparent", stroke: colourOf(0), "stroke-width": 4, "stroke-dasharray": "8 5" };
      shape(svg, "circle", { cx, cy, r: 31, ...ring, "data-action": node });
    }
    // A name stands above its node if it would hide a line that arcs round below.
    const [below, above] = [1, -1].map((way) => bends.some(([x, y]) => Math.hypot(x - cx, y - cy - 44 * way) < 24));
    const y = cy + 7 + (below && !above ? -1 : 1) * (seat < 0 ? 26 : 36);
    shape(svg, "text", { x: cx, y, "font-size": 21 }, name);
  });
}
