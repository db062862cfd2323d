// The set-up's choice of a Fortify board, and the user's own files.

import { capitalised, count, html, withChosenFile } from "./dom.js";
import { select } from "./fields.js";
import { MapDrawing } from "./map.js";
import { notify, report } from "./notices.js";
import { Upload } from "./upload.js";

const GOOD_FILE = "from,to\nGate,Keep\nKeep,Mill\nMill,Gate\nMill,Ford";
const FORMATS =
  "Most simply, a table with a line to a row, as here. A row may also hold a node and its " +
  "neighbours, or a whole path. Matrices and the usual graph formats are read too.";
const MOST_KEPT = 8;

export class BoardPicker {
  /** The files behind the player's boards, by name, so that each can be read another way. */
  #uploads = new Map();
  /** The one whose rows are on show. */
  #upload = null;
  #opening = null;
  #drawn = {};
  #file = html("input", {
    id: "board-file",
    type: "file",
    hidden: true,
    onchange: withChosenFile((file) => (this.#opening = this.#open(file))),
  });
  #example = html(
    "details",
    { class: "small" },
    html("summary", {}, "What a board file looks like"),
    html("p", {}, FORMATS),
    html("pre", {}, GOOD_FILE),
  );

  constructor(own, choose, redraw) {
    Object.assign(this, { own, choose, redraw });
  }

  /** A board takes the place of an earlier one of its name. */
  keep(board) {
    this.own = [...this.own.filter(({ name }) => name !== board.name), board].slice(-MOST_KEPT);
  }

  /** Waits for any upload, and fails if that is on show and gives no board. */
  async settled() {
    await this.#opening;
    while (this.#upload?.reading) await this.#upload.reading;
    if (this.#upload?.problem) {
      throw new Error(`Say how to read “${this.#upload.name}”, or choose another board.`);
    }
  }

  /** `board` is a list in a game that draws one from it. */
  fields(builtIn, board, map) {
    const upload = this.#upload;
    const unread = upload?.problem && upload;
    const own = board?.edges && this.own.find(({ name }) => name === board.name);
    const current = unread || own || board;
    const boards = [
      ...(Array.isArray(board) ? [[board, count(board.length, "board")]] : []),
      ...builtIn.map((name) => [name, capitalised(name)]),
      ...this.own.map((each) => [each, `${each.name} (yours)`]),
      ...(unread ? [[unread, `${unread.name} (not read)`]] : []),
    ];
    const browse = { id: "upload", type: "button", onclick: () => this.#file.click() };
    const pick = (chosen) => {
      const source = this.#uploads.get(chosen.name);
      this.#upload = source?.problem ? null : source;
      if (chosen === board) this.redraw();
      else this.choose(chosen);
    };
    return [
      html("label", { class: "heading", for: "board" }, "Board"),
      html(
        "div",
        { class: "row" },
        select("board", boards, current, pick),
        html("button", browse, upload?.reading ? "Reading…" : "Upload a board…"),
      ),
      this.#file,
      upload?.element,
      !unread && [
        remarks(current),
        map && this.#picture(map),
        map && current?.coordinates && this.#flipButton(current),
      ],
      this.#example,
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

  /** The bytes are kept, since the file itself may be edited or moved meanwhile. */
  async #open(file) {
    notify(null);
    const content = await file.arrayBuffer().catch((error) => report(error, `${file.name}:`));
    if (!content) return;
    const upload = new Upload(file.name, content, (board) => {
      if (this.#upload !== upload) return;
      if (board) this.#use(board);
      else this.redraw();
    });
    this.#uploads.set(file.name, (this.#upload = upload));
    this.redraw();
  }
}

const remarks = (board) => [
  board?.reading && html("p", { id: "reading", class: "small" }, `Read as ${board.reading}.`),
  board?.warnings?.map((text) => html("p", { class: "caution" }, `Warning: ${text}`)),
];
