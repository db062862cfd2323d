// One game as the page knows it: its frames, the one on show, and the agents' turns.

import * as api from "./api.js";
import { notify, report } from "./notices.js";

/** Milliseconds for which a move stays on show before the next is asked for. */
export const PACES = { slow: 1800, normal: 800, fast: 250, instant: 0 };
const STALE = 409;
const MOVED_ON = "The game had moved on in another tab, and this is where it stands.";
const UNSURE = "It is not yet known whether that reached the server.";
const NOT_RECEIVED = "The request did not reach the server, so try again.";
const UNDO_IS_LIVE = "Undo takes back the latest move, so go to the latest position first.";

export class Match {
  onChange = () => {};
  onBusy = () => {};
  /** The first half of a move that takes two clicks. */
  picked = null;
  hint = null;
  wantsHint = false;
  /** While agents play on, it may lack their latest moves. */
  review = null;
  /** The blunder whose better move is on show. */
  lesson = null;
  tab = "moves";
  pace = localStorage.getItem("pace") ?? "normal";
  /** How often the player has chosen which frame to see. */
  jumps = 0;
  /** Only Pause stops the agents. Looking back holds them up, but no longer than it lasts. */
  #paused;
  #replaying = false;
  /** What to say if a request whose answer was lost turns out to have changed nothing. */
  #unanswered = null;
  #timer = null;
  #closed = false;
  #queue = Promise.resolve();
  #queued = 0;

