// A board file of the player's: its first rows, and the choices that say how to read it.

import * as api from "./api.js";
import { capitalised, fill, html } from "./dom.js";
import { radios, select } from "./fields.js";

/** What a row holds in each form, and what to tick. */
const FORMS = {
  lines: "Each row is one line. Tick the columns of its two ends.",
  neighbours: "Each row is a node and its neighbours. Tick their columns.",
  paths: "Each row is a path, such as a metro line. Tick the columns of its stops.",
  matrix: "The nodes' names run along the top and down the left.",
};
const UNCHOSEN = "Say what the rows hold, and tick the columns that name nodes.";
const ENCODINGS = [
  [null, "Choose one…"],
  ["cp1252", "Western European (Windows-1252)"],
  ["cp1250", "Central European (Windows-1250)"],
  ["cp1251", "Cyrillic (Windows-1251)"],
  ["cp1253", "Greek (Windows-1253)"],
  ["cp1254", "Turkish (Windows-1254)"],
  ["cp1255", "Hebrew (Windows-1255)"],
  ["cp1256", "Arabic (Windows-1256)"],
  ["cp1257", "Baltic (Windows-1257)"],
  ["cp1258", "Vietnamese (Windows-1258)"],
  ["cp874", "Thai (Windows-874)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["gb18030", "Simplified Chinese (GB18030)"],
  ["cp950", "Traditional Chinese (Big5)"],
  ["cp949", "Korean (Windows-949)"],
  ["mac_roman", "Western European (Mac)"],
  ["cp850", "Western European (DOS)"],
  ["iso8859_2", "Central European (ISO 8859-2)"],
  ["koi8_r", "Russian (KOI8-R)"],
];
const LIST = new Intl.ListFormat("en-GB");
const ascending = (numbers) => numbers.toSorted((a, b) => a - b);

export class Upload {
  /** Why the present choices give no board, if they do not. */
  problem = null;
  /** The answers that are awaited. */
  reading = null;
  // The parts last, or an answer would swallow a click and lose the rows' scroll position.
  element = html("div", { class: "upload" });
  #encodings = html(
    "label",
    { class: "choice" },
    "Encoding",
    select("encoding", ENCODINGS, null, (encoding) => this.#read({ encoding })),
  );
  #forms = radios(
    "form",
    "The rows hold",
    Object.keys(FORMS).map((form) => [form, capitalised(form)]),
    null,
    (form) => this.#chooseForm(form),
  );
  #guide = html("p", { class: "small guide" });
  #rows = html("div", { class: "rows", tabindex: 0, role: "group", "aria-label": "First rows" });
  #content;
  #preview = null;
  #needsEncoding = false;
  /** What the player has chosen; the reader settles the rest if it can. */
  #chosen = {};
  /** The form and columns on show: as chosen, or else as read. */
  #shown = {};

  /** `onChange` is given the board that the file makes, each time that it makes one. */
  constructor(name, content, onChange) {
    Object.assign(this, { name, onChange });
    this.#content = content;
    this.#read({});
  }

  #chooseForm(form) {
    const { columns } = this.#chosen;
    const suits = form === "lines" ? columns?.length <= 2 : form !== "matrix";
    this.#read({ form, columns: suits && columns?.length ? ascending(columns) : null });
  }

  /** A line has two ends, so a third tick takes the place of the oldest. */
  #tick(column, isOn) {
    const { form, columns } = this.#shown;
    const others = columns.filter((each) => each !== column);
    const ticked = isOn ? [...others, column] : others;
    this.#read({ form, columns: form === "lines" ? ticked.slice(-2) : ascending(ticked) });
  }

  async #read(changes) {
    const { form, columns, encoding } = Object.assign(this.#chosen, changes);
    const send = (route, choices) => {
      const given = Object.entries({ name: this.name, ...choices }).filter(([, value]) => value);
      const query = new URLSearchParams(given);
      return api.upload(`${route}?${query}`, this.#content).catch((error) => error);
    };
    const needsPreview = "encoding" in changes || !this.#preview;
    const reading = (this.reading = Promise.all([
      columns?.length === 0 ? new Error("no column is ticked") : send("boards", this.#chosen),
      needsPreview ? send("previews", { encoding }) : this.#preview,
    ]));
    this.#shown = { form, columns: columns ?? [] };
    this.#draw();
    const [board, preview] = await reading;
    if (this.reading !== reading) return;
    this.reading = null;
    this.problem = board instanceof Error ? board : null;
    this.#shown = { form: form ?? board.form, columns: columns ?? board.columns ?? [] };
    if (preview !== this.#preview) this.#showRows(preview instanceof Error ? null : preview);
    this.#draw();
    this.onChange(this.problem ? null : board);
  }

  #showRows(preview) {
    this.#preview = preview;
    this.#needsEncoding ||= preview?.needs_encoding;
    const rows = preview?.rows ?? [];
    const heading = (_, index) => {
      const column = index + 1;
      const box = html("input", {
        type: "checkbox",
        id: `column-${column}`,
        "aria-label": `Column ${column}`,
        onchange: () => this.#tick(column, box.checked),
      });
      return html("th", { scope: "col" }, html("label", {}, box, column));
    };
    const line = (cells) => html("tr", {}, cells.map((cell) => html("td", { title: cell }, cell)));
    const table = html("table", {}, html("tr", {}, rows[0]?.map(heading)), rows.map(line));
    fill(this.#rows, rows.length > 0 && table);
  }

  #draw() {
    const { form, columns } = this.#shown;
    const isTable = this.#rows.hasChildNodes();
    for (const radio of this.#forms.elements) radio.checked = radio.id === `form-${form}`;
    for (const box of this.#rows.querySelectorAll("input")) box.disabled = form === "matrix";
    for (const cell of this.#rows.querySelectorAll("th, td")) {
      const isRead = columns.includes(cell.cellIndex + 1);
      cell.classList.toggle("read", isRead);
      if (cell.matches("th")) cell.querySelector("input").checked = isRead;
    }
    this.#guide.textContent = FORMS[form] ?? UNCHOSEN;
    fill(
      this.element,
      this.#needsEncoding && this.#encodings,
      isTable && [this.#forms, this.#guide, this.#rows],
      isTable && form === "neighbours" && columns.length > 1 && this.#nodeColumn(),
      this.problem && [this.#refusal(), this.#suggestion()],
    );
  }

  #nodeColumn() {
    const { form, columns } = this.#shown;
    const choices = ascending(columns).map((column) => [column, `Column ${column}`]);
    const lead = (node) =>
      this.#read({ form, columns: [node, ...columns.filter((column) => column !== node)] });
    const list = select("node-column", choices, columns[0], lead);
    return html("label", { class: "choice" }, "The node is in", list);
  }

  #refusal() {
    const { message } = this.problem;
    const isNamed = message.includes(`${this.name}:`);
    const text = isNamed ? capitalised(message) : `${this.name}: ${message}`;
    return html("p", { id: "refusal", class: "caution", role: "alert" }, text);
  }

  #suggestion() {
    const { form = null, columns = null } = this.problem.body?.suggestion ?? {};
    if (!form && !columns) return null;
    const noun = columns?.length > 1 ? "columns" : "column";
    const where = columns && `${noun} ${LIST.format(columns.map(String))}`;
    const label = `Try ${[form, where].filter(Boolean).join(" in ")}`;
    const onclick = () => this.#read({ form, columns });
    return html("button", { id: "suggestion", type: "button", class: "run", onclick }, label);
  }
}
