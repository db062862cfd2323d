"""The boards and seatings on which a network for any variant trains."""

import itertools
from typing import Any

import numpy as np

from dicefort.agents.specs import load_evaluator
from dicefort.agents.values import Evaluator
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with
from dicefort.support.errors import InputError
from dicefort.training.games import TrainingGames
from dicefort.training.generators import holding_generators
from dicefort.training.learner import Learner
from dicefort.training.opponents import Opponents
from dicefort.training.recipe import Recipe

_VARIANTS_PER_UPDATE = 4


class VariantsLearner(Learner):
    """A learner with a batch for each of the variants that `[td]` asks for."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        variants, settings = training_games(recipe), recipe.td
        self._networks = [self.network.for_game(game) for game in variants]
        self._at_once = min(len(variants), _VARIANTS_PER_UPDATE)
        self.games = [
            TrainingGames(
                Opponents(recipe.opponents, game, -(-settings.games // self._at_once), self.past),
                recipe.seed * len(variants) + index,
                settings.max_turns,
            )
            for index, game in enumerate(variants)
        ]

    @property
    def steps_per_update(self) -> int:
        return self._at_once * len(self.games[0].batch) * self.recipe.td.rollout

    def choose_variants(self, rng: np.random.Generator) -> list[tuple[Any, TrainingGames]]:
        """Those of one update, each with the network as it plays there."""
        chosen = rng.choice(len(self.games), self._at_once, replace=False)
        return [(self._networks[index], self.games[index]) for index in chosen]

    @holding_generators()
    def teachers_values(self, game: Game) -> Evaluator:
        return load_evaluator(self.teacher if game == self.game else self.recipe.init, game)[0]


def training_games(recipe: Recipe) -> list[Game]:
    game, settings = recipe.make_game(), recipe.td
    boards = [{"board": board} for board in settings.boards]
    if settings.generated_boards:
        if (generate := game.hooks.training_variant) is None:
            raise InputError(f"{game.name} has no generated boards")
        styles = itertools.cycle(settings.generated_styles)
        boards += map(generate, range(settings.generated_boards), styles)
    no_teams = {"teams": None} if "teams" in game.options else {}
    boards, seatings = boards or [{}], [no_teams | each for each in settings.seatings] or [{}]
    games = [
        game_with(game, boards[index % len(boards)] | seatings[index % len(seatings)])
        for index in range(max(len(boards), len(seatings)))
    ]
    if games != [game] and not recipe.network.any_board:
        raise InputError("boards, generated_boards and seatings need network.any_board = true")
    return games
