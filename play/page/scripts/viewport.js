// Which part of a drawing is on show: moved by dragging, the wheel, pinching, buttons or keys.

import { html } from "./dom.js";

/** Pixels a unit. */
const [MOST_SCALE, MOST_WHOLE_SCALE, CLOSE_SCALE, TOO_SMALL_TO_TAP] = [1.8, 1.35, 0.6, 0.3];
const ZOOM_STEP = 1.4;
const NUDGE_PIXELS = 80;
const DRAG_PIXELS = 6;
const AXES = [0, 1];

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export class Viewport {
  scale = 0;
  #centre;
  #pixels = [0, 0];
  /** The scale that the player has chosen, if they have. */
  #chosen = null;
  #followed = [];
  #pointers = new Map();
  #dragged = false;

  /** The drawing spans `size` units. Round it go `margin` units, and then `padding` pixels. */
  constructor(drawing, size, margin, padding, onScale) {
    Object.assign(this, { drawing, size, margin, padding, onScale });
    this.#centre = size.map((extent) => extent / 2);
    this.element = html(
      "div",
      { class: "map-frame", "--high": `${size[1] + 2 * margin}px` },
      drawing,
    );
    const button = (id, label, title, onclick) =>
      html(
        "button",
        { id, type: "button", title, "aria-label": title, "data-repeats": true, onclick },
        label,
      );
    this.buttons = html(
      "div",
      { class: "zoom" },
      button("zoom-out", "−", "Zoom out", () => this.zoomOut()),
      button("zoom-in", "+", "Zoom in", () => this.zoomIn()),
      button("zoom-whole", "All", "Show the whole map", () => this.showWhole()),
    );
    new ResizeObserver(() => this.follow(this.#followed, true)).observe(this.element);
    this.#listen();
  }

  /** For each axis, the lowest and highest units that can be brought into view. */
  get bounds() {
    return AXES.map((axis) => {
      const middle = this.size[axis] / 2;
      const padding = this.padding[axis] * Math.min(this.scale / this.#whole, 2);
      const half = Math.max(middle + this.margin + padding / this.scale, this.#half(axis));
      return [middle - half, middle + half];
    });
  }

  get inView() {
    return AXES.map((axis) => [-1, 1].map((side) => this.#centre[axis] + side * this.#half(axis)));
  }

  zoomIn = () => this.#zoom(ZOOM_STEP, this.#interest);
  zoomOut = () => this.#zoom(1 / ZOOM_STEP, [0, 0]);
  showWhole = () => this.#zoom(0, [0, 0]);
  nudge = (...direction) => this.#pan(direction.map((part) => -part * NUDGE_PIXELS));

  /** Keep these points in view. A map too large to play on whole closes in on them. */
  follow(points, resized = false) {
    this.#followed = points;
    this.#pixels = [this.element.clientWidth, this.element.clientHeight];
    if (!this.#pixels.every(Boolean)) return;
    let scale = this.#chosen ?? this.#whole;
    if (this.#chosen === null && scale < TOO_SMALL_TO_TAP && points.length) {
      const spans = AXES.map((axis) => points.map((point) => point[axis]));
      scale = Math.min(
        CLOSE_SCALE,
        this.#fitting(spans.map((all) => Math.max(...all) - Math.min(...all))),
      );
      if (!resized && this.scale >= TOO_SMALL_TO_TAP) scale = Math.min(scale, this.scale);
    }
    this.scale = clamp(scale, this.#whole, MOST_SCALE);
    this.reveal(points);
    this.onScale();
  }

  /** Move no further than it takes to show the points, or else the first of them. */
  reveal(points) {
    for (const point of points.toReversed()) {
      this.#centre = AXES.map((axis) => {
        const slack = this.#half(axis) - this.margin - this.padding[axis] / this.scale;
        return clamp(this.#centre[axis], point[axis] - slack, point[axis] + slack);
      });
    }
    this.#look();
  }

  get #whole() {
    return Math.min(MOST_WHOLE_SCALE, this.#fitting(this.size));
  }

  /** Where on the frame, from its centre, zooming in should hold still. */
  get #interest() {
    const [point = this.#centre] = this.#followed;
    const offset = AXES.map((axis) => (point[axis] - this.#centre[axis]) * this.scale);
    return offset.every((part, axis) => Math.abs(part) < this.#pixels[axis] / 2) ? offset : [0, 0];
  }

  #fitting(spans) {
    const room = (axis) => Math.max(this.#pixels[axis] - 2 * this.padding[axis], 1);
    return Math.min(...AXES.map((axis) => room(axis) / (spans[axis] + 2 * this.margin)));
  }

  #half(axis) {
    return this.#pixels[axis] / 2 / this.scale;
  }

  #look() {
    const half = AXES.map((axis) => this.#half(axis));
    this.#centre = this.bounds.map(([low, high], axis) =>
      clamp(this.#centre[axis], low + half[axis], high - half[axis]),
    );
    const corner = AXES.map((axis) => this.#centre[axis] - half[axis]);
    this.drawing.setAttribute("viewBox", [...corner, ...half.map((each) => 2 * each)].join(" "));
    this.element.classList.toggle("zoomed", this.scale > this.#whole);
  }

  #zoom(factor, still) {
    const scale = (this.#chosen = clamp(this.scale * factor, this.#whole, MOST_SCALE));
    this.#centre = AXES.map(
      (axis) => this.#centre[axis] + still[axis] * (1 / this.scale - 1 / scale),
    );
    if (scale === this.#whole) this.#chosen = 0; // It stays whole when the frame changes.
    this.scale = scale;
    this.#look();
    this.onScale();
  }

  #pan(pixels) {
    this.#centre = AXES.map((axis) => this.#centre[axis] - pixels[axis] / this.scale);
    this.#look();
  }

  #offset({ clientX, clientY }) {
    const { x, y, width, height } = this.element.getBoundingClientRect();
    return [clientX - x - width / 2, clientY - y - height / 2];
  }

  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from || !event.buttons) return this.#pointers.delete(event.pointerId);
    const to = this.#offset(event);
    const between = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    if (!this.#dragged && between(from, to) < DRAG_PIXELS) return;
    this.#dragged = true;
    this.element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, to);
    const other = [...this.#pointers.values()].find((place) => place !== to);
    if (other) this.#zoom(between(to, other) / Math.max(between(from, other), 1), other);
    else this.#pan(AXES.map((axis) => to[axis] - from[axis]));
  }

  #listen() {
    const on = (type, listener) =>
      this.element.addEventListener(type, listener, { capture: true, passive: false });
    on("pointerdown", (event) => {
      if (event.isPrimary) this.#pointers.clear();
      this.#dragged = !event.isPrimary;
      this.#pointers.set(event.pointerId, this.#offset(event));
    });
    on("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel"]) {
      on(type, (event) => this.#pointers.delete(event.pointerId));
    }
    // The end of a drag is no choice of the node under it.
    on("click", (event) => this.#dragged && event.detail > 0 && event.stopPropagation());
    on("touchmove", (event) => event.touches.length > 1 && event.preventDefault());
    on("wheel", (event) => {
      if (event.deltaY >= 0 && this.scale <= this.#whole) return; // The page scrolls instead.
      event.preventDefault();
      // A touchpad's pinch comes as small turns of the wheel with Ctrl held.
      const turn = clamp(event.deltaY / (event.ctrlKey ? 30 : 120), -1, 1);
      this.#zoom(ZOOM_STEP ** -turn, this.#offset(event));
    });
  }
}
