// What the network reads of a Fortress state: each hand, and the pairs of hands that meet.

// Every hand of up to three dice, the shorter first, and then in ascending order: "", "1", ..., "666".
const HANDS = [""];
for (const hand of HANDS) {
  for (let face = Number(hand.at(-1) ?? 1); hand.length < 3 && face <= 6; face++) HANDS.push(hand + face);
}
const NUMBERS = new Map(HANDS.map((hand, number) => [hand, number]));
const numberOf = (dice) => NUMBERS.get(dice.join(""));
const SEAT_SIZE = 38;

export class Features {
  /** `tables` gives the first feature of each table that the network has. */
  constructor(rules, tables) {
    Object.assign(this, { rules, tables });
  }

  list(state, viewer, add) {
    const { tables, rules } = this;
    const [players, hands] = [rules.players, HANDS.length];
    for (let place = 0, seat = viewer; place < players; place++, seat = rules.targetOf(seat)) {
      // 0 for the viewer, 1 for its attacker, 2 for its target, and so on outwards.
      const role = Math.min(2 * place, 2 * (players - place) - 1);
      const target = rules.targetOf(seat);
      const [monsters, wall] = [numberOf(state.monsters[seat]), numberOf(state.walls[target])];
      const turn = role * 2 + (seat === state.mover);
      if (seat === state.mover) add(tables.turn + players * 6 + place);
      add(tables.monsters + (turn * 2 + state.inAir[seat]) * hands + monsters);
      add(tables.walls + turn * hands + wall);
      add(tables.fronts + (role * hands + monsters) * hands + wall);
      if (role < Math.min(2, players - 1)) {
        add(tables.fights + (role * hands + monsters) * hands + numberOf(state.monsters[target]));
      }
      if (role === 0) add(tables["wall pairs"] + numberOf(state.walls[seat]) * hands + wall);
    }
  }

  /** The observation of the environment `fortress_v0`, which a plain MLP reads instead. */
  observe(state, viewer, add) {
    const { players, highestStake } = this.rules;
    for (let place = 0; place < players; place++) {
      const [seat, first] = [(viewer + place) % players, place * SEAT_SIZE];
      [state.walls[seat], state.monsters[seat]].forEach((dice, hand) => {
        dice.forEach((face, index) => add(first + 18 * hand + 6 * (index - dice.indexOf(face)) + face - 1));
      });
      if (seat === state.mover) add(first + 36);
      if (highestStake) add(first + 37, Math.min(state.stakes[seat] / highestStake, 1));
    }
  }
}
