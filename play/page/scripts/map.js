// A Fortify board as SVG, in the units of the server's map: close nodes are 100 apart.

import { html, svg } from "./dom.js";

export const RADIUS = 23;
const LONGEST_INSIDE = 3;
const LONGEST_BESIDE = 12;
const SPOTS = [90, 45, 135, 0, 180, -45, -135, 68, 112, 22, 158].map((d) => (d * Math.PI) / 180);
/** Pixels a unit: below this nodes are too small to tap, so the map scrolls instead. */
const LEAST_SCALE = 0.27;
const COMFORTABLE_SCALE = 0.45;
const MOST_SCALE = 1.35;

function shortened(name) {
  const letters = [...name];
  if (letters.length <= LONGEST_BESIDE) return name;
  return [...letters.slice(0, LONGEST_BESIDE - 5), "…", ...letters.slice(-4)].join("");
}

export class MapDrawing {
  /** With `upright`, a wide map is turned if it would not otherwise fit a narrow screen. */
  constructor(map, upright = false) {
    this.namesFit = map.nodes.every((name) => name.length <= LONGEST_INSIDE);
    this.margin = this.namesFit ? 56 : 76;
    const [wide, high] = map.size.map((extent) => extent + 2 * this.margin);
    const turned = upright && wide > high && wide * COMFORTABLE_SCALE > innerWidth - 40;
    [this.width, this.height] = turned ? [high, wide] : [wide, high];
    this.map = map;
    this.places = new Map(
      map.points.map(([x, y], node) => [map.nodes[node], turned ? [map.size[1] - y, x] : [x, y]]),
    );
  }

  /** A group whose origin is the node's centre. */
  at(name, attributes, ...children) {
    return svg("g", { transform: `translate(${this.places.get(name)})`, ...attributes }, children);
  }

  outline(names) {
    return `M${names.map((name) => this.places.get(name)).join("L")}`;
  }

  roads() {
    const d = this.map.lines.map((line) => this.outline(line)).join("");
    return svg("path", { class: "roads", d });
  }

  node(name) {
    return this.at(name, { class: "node" }, svg("title", {}, name), svg("circle", { r: RADIUS }));
  }

  /** A name stands in its node if it fits and no piece covers it. */
  label(name, covered) {
    if (this.namesFit && !covered) return this.at(name, { class: "label" }, svg("text", {}, name));
    const [x, y] = this.namesFit ? this.#clearSpot(name) : [0, RADIUS + 21];
    return this.at(name, { class: "label beside" }, svg("text", { x, y }, shortened(name)));
  }

  /** The spot beside a node, below it if possible, that is farthest from the node's lines. */
  #clearSpot(name) {
    const [x, y] = this.places.get(name);
    const bearings = this.map.lines
      .filter((line) => line.includes(name))
      .map((line) => this.places.get(line.find((end) => end !== name)))
      .map(([farX, farY]) => Math.atan2(farY - y, farX - x));
    const crowding = (angle) => Math.max(0.75, ...bearings.map((each) => Math.cos(each - angle)));
    const best = SPOTS.reduce((a, b) => (crowding(b) < crowding(a) - 0.01 ? b : a));
    return [Math.cos(best), Math.sin(best)].map((part) => part * (RADIUS + 21));
  }

  frame(label, ...layers) {
    const { width, height, margin } = this;
    const drawing = svg(
      "svg",
      {
        class: "map",
        viewBox: `${-margin} ${-margin} ${width} ${height}`,
        role: "group",
        "aria-label": label,
        "--least-width": `${width * LEAST_SCALE}px`,
        "--most-width": `${width * MOST_SCALE}px`,
        "--aspect": width / height,
      },
      layers,
    );
    return html("div", { class: "map-frame" }, drawing);
  }
}

/** Where a map is too large for its frame, scroll to the counter of the player to move. */
export function centreOnMover(board) {
  const [frame, counter] = [".map-frame", ".counter.to-move"].map((it) => board.querySelector(it));
  if (!counter) return;
  const [inner, outer] = [counter, frame].map((element) => element.getBoundingClientRect());
  frame.scrollLeft += inner.left + inner.width / 2 - outer.left - outer.width / 2;
}

export function emptyMap(map) {
  const drawing = new MapDrawing(map);
  return drawing.frame(
    "The board",
    drawing.roads(),
    map.nodes.map((name) => [drawing.node(name), drawing.label(name, false)]),
  );
}
