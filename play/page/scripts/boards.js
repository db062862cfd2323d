// The set-up's choice of a Fortify board, and the user's own files.

import * as api from "./api.js";
import { capitalised, html, withChosenFile } from "./dom.js";
import { select } from "./fields.js";
import { MapDrawing } from "./map.js";
import { notify } from "./notices.js";

const GOOD_FILE = "from,to\nGate,Keep\nKeep,Mill\nMill,Gate\nMill,Ford";
const MOST_KEPT = 8;

export class BoardPicker {
  /** A `file` that was refused, and the `readings` of it to choose from. */
  #refused = null;
  /** The answer that is awaited. */
  #reading = null;
  #drawn = {};
  #file = html("input", {
    id: "board-file",
    type: "file",
    hidden: true,
    onchange: withChosenFile((file) => this.#upload(file)),
  });
  #example = html(
    "details",
    { class: "small" },
    html("summary", {}, "What a board file looks like"),
    html("p", {}, "A line to a row, as here; a row of neighbours for each node; or a matrix."),
    html("pre", {}, GOOD_FILE),
  );

  constructor(own, choose, redraw) {
    Object.assign(this, { own, choose, redraw });
  }

  /** A board takes the place of an earlier one of its name. */
  keep(board) {
    this.own = [...this.own.filter(({ name }) => name !== board.name), board].slice(-MOST_KEPT);
  }

  /** Waits for any upload, and says whether it gave a board. */
  async settled() {
    let answer;
    while (this.#reading) answer = await this.#reading;
    return !(answer instanceof Error);
  }

  fields(builtIn, board, map) {
    const current = board?.edges ? this.own.find(({ name }) => name === board.name) : board;
    const boards = [
      ...builtIn.map((name) => [name, capitalised(name)]),
      ...this.own.map((own) => [own, `${own.name} (yours)`]),
    ];
    const upload = { id: "upload", type: "button", onclick: () => this.#file.click() };
    const pick = (chosen) => {
      this.#reading = this.#refused = null;
      this.choose(chosen);
    };
    return [
      html("label", { class: "heading", for: "board" }, "Board"),
      html(
        "div",
        { class: "row" },
        select("board", boards, current, pick),
        html("button", upload, this.#reading ? "Reading…" : "Upload a board…"),
      ),
      this.#file,
      this.#refused ? this.#readings() : remarks(current),
      this.#example,
      map && this.#picture(map),
      map && current?.coordinates && this.#flipButton(current),
    ];
  }

  /** A file does not say whether its y points up, as on a map, or down, as on a screen. */
  #flipButton(board) {
    const onclick = () => {
      const points = Object.entries(board.coordinates).map(([name, [x, y]]) => [name, [x, -y]]);
      this.#use({ ...board, coordinates: Object.fromEntries(points) });
    };
    return html("button", { id: "flip", type: "button", onclick }, "Upside down? Flip the map");
  }

  #use(board) {
    this.keep(board);
    this.choose(board);
  }

  #picture(map) {
    if (this.#drawn.map !== map) this.#drawn = { map, drawing: new MapDrawing(map) };
    const { drawing } = this.#drawn;
    drawing.show();
    return [drawing.element, drawing.viewport.buttons];
  }

  #readings() {
    const { file, readings } = this.#refused;
    const offer = ([form, summary]) => {
      const choice = { id: `form-${form}`, type: "button", class: "run" };
      return html(
        "button",
        { ...choice, onclick: () => this.#upload(file, form) },
        `Read as ${summary}`,
      );
    };
    const question = html("p", { class: "caution" }, "What does the file hold?");
    return html("div", { id: "readings" }, question, Object.entries(readings).map(offer));
  }

  async #upload(file, form) {
    const query = new URLSearchParams({ name: file.name, ...(form && { form }) });
    const reading = api.upload(`boards?${query}`, file).catch((error) => error);
    [this.#reading, this.#refused] = [reading, null];
    notify(null);
    this.redraw();
    const answer = await reading;
    if (this.#reading !== reading) return;
    this.#reading = null;
    if (!(answer instanceof Error)) return this.#use(answer);
    const { message, cause, body: { readings = {} } = {} } = answer;
    notify(
      message.includes(`${file.name}:`) ? capitalised(message) : `${file.name}: ${message}`,
      cause,
    );
    if (Object.keys(readings).length) this.#refused = { file, readings };
    else this.#example.open = true;
    this.redraw();
  }
}

const remarks = (board) => [
  board?.reading && html("p", { id: "reading", class: "small" }, `Read as ${board.reading}.`),
  board?.warnings?.map((text) => html("p", { class: "caution" }, `Warning: ${text}`)),
];
