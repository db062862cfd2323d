// The example page's picture of Fortify: a counter is a disc, and a fort a square.

const MARGIN = 80;

export const prompt = ({ roll }) => (roll ? `You rolled ${roll}. Your move.` : "Place your counter.");
export const label = ({ text }, { roll }) => (roll ? text : text.replace("go to", "place on"));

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
  nodes.forEach((name, node) => {
    const [[cx, cy], seat] = [points[node], position.counters.indexOf(name)];
    shape(svg, "circle", { cx, cy, r: seat < 0 ? 12 : 23, fill: seat < 0 ? "#fff" : colourOf(seat), stroke: "#555" });
    if (seat >= 0) {
      const style = "stroke: none; font: bold 20px sans-serif";
      shape(svg, "text", { x: cx, y: cy + 7, fill: "#fff", style }, seat ? seat : nameOf(seat));
    }
    if (moves.some(({ action }) => action === node)) {
      const ring = { fill: "transparent", stroke: colourOf(0), "stroke-width": 4, "stroke-dasharray": "8 5" };
      shape(svg, "circle", { cx, cy, r: 31, ...ring, "data-action": node });
    }
    shape(svg, "text", { x: cx, y: cy + (seat < 0 ? 33 : 43), "font-size": 21 }, name);
  });
}