  constructor(view, fromStart) {
    this.view = view;
    this.frames = view.frames;
    this.#paused = localStorage.getItem(this.#pauseKey) !== null;
    this.cursor = fromStart ? 0 : this.latest;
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

  /** Whether the game could go on without a person's move. */
  get canRun() {
    return !this.isLive || this.view.awaits === "agent";
  }

  get isRunning() {
    return this.isLive ? this.canRun && !this.#paused && !api.server.isSilent : this.#replaying;
  }

  changed() {
    clearTimeout(this.#timer);
    if (this.#closed) return;
    this.#rememberPause();
    this.onChange();
    if (this.isRunning) this.#timer = setTimeout(() => this.#advance(true), PACES[this.pace]);
    else if (this.#lacksReview && !this.#queued) this.#askForReview();
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  play(action) {
    const { revision } = this.view;
    this.#paused = false;
    const failure = "Your move was not made.";
    this.#act(failure, async () => {
      if (revision === this.view.revision) await this.#change("move", { action }, failure);
    });
  }

  undo() {
    if (!this.view.can_undo) return;
    if (!this.isLive) return notify(UNDO_IS_LIVE, "history");
    const failure = "Nothing was undone.";
    this.#act(failure, () => this.view.can_undo && this.#change("undo", {}, failure));
  }

  toggleHint() {
    if (this.wantsHint || !this.choices.length) return;
    this.wantsHint = !this.hint;
    this.hint = null;
    if (this.wantsHint) {
      this.#act("There is no hint.", async () => {
        try {
          if (this.view.awaits === "person") this.hint = await this.#get("hint");
        } finally {
          this.wantsHint = false;
        }
      });
    }
    this.changed();
  }

  showTab(tab) {
    this.tab = tab;
    notify(null);
    if (this.#lacksReview) this.#askForReview();
    this.changed();
  }

  togglePause() {
    if (!this.canRun) return;
    notify(null);
    const stops = this.isRunning;
    this.#paused = stops;
    this.#replaying = !stops && !this.isLive;
    this.changed();
  }

  setPace(pace) {
    localStorage.setItem("pace", (this.pace = pace));
    this.changed();
  }

  goTo(frame, lesson = null) {
    this.#replaying = false;
    this.jumps += 1;
    this.#show(frame, lesson);
  }

  step() {
    if (!this.isLive) this.goTo(this.cursor + 1);
    else if (this.canRun) {
      notify(null);
      this.#advance();
    }
  }

  catchUp() {
    this.#ask("", () => this.#reload());
  }

  get #pauseKey() {
    return `paused ${this.view.id}`;
  }

  /** Agents that stand still stay so after a reload, and in another tab. */
  #rememberPause() {
    const isStill = this.#paused || (!this.isLive && !this.#replaying);
    if (isStill && this.view.awaits === "agent") localStorage.setItem(this.#pauseKey, "");
    else localStorage.removeItem(this.#pauseKey);
  }

  get #lacksReview() {
    return this.tab === "review" && this.review?.moves.length !== this.latest;
  }

  #askForReview() {
    this.#ask("There is no review.", async () => {
      try {
        if (this.#lacksReview) this.review = await this.#get("review");
      } catch (error) {
        this.tab = "moves";
        throw error;
      }
    });
  }

  #show(frame, lesson = null) {
    this.cursor = Math.max(0, Math.min(frame, this.latest));
    this.lesson = lesson;
    if (this.isLive) this.#replaying = false;
    this.changed();
  }

  /** A move that is due by the clock, and waits behind another request, can still be paused. */
  #advance(byClock = false) {
    if (!this.isLive) return this.#show(this.cursor + 1);
    const { revision } = this.view;
    this.#ask("", async () => {
      try {
        const isWanted = revision === this.view.revision && !(byClock && this.#paused);
        if (isWanted) await this.#change("reply");
      } catch (error) {
        // An agent that has failed would only fail again.
        if (error.status && error.status !== STALE) this.#paused = true;
        throw error;
      }
    });
  }

  #get(what) {
    return api.get(`tables/${this.view.id}/${what}?revision=${this.view.revision}`);
  }

  async #change(what, details = {}, failure = null) {
    const { id, revision } = this.view;
    if (what !== "reply") this.tab = "moves";
    try {
      this.#take(await api.post(`tables/${id}/${what}`, { revision, ...details }));
    } catch (error) {
      if (!failure || error.cause !== "silence") throw error;
      this.#unanswered = failure;
      if (!this.#closed) report(error, UNSURE);
    }
  }

  async #reload() {
    const view = await api.get(`tables/${this.view.id}`);
    if (view.revision !== this.view.revision) return this.#take(view);
    if (this.#unanswered && !this.#closed) notify(`${this.#unanswered} ${NOT_RECEIVED}`);
    this.#unanswered = null;
  }

  #take(progress) {
    // Whoever is looking at an earlier position stays there, unless moves were taken back.
    const rewound = progress.first <= this.latest;
    const follows = this.isLive || rewound;
    this.frames = [...this.frames.slice(0, progress.first), ...progress.frames];
    this.view = { ...this.view, ...progress };
    if (follows) [this.cursor, this.lesson] = [this.latest, null];
    if (rewound || this.tab !== "review") this.review = null;
    if (this.view.result) this.tab = "review";
    this.hint = this.picked = this.#unanswered = null;
  }

  /** A player's request, which puts an end to any message about their last. */
  #act(failure, request) {
    notify(null);
    this.#ask(failure, request);
  }

  /** Requests run one after another, so each sees the game as the last one left it. */
  #ask(failure, request) {
    this.#queued += 1;
    this.onBusy(true);
    this.#queue = this.#queue.then(async () => {
      if (this.#closed) return;
      try {
        await this.#catchingUp(failure, request);
      } catch (error) {
        if (!this.#closed) report(error, failure);
      }
      this.#queued -= 1;
      this.changed();
      this.onBusy(this.#queued > 0);
    });
  }

  async #catchingUp(failure, request) {
    try {
      await request();
    } catch (error) {
      if (error.status !== STALE) throw error;
      const wasOurs = this.#unanswered !== null;
      await this.#reload();
      if (failure && !wasOurs && !this.#closed) notify(`${failure} ${MOVED_ON}`);
    }
  }
}
