// The set-up screen: the game, its variant, and who sits where.

import * as api from "./api.js";
import { BoardPicker } from "./boards.js";
import { capitalised, count, fill, html } from "./dom.js";
import { checkbox, radios, select } from "./fields.js";
import { notify, report } from "./notices.js";
import { die, nameTag, playerLabel } from "./pieces.js";

const PLAYER_COUNTS = [2, 3, 4, 5, 6];
const COUNTDOWNS = [0, 10, 20, 30, 50, 100];
const USUAL_COUNTDOWN = 20;
const MOST_LINKS = 2;
const SETTING = "A level’s first game on a board can take some seconds…";
const teamCounts = (players) => [2, 3].filter((teams) => players > teams && players % teams === 0);
const FAIR = [1, 1, 1, 1, 1, 1];
const OPTION_WORDS = { dice_weights: "other dice", bag: "another rule for the dice bag" };
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export class Setup {
  element = html("form", { class: "setup", onsubmit: (event) => this.#start(event) });
  // These last, or a preview that came in the middle of a click would swallow it.
  #links = html("nav", { class: "under-way", "aria-label": "Games under way" });
  #variant = html("section", { class: "card" });
  #seating = html("section", { class: "card" });
  #label = new Text();
  #button = html("button", { id: "start", class: "primary" }, this.#label);
  /** The options of each game, kept while the other is looked at. */
  #options = {};
  #boards;
  #preview = null;
  #problem = null;
  #starting = false;
  #asking = null;

  constructor(menu, open) {
    this.menu = menu;
    this.open = open;
    const kept = JSON.parse(sessionStorage.getItem("setup")) ?? {};
    const choose = (board) => this.#set({ board }, "fortify");
    this.#boards = new BoardPicker(kept.boards ?? [], choose, () => this.#draw());
    // A reload keeps the choices, unless the command line has since made others.
    if (kept.first === JSON.stringify(menu.first)) this.adopt(kept, kept.seats);
    else this.adopt(menu.first, menu.first.seats);
  }

  get options() {
    return (this.#options[this.game] ??= { num_players: 2 });
  }

  /** The server may have other games under way by now, or have been started afresh. */
  async enter() {
    this.element.setAttribute("aria-busy", true);
    this.menu = await api.get("menu").catch(() => this.menu);
    const link = ({ id, title, moves }) =>
      html(
        "a",
        { class: "button", href: `#${id}` },
        `Back to ${title}, after ${count(moves, "move")}`,
      );
    fill(this.#links, this.menu.tables.slice(0, MOST_LINKS).map(link));
    this.#refresh();
  }

  /** Ask the server what the variant looks like, and who can play it. */
  async #refresh() {
    this.element.setAttribute("aria-busy", true);
    const variant = { game: this.game, options: this.options };
    const asking = (this.#asking = api.post("variants", variant).catch((error) => error));
    const answer = await asking;
    if (asking !== this.#asking) return;
    const failed = answer instanceof Error;
    this.#asking = null;
    this.#problem = failed ? answer : null;
    this.#preview = failed ? null : answer;
    this.#remember();
    this.#draw();
    this.element.setAttribute("aria-busy", false);
  }

  #remember() {
    const { game, options, seats } = this;
    const kept = {
      first: JSON.stringify(this.menu.first),
      game,
      options,
      seats,
      boards: this.#boards.own,
    };
    try {
      sessionStorage.setItem("setup", JSON.stringify(kept));
      notify(null, "storage");
    } catch {
      notify("The browser has no room for your boards, so a reload will forget them.", "storage");
    }
  }

  adopt({ game, options }, seats) {
    this.game = game;
    this.#options[game] = { ...options };
    this.seats = [...seats];
    if (options.board?.edges) this.#boards.keep(options.board);
  }

  #set(changes, game = this.game) {
    this.game = game;
    const options = Object.assign(this.options, changes);
    const { num_players: players, teams, dice_weights: weights } = options;
    if (changes.board) delete options.boards;
    if (teams && !teamCounts(players).includes(teams)) options.teams = null;
    if (weights && weights.length !== players) Object.assign(options, this.#loadedDice());
    notify(null);
    this.#refresh();
  }

  /** The dice of a run that is on offer, so that it can play; else those of `fortress-loaded`. */
  #loadedDice() {
    const { num_players: players } = this.options;
    const run = this.menu.runs.find(({ options }) => options.dice_weights?.length === players);
    if (run) return { dice_weights: run.options.dice_weights, bag: run.options.bag };
    const usual = this.menu.variants["fortress-loaded"].options.dice_weights;
    const weights = Array.from({ length: players }, (_, seat) => usual[seat] ?? FAIR);
    return { dice_weights: weights, bag: true };
  }

  #occupant(seat) {
    const wanted = this.seats[seat];
    return this.#preview.choices.includes(wanted) ? wanted : this.menu.default_level;
  }

  async #start(event) {
    event.preventDefault();
    if (this.#starting) return;
    this.#starting = true;
    notify(null);
    if (!this.#preview) this.#refresh();
    this.#draw();
    try {
      if (this.game === "fortify") await this.#boards.settled();
      while (this.#asking) await this.#asking;
      if (this.#problem) throw this.#problem;
      const { game, options } = this;
      const seats = this.#preview.seats.map((_, seat) => this.#occupant(seat));
      this.#remember();
      await this.open(api.post("tables", { game, options, seats }));
    } catch (error) {
      report(error, "The game was not started.");
    } finally {
      this.#starting = false;
      this.#draw();
    }
  }

  #draw() {
    const counts = PLAYER_COUNTS.map((number) => [number, number]);
    const players = this.options.num_players;
    const seat = (number) => this.#set({ num_players: number });
    const problem = this.#problem && capitalised(this.#problem.message);
    this.#label.data = this.#starting ? "Setting the table…" : "Start the game";
    this.#button.setAttribute("aria-disabled", this.#starting);
    fill(
      this.#variant,
      players && radios("players", "Players", counts, players, seat),
      this.game === "fortify" && this.#fortifyFields(),
      this.game === "fortress" && this.#fortressFields(),
    );
    fill(
      this.#seating,
      this.#preview ? this.#seats() : html("p", { class: "death", role: "alert" }, problem),
      this.#runs(),
      this.#button,
      this.#starting && html("p", { class: "small slow", role: "status" }, SETTING),
    );
    fill(this.element, this.#links, this.#games(), this.#variant, this.#seating);
  }

  #games() {
    const card = ([name, { summary }], index) => [
      name,
      [die([6, 1][index] ?? 3), html("b", {}, capitalised(name)), html("small", {}, summary)],
    ];
    const cards = Object.entries(this.menu.games).map(card);
    return radios("game", "Choose a game", cards, this.game, (game) => this.#set({}, game));
  }

  #fortressFields() {
    const { gambling, dice_weights: weights } = this.options;
    const stakes = "Each stakes their opening wall, and the survivors split the pot.";
    const loaded = "Some dice favour a face, and nobody can see which.";
    return [
      checkbox("gambling", "Play for money", stakes, gambling, (on) => this.#set({ gambling: on })),
      checkbox("loaded", "Loaded dice", loaded, Boolean(weights), (on) =>
        this.#set(on ? this.#loadedDice() : { dice_weights: null }),
      ),
    ];
  }

  #fortifyFields() {
    const { num_players: players, teams = null } = this.options;
    const board = this.options.boards ?? this.options.board ?? this.#preview?.options.board;
    const splits = teamCounts(players).map((number) => [number, `${number} teams`]);
    const split = (number) => this.#set({ teams: number });
    return [
      splits.length > 0 && radios("teams", "Teams", [[null, "No teams"], ...splits], teams, split),
      this.#boards.fields(this.menu.boards, board, this.#preview?.map),
      this.#suddenDeathFields(),
    ];
  }

  #suddenDeathFields() {
    const { sudden_death: turns = null } = this.options;
    const note = "A house rule in which moves leave ruins, so that games end on any map.";
    const set = (number) => this.#set({ sudden_death: number });
    const toggle = (on) => set(on ? USUAL_COUNTDOWN : null);
    const box = checkbox("sudden-death", "Sudden death", note, turns !== null, toggle);
    if (turns === null) return box;
    const choices = [...new Set([...COUNTDOWNS, turns])]
      .sort((a, b) => a - b)
      .map((number) => [number, number ? `after ${count(number, "turn")}` : "at once"]);
    const list = select("countdown", choices, turns, set);
    return [box, html("label", { class: "choice" }, "It begins", list)];
  }

  #seats() {
    const choices = this.#preview.choices.map((name) => [name, playerLabel(name)]);
    const row = (_, seat) =>
      html(
        "label",
        { class: "seat" },
        nameTag(this.#preview, seat),
        select(`seat-${seat}`, choices, this.#occupant(seat), (name) => {
          this.seats[seat] = name;
          this.#remember();
          this.#draw();
        }),
      );
    const wanted = new Set(this.seats.slice(0, this.#preview.seats.length));
    const unfit = [...wanted].filter((name) => name && !this.#preview.choices.includes(name));
    return [
      html("h3", { class: "heading" }, "Who plays"),
      this.#preview.seats.map(row),
      unfit.map((name) =>
        html("p", { class: "caution" }, `${playerLabel(name)} is not on offer for this variant.`),
      ),
      html("p", { class: "small" }, "People share this screen. With none, you watch."),
    ];
  }

  /** Two variants may have one title, and then only this says why a run has no seat. */
  #hiddenDifference({ title, options }) {
    if (title !== this.#preview?.title) return "";
    const key = Object.keys(options).find((key) => !same(options[key], this.#preview.options[key]));
    if (!key) return "";
    return `: it was trained with ${OPTION_WORDS[key] ?? `another ${key.replaceAll("_", " ")}`}`;
  }

  /** Runs from the command line that were trained on another variant than the chosen one. */
  #runs() {
    const offer = (run) => {
      const onclick = () => {
        this.adopt(run, ["person", ...PLAYER_COUNTS.map(() => run.name)]);
        this.#refresh();
      };
      const label = `Play ${run.name} at ${run.title}${this.#hiddenDifference(run)}`;
      return html("button", { type: "button", class: "run", onclick }, label);
    };
    return this.menu.runs.filter((run) => !this.#preview?.choices.includes(run.name)).map(offer);
  }
}
