// The set-up screen: the game, its variant, and who sits where.

import * as api from "./api.js";
import { capitalised, fill, html, notify, withChosenFile } from "./dom.js";
import { checkbox, radios, select } from "./fields.js";
import { emptyMap } from "./map.js";
import { die, nameTag, playerLabel } from "./pieces.js";

const PLAYER_COUNTS = [2, 3, 4, 5, 6];
const GOOD_FILE = "from,to\nGate,Keep\nKeep,Mill\nMill,Gate\nMill,Ford";
const teamCounts = (players) => [2, 3].filter((teams) => players > teams && players % teams === 0);
const oneCheat = (players) =>
  Array.from({ length: players }, (_, seat) => [1, 1, 1, 1, 1, seat ? 1 : 5]);

export class Setup {
  element = html("form", { class: "setup", onsubmit: (event) => this.#start(event) });
  /** The options of each game, kept while the other is looked at. */
  #options = {};
  #ownBoards = [];
  #preview = null;
  #problem = null;
  #starting = false;
  #asked = 0;

  constructor(menu, open) {
    this.menu = menu;
    this.open = open;
    this.#adopt(menu.first, menu.first.seats);
  }

  get options() {
    return (this.#options[this.game] ??= { num_players: 2 });
  }

  /** Ask the server what the variant looks like, and who can play it. */
  async refresh() {
    const asked = ++this.#asked;
    this.element.setAttribute("aria-busy", true);
    const variant = { game: this.game, options: this.options };
    const answer = await api.post("variants", variant).catch((error) => error);
    if (asked !== this.#asked) return;
    const failed = answer instanceof Error;
    this.#problem = failed ? capitalised(answer.message) : null;
    this.#preview = failed ? null : answer;
    this.#draw();
    this.element.setAttribute("aria-busy", false);
  }

  #adopt({ game, options }, seats) {
    this.game = game;
    this.#options[game] = { ...options };
    this.seats = [...seats];
    if (options.board?.edges && !this.#ownBoards.includes(options.board)) {
      this.#ownBoards.push(options.board);
    }
  }

  #set(changes) {
    const options = Object.assign(this.options, changes);
    const { num_players: players, teams, dice_weights: weights } = options;
    if (teams && !teamCounts(players).includes(teams)) options.teams = null;
    if (weights && weights.length !== players) options.dice_weights = oneCheat(players);
    this.refresh();
  }

  #occupant(seat) {
    const wanted = this.seats[seat];
    return this.#preview.choices.includes(wanted) ? wanted : this.menu.default_level;
  }

  async #start(event) {
    event.preventDefault();
    if (this.#starting || !this.#preview) return;
    const { game, options } = this;
    const seats = this.#preview.seats.map((_, seat) => this.#occupant(seat));
    this.#starting = true;
    notify(null);
    this.#draw();
    try {
      this.open(await api.post("tables", { game, options, seats }));
    } catch (error) {
      notify(capitalised(error.message));
    }
    this.#starting = false;
    this.#draw();
  }

  #draw() {
    const counts = PLAYER_COUNTS.map((count) => [count, count]);
    const players = this.options.num_players;
    const seat = (count) => this.#set({ num_players: count });
    const ready = this.#preview && !this.#starting;
    fill(
      this.element,
      this.#games(),
      html(
        "section",
        { class: "card" },
        players && radios("players", "Players", counts, players, seat),
        this.game === "fortify" && this.#fortifyFields(),
        this.game === "fortress" && this.#fortressFields(),
      ),
      html(
        "section",
        { class: "card" },
        this.#preview ? this.#seats() : html("p", { class: "death", role: "alert" }, this.#problem),
        this.#runs(),
        html(
          "button",
          { id: "start", class: "primary", "aria-disabled": String(!ready) },
          this.#starting ? "Setting the table…" : "Start the game",
        ),
      ),
    );
  }

  #games() {
    const card = ([name, { summary }], index) => [
      name,
      [die([6, 1][index] ?? 3), html("b", {}, capitalised(name)), html("small", {}, summary)],
    ];
    const cards = Object.entries(this.menu.games).map(card);
    return radios("game", "Choose a game", cards, this.game, (game) => {
      this.game = game;
      this.refresh();
    });
  }

  #fortressFields() {
    const { gambling, dice_weights: weights, num_players: players } = this.options;
    const stakes = "Each stakes their opening wall, and the survivors split the pot.";
    const loaded = "Some dice favour a face, and nobody can see which.";
    return [
      checkbox("gambling", "Play for money", stakes, gambling, (on) => this.#set({ gambling: on })),
      checkbox("loaded", "Loaded dice", loaded, Boolean(weights), (on) =>
        this.#set({ dice_weights: on ? oneCheat(players) : null }),
      ),
    ];
  }

  #fortifyFields() {
    const { num_players: players, teams = null } = this.options;
    const board = this.options.board ?? this.#preview?.options.board;
    const splits = teamCounts(players).map((count) => [count, `${count} teams`]);
    const split = (count) => this.#set({ teams: count });
    const boards = [
      ...this.menu.boards.map((name) => [name, capitalised(name)]),
      ...this.#ownBoards.map((own) => [own, `${own.name} (yours)`]),
    ];
    const onchange = withChosenFile(async (file) => {
      const own = await api.upload(`boards?name=${encodeURIComponent(file.name)}`, file);
      this.#ownBoards.push(own);
      this.#set({ board: own });
    });
    const file = html("input", { id: "board-file", type: "file", hidden: true, onchange });
    return [
      splits.length > 0 && radios("teams", "Teams", [[null, "No teams"], ...splits], teams, split),
      html("label", { class: "heading", for: "board" }, "Board"),
      html(
        "div",
        { class: "row" },
        select("board", boards, board, (chosen) => this.#set({ board: chosen })),
        html("button", { type: "button", onclick: () => file.click() }, "Upload a board…"),
        file,
      ),
      board?.reading && html("p", { id: "reading", class: "small" }, `Read as ${board.reading}.`),
      board?.warnings?.map((text) => html("p", { class: "caution" }, `Warning: ${text}`)),
      html(
        "details",
        { class: "small" },
        html("summary", {}, "What a board file looks like"),
        html("p", {}, "A line to a row, as here; a row of neighbours for each node; or a matrix."),
        html("pre", {}, GOOD_FILE),
      ),
      this.#preview?.map && emptyMap(this.#preview.map),
    ];
  }

  #seats() {
    const choices = this.#preview.choices.map((name) => [name, playerLabel(name)]);
    const row = (_, seat) =>
      html(
        "label",
        { class: "seat" },
        nameTag(this.#preview, seat),
        select(`seat-${seat}`, choices, this.#occupant(seat), (name) => (this.seats[seat] = name)),
      );
    return [
      html("h3", { class: "heading" }, "Who plays"),
      this.#preview.seats.map(row),
      html("p", { class: "small" }, "People share this screen. With none, you watch."),
    ];
  }

  /** Runs from the command line that were trained on another variant than the chosen one. */
  #runs() {
    const offer = (run) => {
      const onclick = () => {
        this.#adopt(run, ["person", ...PLAYER_COUNTS.map(() => run.name)]);
        this.refresh();
      };
      const label = `Play ${run.name} at ${run.title}`;
      return html("button", { type: "button", class: "run", onclick }, label);
    };
    return this.menu.runs.filter((run) => !this.#preview?.choices.includes(run.name)).map(offer);
  }
}
