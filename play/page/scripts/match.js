// One game as the page knows it: its frames, the one on show, and the agents' turns.

import * as api from "./api.js";
import { capitalised, notify } from "./dom.js";

/** Milliseconds for which a move stays on show before the next is asked for. */
export const PACES = { slow: 1800, normal: 800, fast: 250, instant: 0 };
const STALE = 409;

export class Match {
  onChange = () => {};
  onBusy = () => {};
  hint = null;
  review = null;
  /** The blunder whose better move is on show. */
  lesson = null;
  tab = "moves";
  pace = localStorage.getItem("pace") ?? "normal";
  #timer = null;
  #closed = false;
  #queue = Promise.resolve();

  constructor(view, fromStart) {
    this.view = view;
    this.frames = view.frames;
    this.cursor = fromStart ? 0 : this.latest;
    this.paused = fromStart;
    if (view.result) this.showTab("review");
  }

  get latest() {
    return this.frames.length - 1;
  }

  get isLive() {
    return this.cursor === this.latest;
  }

  get frame() {
    return this.frames[this.cursor];
  }

  /** The moves that may be made now, each with its chance once a hint is on show. */
  get choices() {
    return this.isLive ? (this.hint?.choices ?? this.view.choices) : [];
  }

  /** Whether the game would go on without a person's move. */
  get canRun() {
    return !this.isLive || this.view.awaits === "agent";
  }

  changed() {
    clearTimeout(this.#timer);
    if (this.#closed) return;
    this.onChange();
    if (this.canRun && !this.paused) {
      this.#timer = setTimeout(() => this.#advance(), PACES[this.pace]);
    }
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  play(action) {
    const { revision } = this.view;
    this.paused = false;
    // A double click must not also make the next person's move.
    this.#ask(() => revision === this.view.revision && this.#change("move", { action }));
  }

  undo() {
    this.#ask(() => this.view.can_undo && this.#change("undo"));
  }

  toggleHint() {
    this.#ask(async () => {
      if (this.isLive && this.view.awaits === "person") {
        this.hint = this.hint ? null : await this.#get("hint");
      }
    });
  }

  showTab(tab) {
    this.tab = tab;
    if (tab === "review" && this.canRun) this.paused = true;
    if (tab === "review") this.#ask(() => this.#fetchReview());
    this.changed();
  }

  togglePause() {
    this.paused = this.canRun && !this.paused;
    this.changed();
  }

  setPace(pace) {
    localStorage.setItem("pace", (this.pace = pace));
    this.changed();
  }

  goTo(frame, lesson = null) {
    this.cursor = Math.max(0, Math.min(frame, this.latest));
    this.lesson = lesson;
    this.paused = !(this.isLive && this.view.people.includes(true));
    this.changed();
  }

  step() {
    if (!this.canRun) return;
    this.paused = true;
    this.#advance();
  }

  #advance() {
    if (this.isLive) {
      const { revision } = this.view;
      this.#ask(() => revision === this.view.revision && this.#change("reply"));
    } else {
      this.cursor += 1;
      this.lesson = null;
      this.changed();
    }
  }

  #get(what) {
    return api.get(`tables/${this.view.id}/${what}?revision=${this.view.revision}`);
  }

  async #fetchReview() {
    this.review ??= await this.#get("review");
  }

  async #change(what, details = {}) {
    const { id, revision } = this.view;
    this.#take(await api.post(`tables/${id}/${what}`, { revision, ...details }));
    if (this.view.result) this.showTab("review");
  }

  #take(progress) {
    // Whoever is looking at an earlier position stays there, unless moves were taken back.
    const follows = this.isLive || progress.first <= this.latest;
    this.frames = [...this.frames.slice(0, progress.first), ...progress.frames];
    this.view = { ...this.view, ...progress };
    if (follows) this.cursor = this.latest;
    this.hint = this.review = this.lesson = null;
    this.tab = "moves";
  }

  /** Requests run one after another, so each sees the game as the last one left it. */
  #ask(request) {
    this.#queue = this.#queue.then(async () => {
      if (this.#closed) return;
      this.onBusy(true);
      try {
        await this.#catchingUp(request);
      } catch (error) {
        this.paused = true;
        this.tab = "moves";
        notify(capitalised(error.message));
      }
      this.onBusy(false);
      this.changed();
    });
  }

  async #catchingUp(request) {
    try {
      await request();
    } catch (error) {
      if (error.status !== STALE) throw error;
      this.#take(await api.get(`tables/${this.view.id}`));
    }
  }
}
