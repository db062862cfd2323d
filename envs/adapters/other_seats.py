"""Playing opponents and teammates in compiled code, up to each learner's next decision.

A destroyed learner can wait hundreds of turns for its team's result. Asking an agent for each of
them would hold up the whole batch.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from dicefort.envs.core.batch import Batch
from dicefort.envs.core.opponents import Opponent, failure_of
from dicefort.envs.core.policies import UNDECIDED, Choose, for_each_entry
from dicefort.envs.engine.batch_rules import STEP_AND_WAIT, BatchArrays, batch_rules, is_illegal
from dicefort.envs.engine.compile import rule
from dicefort.envs.engine.rules import ACTIONS, MOVER, OUT, SIDES, Rules
from dicefort.envs.engine.stepping import random_action
from dicefort.support.arrays import Flags, Floats, Ints

FEWEST_GAMES = 64
"""With fewer games, agents are asked for each move, which saves compiling the kernel."""

_MOST_MOVES = 250  # Of one game at a time, which may have no turn limit.

Pick = Callable[[Ints, Ints, Ints, int, Any], int]
"""The rule `(config, state, clock, learner, workspaces) -> action`."""


class Ledger(NamedTuple):
    """With an entry for each game's learner."""

    seats: Ints
    owed: Floats
    terminated: Flags
    ended: Flags


@rule
def book(
    ledger: Ledger, row: int, state: Ints, rewards: Floats, is_over: bool, is_cut_off: bool
) -> None:
    """Enter what one move meant for the game's learner."""
    seat = ledger.seats[row]
    ledger.owed[row] += rewards[seat]
    ledger.terminated[row] = is_over or (state[OUT] >> seat) & 1 == 1
    ledger.ended[row] = ledger.terminated[row] or is_cut_off


def play_compiled(
    batch: Batch, rows: Ints, ledger: Ledger, opponent: Opponent, teammate: Opponent
) -> Ints:
    """Play on in those games, if the agents allow it. Return the rows that they must be asked."""
    game = batch.game
    has_teams = game.num_sides < game.num_players
    agents = [opponent, teammate] if has_teams and teammate is not opponent else [opponent]
    pick: Pick
    if has_teams and all(agent.is_uniform for agent in agents):
        pick, policies = _pick_at_random, []
    else:
        if batch.size < FEWEST_GAMES or any(agent.game != game for agent in agents):
            return rows
        policies = [policy for agent in agents if (policy := agent.compiled_policy())]
        if len(policies) < len(agents):
            return rows
        pick = _picking(policies[0].choose, policies[-1].choose)

    def new_workspace() -> tuple[Ints, Any]:
        made = [policy.new_workspace() for policy in policies]
        return game.new_scratch(), (*made[:1], *made[-1:])

    arrays = batch.arrays, rows, ledger, batch.max_turns
    try:
        _playing(game.rules, pick)(len(rows), arrays, new_workspace)
    except Exception as error:
        raise failure_of(" or ".join(agent.name for agent in agents), error) from error
    finally:
        batch.seal(rows)
    undecided: Ints = rows[batch.arrays.actions[: len(rows)] == UNDECIDED]
    return undecided


@rule
def _pick_at_random(config: Ints, state: Ints, clock: Ints, learner: int, workspaces: Any) -> int:
    return random_action(config, state, clock, 0)


@functools.cache
def _picking(opponent: Choose, teammate: Choose) -> Pick:
    @rule
    def pick_by_one(config: Ints, state: Ints, clock: Ints, learner: int, workspaces: Any) -> int:
        return opponent(config, state, workspaces[int(_is_teammate(config, state, learner))])

    @rule
    def pick_by_two(config: Ints, state: Ints, clock: Ints, learner: int, workspaces: Any) -> int:
        if _is_teammate(config, state, learner):
            return teammate(config, state, workspaces[1])
        return opponent(config, state, workspaces[0])

    # Each call of a rule is inlined, and so compiled again.
    return pick_by_one if opponent is teammate else pick_by_two


@rule
def _is_teammate(config: Ints, state: Ints, learner: int) -> bool:
    is_teammate: bool = (state[MOVER] - learner) % config[SIDES] == 0
    return is_teammate


@functools.cache
def _playing(rules: Rules, pick: Pick) -> Callable[..., None]:
    advance, write_outputs = batch_rules(rules)

    @rule
    def play_on(entry: int, arrays: tuple[BatchArrays, Ints, Ledger, int], memory: Any) -> int:
        batch, rows, ledger, max_turns = arrays
        scratch, workspaces = memory
        config, row = batch.config, rows[entry]
        state, learner, moves = batch.states[row], ledger.seats[row], 0
        while moves < _MOST_MOVES and not ledger.ended[row] and state[MOVER] != learner:
            action = pick(config, state, batch.clocks[row], learner, workspaces)
            moves += 1
            if is_illegal(config, state, config[ACTIONS], action):
                batch.actions[entry] = UNDECIDED
                break
            batch.actions[entry] = action
            advance(STEP_AND_WAIT, max_turns, batch, entry, row, scratch)
            is_over, is_cut_off = batch.terminated[entry], batch.truncated[entry]
            book(ledger, row, state, batch.rewards[entry], is_over, is_cut_off)
        write_outputs(batch, row)
        return moves

    return for_each_entry(play_on)
