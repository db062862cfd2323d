// A Fortify board as SVG, in the units of the server's map: close nodes are 100 apart.

import { fill, html, svg } from "./dom.js";
import { placeLabels } from "./labels.js";
import { Viewport } from "./viewport.js";

export const RADIUS = 23;
const MARGIN = RADIUS + 18;
const LONGEST_INSIDE = 3;
/** Below this many pixels a unit, a badge stops shrinking with the map. */
const LEAST_BADGE_SCALE = 0.7;
const MOST_VITAL = 12;

export class MapDrawing {
  #pieces = svg("g");
  #labels = svg("g");
  #note = html("small", { class: "map-note", hidden: true }, "Zoom in for more names");
  #marks = { covered: new Set(), ringed: new Set(), badged: [] };
  #bearings;
  /** The strip below the map, which lasts so that a redraw cuts no click on it short. */
  under = html("div", { class: "under-map" });

  constructor(map) {
    this.places = new Map(map.nodes.map((name, node) => [name, map.points[node]]));
    this.#bearings = new Map(map.nodes.map((name) => [name, []]));
    for (const [from, to] of map.lines.flatMap((line) => [line, line.toReversed()])) {
      const [[x0, y0], [x1, y1]] = [from, to].map((name) => this.places.get(name));
      this.#bearings.get(from).push(Math.atan2(y1 - y0, x1 - x0));
    }
    const d = map.lines.map((line) => this.outline(line)).join("");
    const look = { class: "map", role: "group", "aria-label": "The board" };
    this.svg = svg("svg", look, svg("path", { class: "roads", d }), this.#pieces, this.#labels);
    const padding = map.nodes.every((name) => name.length <= LONGEST_INSIDE) ? [4, 14] : [24, 20];
    this.viewport = new Viewport(this.svg, map.size, MARGIN, padding, () => this.#label());
    this.element = this.viewport.element;
    this.element.append(this.#note);
  }

  /** A group whose origin is the node's centre. */
  at(name, attributes, ...children) {
    return svg("g", { transform: `translate(${this.places.get(name)})`, ...attributes }, children);
  }

  outline(names) {
    return `M${names.map((name) => this.places.get(name)).join("L")}`;
  }

  /**
   * Draw `below` and `above` round the bare nodes. `marks` names the nodes that are `covered` by a
   * piece, `ringed` or `badged`, and those to keep in view, which are `followed`.
   */
  show(below = [], above = [], marks = this.#marks) {
    const node = (name) =>
      this.at(name, { class: "node" }, svg("title", {}, name), svg("circle", { r: RADIUS }));
    const bare = [...this.places.keys()].filter((name) => !marks.covered.has(name));
    this.#marks = marks;
    fill(this.#pieces, below, bare.map(node), above);
    this.viewport.follow((marks.followed ?? []).map((name) => this.places.get(name)));
  }

  #label() {
    const { scale, bounds, inView } = this.viewport;
    const { covered, ringed, badged, followed = [] } = this.#marks;
    const vital = new Set(followed.slice(0, MOST_VITAL));
    const inPixels = (name) => this.places.get(name).map((part) => part * scale);
    const names = new Set([...vital, ...covered, ...this.places.keys()]);
    const nodes = [...names].map((name) => {
      const [x, y] = inPixels(name);
      const radius = scale * (RADIUS + (ringed.has(name) ? 12 : covered.has(name) ? 6 : 2));
      const bearings = this.#bearings.get(name);
      return { name, x, y, radius, bearings, covered: covered.has(name), vital: vital.has(name) };
    });
    const badge = Math.max(scale, LEAST_BADGE_SCALE);
    const badges = badged.map(inPixels).map(([x, y]) => {
      return { x, y: y - RADIUS * scale - 12 * badge, w: 29 * badge, h: 12 * badge };
    });
    const box = (ranges) => {
      const [[x, w], [y, h]] = ranges.map(([low, high]) =>
        [high + low, high - low].map((part) => (part * scale) / 2),
      );
      return { x, y, w, h };
    };
    const { labels, radius } = placeLabels(nodes, badges, box(bounds), box(inView), scale);
    this.svg.style.setProperty("--node", `${Math.max(RADIUS, radius / scale)}px`);
    this.svg.style.setProperty("--badge", badge / scale);
    this.#labels.setAttribute("transform", `scale(${1 / scale})`);
    fill(this.#labels, labels.map(text));
    this.#note.hidden = labels.length === nodes.length;
  }
}

function text({ lines, x, y, size, inside, leading = 0 }) {
  const top = y - (leading * (lines.length - 1)) / 2;
  const spans = lines.map((line, row) => svg("tspan", { x, y: top + row * leading }, line));
  return svg("text", { class: ["label", !inside && "beside"], "font-size": size }, spans);
}
