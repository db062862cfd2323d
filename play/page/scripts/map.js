// A Fortify board as SVG, in the units of the server's map: close nodes are 100 apart.

import { fill, html, svg } from "./dom.js";
import { areShort, placeLabels } from "./labels.js";
import { Viewport } from "./viewport.js";

export const RADIUS = 23;
const MARGIN = RADIUS + 18;
const MOST_VITAL = 12;
/** The radius to which a counter may grow on a small map, in the map's units. */
const WIDEST_COUNTER = 44;
const NO_MARKS = {
  covered: new Set(),
  occupied: new Set(),
  ruined: new Set(),
  picks: new Map(),
  badges: new Map(),
};

export class MapDrawing {
  #roads = svg("path", { class: "roads" });
  #closedRoads = svg("path", { class: "closed-roads" });
  #pieces = svg("g");
  #labels = svg("g");
  #note = html("small", { class: "map-note", hidden: true });
  #marks = NO_MARKS;
  #warning;
  #lines;
  #bearings;
  /** The corners of each line, by the node that it leaves and then the one that it reaches. */
  #routes;
  /** The strip below the map, which lasts so that a redraw cuts no click on it short. */
  under = html("div", { class: "under-map" });

  constructor(map) {
    this.#warning = map.warning;
    this.#lines = map.lines;
    this.places = new Map(map.nodes.map((name, node) => [name, map.points[node]]));
    this.#bearings = new Map(map.nodes.map((name) => [name, []]));
    this.#routes = new Map(map.nodes.map((name) => [name, new Map()]));
    map.lines.forEach(([from, to], line) => {
      this.#join(from, to, map.routes[line]);
      this.#join(to, from, map.routes[line].toReversed());
    });
    const look = { class: "map", role: "group", "aria-label": "The board" };
    this.svg = svg("svg", look, this.#closedRoads, this.#roads, this.#pieces, this.#labels);
    const padding = areShort(map.nodes) ? [4, 14] : [24, 20];
    this.viewport = new Viewport(this.svg, map.size, MARGIN, padding, () => this.#label());
    this.element = this.viewport.element;
    this.element.append(this.#note);
  }

  /** A group whose origin is the node's centre. */
  at(name, attributes, ...children) {
    return svg("g", { transform: `translate(${this.places.get(name)})`, ...attributes }, children);
  }

  /** The corners of a walk through these nodes. A line goes round a node that is in its way. */
  corners(names) {
    const legs = names.slice(1).map((to, step) => this.#routes.get(names[step]).get(to).slice(1));
    return [this.places.get(names[0]), ...legs.flat()];
  }

  outline(names) {
    return `M${this.corners(names).join("L")}`;
  }

  /**
   * Draw `below` and `above` round the bare nodes. `marks` names the nodes that are `covered` by a
   * piece, `occupied` by one that leaves no room for a name, `ruined`, and `followed` to be kept
   * in view. It maps nodes to their `picks`, which are elements, and to the hint's `badges`.
   */
  show(below = [], above = [], marks = this.#marks) {
    const node = (name) =>
      this.at(name, { class: "node" }, svg("title", {}, name), svg("circle", { r: RADIUS }));
    const isRuin = (name) => marks.ruined.has(name);
    const isBare = (name) => !marks.covered.has(name) && !isRuin(name);
    const bare = [...this.places.keys()].filter(isBare);
    const outlines = (areClosed) =>
      this.#lines
        .filter((line) => line.some(isRuin) === areClosed)
        .map((line) => this.outline(line));
    this.#roads.setAttribute("d", outlines(false).join(""));
    this.#closedRoads.setAttribute("d", outlines(true).join(""));
    this.#marks = marks;
    fill(this.#pieces, below, bare.map(node), above);
    this.viewport.follow((marks.followed ?? []).map((name) => this.places.get(name)));
  }

  #join(from, to, corners) {
    const [[x0, y0], [x1, y1]] = corners;
    this.#routes.get(from).set(to, corners);
    this.#bearings.get(from).push(Math.atan2(y1 - y0, x1 - x0));
  }

  #label() {
    const { scale, bounds, inView } = this.viewport;
    const { covered, occupied, ruined, picks, badges, followed = [] } = this.#marks;
    const vital = new Set(followed.slice(0, MOST_VITAL));
    const names = new Set([...vital, ...covered, ...this.places.keys()]);
    const isRinged = (name) => picks.has(name) && !picks.get(name).matches(".place");
    const least = parseFloat(getComputedStyle(this.#note).fontSize);
    const counter = Math.max(RADIUS, Math.min(least / scale, WIDEST_COUNTER));
    const nodes = [...names].map((name) => {
      const [x, y] = this.places.get(name).map((part) => part * scale);
      const radius = RADIUS + (isRinged(name) ? 12 : covered.has(name) ? 6 : 2);
      return {
        name,
        x,
        y,
        radius: scale * Math.max(radius, occupied.has(name) ? counter : 0),
        bearings: this.#bearings.get(name),
        occupied: occupied.has(name),
        vital: vital.has(name),
        badge: badges.get(name),
      };
    });
    const box = (ranges) => {
      const [[x, w], [y, h]] = ranges.map(([low, high]) =>
        [high + low, high - low].map((part) => (part * scale) / 2),
      );
      return { x, y, w, h };
    };
    const placed = placeLabels(nodes, box(bounds), box(inView), scale);
    const radius = Math.max(RADIUS, placed.radius / scale);
    this.svg.style.setProperty("--node", `${radius}px`);
    this.svg.style.setProperty("--fort", radius / RADIUS);
    this.svg.style.setProperty("--counter", counter / RADIUS);
    this.svg.style.setProperty("--letter", `${(1.2 * least * RADIUS) / (scale * counter)}px`);
    this.svg.classList.toggle("named-inside", placed.radius > 0);
    this.#labels.setAttribute("transform", `scale(${1 / scale})`);
    const label = (spot) =>
      spot.inside
        ? text(spot, ["label", ruined.has(spot.node.name) && "on-ruin"])
        : tag(spot, "beside", picks, [text(spot, "label"), spot.misleads && leader(spot)]);
    const badge = (spot) =>
      tag(spot, ["chance", spot.node.badge.best && "best"], picks, [stem(spot), text(spot)]);
    fill(this.#labels, placed.labels.map(label), placed.badges.map(badge));
    const lacking = [
      placed.labels.length < nodes.length && "names",
      placed.badges.length < badges.size && "hints",
    ].find(Boolean);
    this.#note.textContent = this.#warning ?? (lacking ? `Zoom in for more ${lacking}` : "");
    this.#note.hidden = !this.#note.textContent;
  }
}

function text({ lines, x, y, size, leading = 0 }, look) {
  const top = y - (leading * (lines.length - 1)) / 2;
  const spans = lines.map((line, row) => svg("tspan", { x, y: top + row * leading }, line));
  return svg("text", { class: look, "font-size": size }, spans);
}

/** It points from a badge to its node, since others may be as near. */
function stem({ node, x, y }) {
  const length = Math.hypot(x - node.x, y - node.y);
  const [across, down] = [(x - node.x) / length, (y - node.y) / length];
  const tip = [node.x + 0.65 * node.radius * across, node.y + 0.65 * node.radius * down];
  const base = [-6, 6].map((side) => [x + side * down, y - side * across]);
  return svg("polygon", { points: [tip, ...base].join(" ") });
}

/** It joins a name to its node, where it could be taken for another's. */
function leader({ node, x, y, w, h }) {
  const nearest = (to, from, half) => Math.max(from - half, Math.min(to, from + half));
  const [x1, y1] = [nearest(node.x, x, w - 3), nearest(node.y, y, h - 2)];
  const share = (0.4 * node.radius) / Math.hypot(x1 - node.x, y1 - node.y);
  const [x2, y2] = [node.x + share * (x1 - node.x), node.y + share * (y1 - node.y)];
  return svg("line", { class: "leader", x1, y1, x2, y2 });
}

/** Words beside a node. Pointing at them is pointing at that node, and never at one beneath. */
function tag({ node, x, y, w, h }, look, picks, words) {
  const pick = picks.get(node.name);
  const pass = (event) => pick?.dispatchEvent(new MouseEvent(event.type));
  const listeners = { onclick: pass, onpointerenter: pass, onpointerleave: pass };
  return svg(
    "g",
    { class: ["tag", look], "data-chooses": Boolean(pick), ...listeners },
    svg("rect", { x: x - w, y: y - h, width: 2 * w, height: 2 * h, rx: 7 }),
    words,
  );
}
