// The rules of Fortress. Action 12 (m - 1) + (t - 1) is monster m against wall die t; 6 more is
// against monster t.
//
// A state has `mover` (null at the end), and for each seat: `walls` and `monsters` in ascending
// order, `inAir` (the monsters being rolled) and, for money, `stakes`.

import { listOf, objectWith, wholeNumber } from "./checks.js";

const HIGHEST_WALL = 18;
const MAX_STAKE = 1e12;

const sorted = (dice) => [...dice].sort((one, other) => one - other);
const without = (dice, face) => dice.filter((_, index) => index !== dice.indexOf(face));
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

export class Rules {
  constructor({ players, options }) {
    Object.assign(this, { players, sides: players, stakeUnit: options.gambling ? options.stake_unit : 0 });
    this.highestStake = HIGHEST_WALL * this.stakeUnit;
  }

  targetOf(seat) {
    return (seat + 1) % this.players;
  }

  /** The lowest wall starts, and then the lowest monsters. If that is tied, all roll afresh. */
  start(die) {
    const dice = Array.from({ length: this.players }, () => sorted(Array.from({ length: 6 }, () => die(6))));
    const [walls, monsters] = [dice.map((six) => six.slice(3)), dice.map((six) => six.slice(0, 3))];
    const ranks = walls.map((wall, seat) => total(wall) * (HIGHEST_WALL + 1) + total(monsters[seat]));
    const mover = ranks.indexOf(Math.min(...ranks));
    if (ranks.lastIndexOf(ranks[mover]) !== mover) return this.start(die);
    const stakes = walls.map((wall) => total(wall) * this.stakeUnit);
    return { mover, walls, monsters, stakes, inAir: walls.map(() => 0) };
  }

  legalActions({ mover, walls, monsters }) {
    const target = this.targetOf(mover);
    const actions = monsters[mover].flatMap((monster) => [
      ...walls[target].filter((face) => face <= monster).map((face) => 12 * (monster - 1) + face - 1),
      ...monsters[target].map((face) => 12 * (monster - 1) + 6 + face - 1),
    ]);
    return sorted(new Set(actions));
  }

  /** A new state: the one after a legal action, before any die lands. */
  play(state, action) {
    const [monster, face] = [Math.floor(action / 12) + 1, (action % 6) + 1];
    const [attacker, target] = [state.mover, this.targetOf(state.mover)];
    const [walls, monsters, inAir] = [[...state.walls], [...state.monsters], [...state.inAir]];
    const fight = (seat, own, enemy) => {
      monsters[seat] = without(monsters[seat], own);
      if (own > enemy) monsters[seat] = sorted([...monsters[seat], Math.min(own + 1, 6)]);
      else inAir[seat] = 1;
    };
    if (action % 12 < 6) {
      monsters[attacker] = without(monsters[attacker], monster);
      walls[target] = without(walls[target], face);
    } else {
      fight(attacker, monster, face);
      fight(target, face, monster);
    }
    return { mover: walls[target].length ? target : null, walls, monsters, inAir, stakes: state.stakes };
  }

  /** No move here is a walk. */
  path() {
    return null;
  }

  /** Let the dice in the air land. Returns who has been destroyed, and why. */
  roll(state, die) {
    for (let seat = state.mover; total(state.inAir); seat = this.targetOf(seat)) {
      if (state.inAir[seat]) state.monsters[seat] = sorted([...state.monsters[seat], die(seat)]);
      state.inAir[seat] = 0;
    }
    return state.walls.flatMap((wall, seat) => (wall.length ? [] : [{ seat, cause: "last_wall" }]));
  }

  winners({ mover, walls }) {
    return mover === null ? [...walls.keys()].filter((seat) => walls[seat].length) : [];
  }

  /** What each seat gains at the end. Spare coins go to the loser's attacker, and then to those after the loser. */
  coins({ walls, stakes }) {
    const [loser, pot, survivors] = [walls.findIndex((wall) => !wall.length), total(stakes), this.players - 1];
    return stakes.map((stake, seat) => {
      if (seat === loser) return -stake;
      const place = this.targetOf(seat) === loser ? 0 : (seat - loser + this.players) % this.players;
      return Math.floor(pot / survivors) + Number(place < pot % survivors) - stake;
    });
  }

  /** The least and the most reward that a seat can end with. The last attacker gets the most. */
  bounds({ stakes }, seat) {
    const survivors = this.players - 1;
    if (!this.stakeUnit) return [-1, 1 / survivors];
    return [0, Math.ceil(total(stakes) / survivors)].map((coins) => (coins - stakes[seat]) / this.highestStake);
  }

  write({ mover, walls, monsters, stakes }) {
    return { to_move: mover, walls, monsters, ...(this.stakeUnit ? { stakes } : {}) };
  }

  read(position) {
    const keys = ["to_move", "walls", "monsters", ...(this.stakeUnit ? ["stakes"] : [])];
    const given = objectWith("the position", position, keys, ["stakes"]);
    if (given.stakes !== undefined && !this.stakeUnit) {
      throw new Error("the position has stakes, but the game is not for money");
    }
    const mover = wholeNumber("to_move", given.to_move, 0, this.players - 1);
    const [walls, monsters] = ["walls", "monsters"].map((what) => this.#readHands(what, given[what]));
    monsters.forEach(({ length }, seat) => {
      const target = this.targetOf(seat);
      if (length === walls[target].length) return;
      throw new Error(
        `player ${seat} has ${length} monsters, but must have as many as their target, ` +
          `player ${target}, has wall dice: ${walls[target].length}`,
      );
    });
    const stakes = this.stakeUnit ? listOf("stakes", given.stakes, this.players) : [];
    stakes.forEach((stake, seat) => wholeNumber(`stakes[${seat}]`, stake, 1, MAX_STAKE));
    return { mover, walls, monsters, stakes, inAir: walls.map(() => 0) };
  }

  #readHands(what, hands) {
    return listOf(`${what} (one for each player)`, hands, this.players).map((hand, seat) => {
      const dice = listOf(`${what}[${seat}]`, hand);
      if (dice.length < 1 || dice.length > 3) {
        throw new Error(`${what}[${seat}] has ${dice.length} dice; while a game goes on it has 1 to 3`);
      }
      return sorted(dice.map((die) => wholeNumber(`a die in ${what}[${seat}]`, die, 1, 6)));
    });
  }
}
