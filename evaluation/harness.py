"""`evaluate`: one agent against another, raw and with the luck taken out."""

from collections.abc import Callable
from typing import Any

from dicefort.agents.specs import game_of
from dicefort.envs.batch import DEFAULT_MAX_TURNS
from dicefort.envs.checks import whole_number
from dicefort.envs.game import Game
from dicefort.envs.registry import as_game
from dicefort.evaluation.luck import LuckMeter, choose_yardstick
from dicefort.evaluation.matches import rounds, seated
from dicefort.evaluation.regret import RegretMeter
from dicefort.evaluation.results import Evaluation, Scoreboard

MAX_GAMES = 10**12


def evaluate(
    agent: object,
    game: Game | str | None = None,
    against: object = "random",
    games: int = 10_000,
    seed: int = 0,
    luck: object = None,
    max_turns: int = DEFAULT_MAX_TURNS,
    *,
    blunders: int = 5,
    on_progress: Callable[[int], None] | None = None,
) -> Evaluation:
    game = game_of(agent) if game is None else as_game(game)
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = whole_number("seed", seed, 0)
    max_turns = whole_number("max_turns", max_turns, 1)
    board = Scoreboard()
    with seated([agent, against], game, seed) as (player, opponent):
        yardstick = choose_yardstick(luck, game)
        regret = (
            RegretMeter(yardstick.evaluator, blunders) if yardstick and yardstick.is_exact else None
        )
        for played in rounds(game, games, seed, max_turns):
            meter = LuckMeter(yardstick, played) if yardstick else None
            if regret:
                regret.begin(played)
            for step in played.play(player, opponent):
                if meter:
                    costs = meter.follow(step)
                    if regret:
                        regret.follow(step, costs)
            if regret:
                regret.end(played)
            board.add(played, meter.luck if meter else None)
    figures: dict[str, Any] = board.raw_figures()
    if yardstick:
        figures |= board.adjusted_figures(yardstick.is_exact) | {"luck": yardstick.name}
    return Evaluation(
        player.name,
        opponent.name,
        game.name,
        game.options,
        seed,
        max_turns,
        regret=regret.summary() if regret else None,
        **figures,
    )
