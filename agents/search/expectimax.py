"""Full-width search: the mover takes their best move, and the dice are averaged."""

from dicefort.agents.base import Agent
from dicefort.agents.external import PREFIX
from dicefort.agents.heuristics import heuristic_evaluator
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import load_agent, load_evaluator, stored_path
from dicefort.agents.values import Evaluator, GreedyAgent
from dicefort.envs.core.game import Game
from dicefort.envs.core.tree import Moves, roll_every_way
from dicefort.support.arrays import Doubles
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError

DEFAULT_DEPTH = 2
MAX_DEPTH = 8
NET_OPTIONS = ("trust", "version")

# A win now must beat a sure win later, or the search could put it off for ever.
DISCOUNT = 1 - 1e-6


class Expectimax(Evaluator):
    """A search that tries every move and every roll. It is an `Evaluator`, and plays as an agent.

    It looks `depth` decisions ahead, from 1 to 8, counting the mover's own. The `Evaluator`
    `leaves` values the moves of the last one, and supplies the game, whose dice must be fair.
    """

    def __init__(self, leaves: Evaluator, depth: int = DEFAULT_DEPTH) -> None:
        super().__init__(leaves.game)
        self.game.require_fair_dice("search")
        whole_number("depth", depth, 1, MAX_DEPTH)
        self.leaves, self.may_put_off_wins = leaves, leaves.may_put_off_wins
        self.is_search, self.before_roll = depth > 1, leaves.before_roll
        self.shallower = Expectimax(leaves, depth - 1) if depth > 1 else None

    def reseed(self, seed: int) -> None:
        self.leaves.reseed(seed)

    def move_values(self, moves: Moves) -> Doubles:
        if self.shallower is None:
            return self.leaves.move_values(moves)
        outcomes = roll_every_way(self.game, moves.afterstates)
        settled = self.game.returns(outcomes.states)
        return_to_go = self.shallower.values(outcomes.states) - settled
        return outcomes.expectation(settled + DISCOUNT * return_to_go)


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("depth", "net", "temperature", *NET_OPTIONS)
    depth = spec.integer("depth", DEFAULT_DEPTH, 1, MAX_DEPTH)
    network = net_option(spec, game, seed)
    leaves = heuristic_evaluator(game) if network is None else load_evaluator(network, game)[0]
    return GreedyAgent(Expectimax(leaves, depth), seed, spec.number("temperature", 0.0))


def net_option(spec: Spec, game: Game, seed: int | None) -> Agent | None:
    """The agent that `net=` names. No built-in search may read a solver's table."""
    passed_on = {key: value for key, value in spec.options.items() if key in NET_OPTIONS}
    if (net := spec.options.get("net")) is None:
        if passed_on:
            raise InputError(f"{min(passed_on)} is an option of net=, which {spec} does not give")
        return None
    if net == "pretrained" or net.startswith(PREFIX) or (net and stored_path(Spec(net, {}))):
        return load_agent(str(Spec(net, passed_on)), game, seed)
    raise InputError(
        f"net must be pretrained, a run folder, a checkpoint or py:module:name, not {net!r}"
    )
