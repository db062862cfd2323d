// The screen of a game: the prompt, the board, the controls and the side panels.

import { makeControls } from "./controls.js";
import { fill, html } from "./dom.js";
import { fortifyScene } from "./fortify.js";
import { fortressScene } from "./fortress.js";
import { hintPanel } from "./hints.js";
import { focusBoard, leaveMove, restoreFocus } from "./keyboard.js";
import { MapDrawing } from "./map.js";
import { MoveList } from "./moves.js";
import { notify } from "./notices.js";
import { plainScene } from "./plain.js";
import { prompt } from "./prompt.js";
import { reviewPanel } from "./review.js";

// A scene is { element, instruction, preview(choice) }, and may add an `aside`.
const SCENES = { fortress: fortressScene, fortify: fortifyScene };
const TABS = { moves: "Moves", review: "Review" };

export class TableScreen {
  #prompt = html("div", { class: "prompt", role: "status" });
  #board = html("div", { class: "board" });
  #controls;
  #hints = html("section", { class: "card hints", "aria-label": "Hint" });
  #players = html("section", { class: "card players", "aria-label": "Players" });
  #tabs = html("div", { class: "tabs" });
  #panel = html("div", { class: "panel" });
  /** It lasts, or an agent's move would swallow a click on it. */
  #cure = null;
  #drawn = {};
  #scene = null;
  /** The id of what had the focus when a hint was asked for. */
  #askedFrom = null;
  #moves;

  /** `setUp` leaves for the set-up screen, with a variant and its seats chosen. */
  constructor(match, setUp) {
    Object.assign(this, { match, setUp });
    this.map = match.view.map && new MapDrawing(match.view.map);
    this.#moves = new MoveList(match, this.#panel);
    this.#controls = makeControls(match);
    for (const [id, label] of Object.entries(TABS)) {
      const onclick = () => match.showTab(id);
      this.#tabs.append(html("button", { id: `tab-${id}`, value: id, onclick }, label));
    }
    this.element = html(
      "div",
      { class: "table", "data-game": match.view.game },
      html("section", { class: "card stage" }, this.#prompt, this.#board, this.#controls.element),
      html(
        "aside",
        {},
        this.#hints,
        this.#players,
        html("section", { class: "card record" }, this.#tabs, this.#panel),
      ),
    );
    match.onChange = () => this.#draw();
    match.onBusy = (busy) => this.element.setAttribute("aria-busy", busy);
  }

  #draw() {
    const { match } = this;
    const { frame, cursor, hint, wantsHint, lesson, tab, review } = match;
    const { revision, notices } = match.view;
    const seats = notices.join(" ");
    const now = { frame, cursor, hint, wantsHint, lesson, tab, review, revision, seats };
    const differs = (...keys) => keys.some((key) => now[key] !== this.#drawn[key]);
    // A needless redraw would cut an animation or a click short.
    if (differs("frame", "hint", "lesson", "revision")) {
      // The same id is another move in another position.
      if (differs("frame")) leaveMove();
      this.#drawScene(cursor === this.#drawn.cursor + 1);
    }
    if (differs("frame", "tab", "review", "revision")) this.#drawRecord();
    if (differs("seats")) notify(seats, "seats");
    if (match.isLive) notify(null, "history");
    fill(this.#prompt, prompt(match, this.#scene), this.#offer());
    this.#controls.update();
    this.element.dataset.awaits = match.isLive ? (match.view.awaits ?? "nobody") : "viewer";
    this.element.dataset.revision = revision;
    // A hint takes the focus to its best move, unless the player has begun to choose their own.
    const focus = document.activeElement.id;
    if (hint && differs("hint") && !match.picked && focus === this.#askedFrom) {
      focusBoard();
    } else restoreFocus();
    if (wantsHint && !this.#drawn.wantsHint) this.#askedFrom = focus;
    this.#drawn = now;
  }

  #offer() {
    const { game, options, players, cure } = this.match.view;
    if (!cure) return null;
    const onclick = () => this.setUp({ game, options: { ...options, ...cure.options } }, players);
    return (this.#cure ??= html(
      "div",
      { class: "cure" },
      "Games here may never end. ",
      html("button", { id: "cure", onclick }, `New game with ${cure.label}`),
    ));
  }

  #drawScene(animate) {
    const { match } = this;
    this.#scene = (SCENES[match.view.game] ?? plainScene)(match, animate, this.map);
    fill(this.#board, this.#scene.element);
    fill(this.#players, this.#scene.aside);
    fill(this.#hints, match.isLive && match.hint && hintPanel(match, this.#scene));
    if (match.lesson) {
      this.#scene.preview(match.lesson.better);
      this.#prompt.scrollIntoView({ block: "nearest" });
    }
  }

  #drawRecord() {
    const { match } = this;
    for (const tab of this.#tabs.children) {
      tab.setAttribute("aria-pressed", tab.value === match.tab);
    }
    this.#panel.dataset.tab = match.tab;
    if (match.tab === "moves") return this.#moves.draw();
    const scrolled = match.tab === this.#drawn.tab ? this.#panel.scrollTop : 0;
    fill(this.#panel, reviewPanel(match));
    this.#panel.scrollTop = scrolled;
  }
}
