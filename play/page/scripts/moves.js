// The move list.

import { fill, html } from "./dom.js";
import { die, mark, sideOf } from "./pieces.js";

const flag = (text) => html("span", { class: "flag" }, text);

function row(match, number, reviewed) {
  const { view, frames } = match;
  const { events } = frames[number];
  const roll = frames[number - 1]?.roll;
  const side = events[0] && sideOf(view, events[0].seat);
  // In Fortify a roll belongs to the next move, which shows it as a die.
  const told = events.filter((event) => view.game !== "fortify" || event.kind !== "roll");
  const look = (event, index) => (event.kind === "destroyed" ? "death" : index > 0 && "aside");
  return html(
    "button",
    { id: `move-${number}`, class: "move", tabindex: -1, onclick: () => match.goTo(number) },
    html("span", { class: "number" }, number || ""),
    side && (roll ? die(roll, side) : mark(side)),
    html(
      "span",
      { class: "told" },
      !told.length && "The starting position.",
      told.map((event, index) => [
        html("span", { class: look(event, index) }, event.text),
        event.path?.length > 2 && html("span", { class: "aside" }, event.path.join(" › ")),
      ]),
      reviewed?.blunder && flag(`Blunder. Better: ${reviewed.better.text}`),
      reviewed?.note && flag(`“${reviewed.note}”`),
    ),
  );
}

/** The rows last, and the list follows the game only while the move on show is in sight. */
export class MoveList {
  #rows = new WeakMap();
  #follows = true;
  #jumps = 0;
  #current = null;

  constructor(match, panel) {
    Object.assign(this, { match, panel });
    panel.addEventListener("scroll", () => {
      if (this.#current?.isConnected) this.#follows = Math.abs(this.#inSight - panel.scrollTop) < 2;
    });
    new ResizeObserver(() => this.#reveal()).observe(panel);
  }

  draw() {
    const { match, panel } = this;
    const rows = match.frames.map((frame, number) => {
      const reviewed = match.review?.moves[number - 1];
      const flags = `${reviewed?.blunder || ""}${reviewed?.note ?? ""}`;
      if (this.#rows.get(frame)?.flags !== flags) {
        this.#rows.set(frame, { flags, element: row(match, number, reviewed) });
      }
      return this.#rows.get(frame).element;
    });
    this.#follows ||= match.jumps !== this.#jumps || !this.#current?.isConnected;
    this.#jumps = match.jumps;
    this.#current?.removeAttribute("aria-current");
    this.#current?.setAttribute("tabindex", -1);
    this.#current = rows[match.cursor];
    this.#current.setAttribute("aria-current", "step");
    this.#current.setAttribute("tabindex", 0);
    fill(panel, rows);
    this.#reveal();
  }

  /** The nearest scroll position that shows the whole of the current row. */
  get #inSight() {
    const { offsetTop, offsetHeight } = this.#current;
    const { scrollTop, clientHeight } = this.panel;
    return Math.min(Math.max(scrollTop, offsetTop + offsetHeight - clientHeight), offsetTop);
  }

  /** Scrolls the list alone; `scrollIntoView` would drag a phone's page away from the board. */
  #reveal() {
    if (this.#follows && this.#current?.isConnected) this.panel.scrollTop = this.#inSight;
  }
}
