// One game against the agent, in the form that the table's drawing code reads. You have seat 0.

import { choiceOf, eventsOf, sceneOf } from "./view.js";

const PAUSE_MS = 800;
const PAUSE_WHEN_OUT_MS = 250;
const MAX_TURNS = 1000; // Both games can go on for ever.

export class Match {
  /** The position after each move, from the opening on; `cursor` is the one on show. */
  frames = [];
  cursor = 0;
  /** How often the player has chosen which frame to see. */
  jumps = 0;
  /** The first half of a move that takes two clicks. */
  picked = null;
  hint = null;
  #agent;
  #onChange;
  #timer;

  constructor(agent, level, onChange) {
    const { game, page } = agent.description;
    this.#agent = agent;
    this.#onChange = onChange;
    this.view = { game, sides: page.sides, seats: page.seats, people: page.seats.map((_, seat) => seat === 0) };
    this.level = level;
    this.#add(agent.start());
  }

  set level(level) {
    this.view.players = this.view.people.map((isYou) => (isYou ? "person" : level));
  }

  get latest() {
    return this.frames.length - 1;
  }

  get isLive() {
    return this.cursor === this.latest;
  }

  get isRunning() {
    return this.isLive && this.view.awaits === "agent";
  }

  get frame() {
    return this.frames[this.cursor];
  }

  get choices() {
    return this.isLive ? this.view.choices : [];
  }

  /** Draw the game, and let the agent move. It waits while you look back. */
  changed() {
    this.close();
    this.#onChange();
    if (!this.isRunning) return;
    const { position } = this.frame;
    const reply = () => this.play(this.#agent.choose(position, { level: this.view.players[position.to_move] }).action);
    this.#timer = setTimeout(reply, position.out?.includes(0) ? PAUSE_WHEN_OUT_MS : PAUSE_MS);
  }

  close() {
    clearTimeout(this.#timer);
  }

  play(action) {
    const { position } = this.frame;
    this.#add(this.#agent.step(position, action), choiceOf(this.#agent, position, action), position);
    this.changed();
  }

  goTo(frame) {
    this.cursor = Math.max(0, Math.min(frame, this.latest));
    this.jumps += 1;
    this.changed();
  }

  step() {
    this.goTo(this.cursor + 1);
  }

  #add(step, choice = null, before = null) {
    const [agent, { view }, { position }] = [this.#agent, this, step];
    const turn = { step, choice, before, nameOf: (seat) => view.seats[seat].name };
    this.frames.push({ position, to_move: position.to_move, events: eventsOf(turn), ...sceneOf(turn) });
    this.cursor = this.latest;
    this.picked = null;
    const isOver = position.to_move === null || this.latest >= MAX_TURNS + (agent.description.options.sudden_death ?? 0);
    view.awaits = isOver ? null : view.people[position.to_move] ? "person" : "agent";
    view.result = isOver ? { headline: this.#headline(step.winners), winners: step.winners, coins: step.coins } : null;
    // In the order of actions, since best first would be a hint.
    const actions = view.awaits === "person" ? agent.moves(position).map(({ action }) => action) : [];
    view.choices = actions.sort((one, other) => one - other).map((action) => choiceOf(agent, position, action));
  }

  #headline(winners) {
    const { sides, seats } = this.view;
    const names = [...new Set(winners.map((seat) => sides[seats[seat].side].name))];
    if (names.length > 1) return `${names.slice(0, -1).join(", ")} and ${names.at(-1)} share the win`;
    return names.length ? `${names[0]} wins` : "No winner: the turn limit is reached";
  }
}
