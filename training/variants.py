"""The boards and seatings on which a network for any variant trains."""

import functools
import itertools
from typing import Annotated, Any

from pydantic import Field, field_validator

from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_taking, game_with, make_game
from dicefort.support.errors import InputError
from dicefort.training.settings import Section


class VariantSettings(Section):
    boards: Annotated[list[Any], Field(max_length=1024)] = []
    """To train on instead of the game's own."""
    generated_boards: Annotated[int, Field(ge=0, le=16384)] = 0
    """How many generated maps to train on as well."""
    generated_styles: Annotated[list[str], Field(min_length=1)] = ["open"]
    """The styles that those maps take in turn."""
    generated_nodes: list[Annotated[int, Field(ge=4, le=1024)]] = []
    """The sizes that they take in turn; by default, 10 to 40 nodes, and to 90 for a citadel."""
    size_groups: Annotated[int, Field(ge=1, le=64)] = 1
    """For a network that mixes boards in a batch. Each group of sizes gets as many steps as
    another, though games on small boards are far shorter."""
    seatings: list[dict[str, int]] = []
    """Options of the game, such as `num_players` and `teams`. Each entry has a batch of games."""

    @field_validator("boards")
    @classmethod
    def _spell_out(cls, boards: list[Any]) -> list[Any]:
        name = game_taking(["board"])
        return [make_game(name, board=board).options["board"] for board in boards]


def generated_boards(game: Game, settings: VariantSettings) -> list[Any]:
    if not settings.generated_boards:
        return []
    if (generate := game.hooks.training_variant) is None:
        raise InputError(f"{game.name} has no generated boards")
    styles = itertools.cycle(settings.generated_styles)
    return [
        generate(index, next(styles), settings.generated_nodes)["board"]
        for index in range(settings.generated_boards)
    ]


def training_games(game: Game, settings: VariantSettings, network: TrainableNetwork) -> list[Game]:
    """The boards, mixed or one by one, and the seatings take each other in turn."""
    boards = [*settings.boards, *generated_boards(game, settings)]
    maps: list[dict[str, Any]] = [{"board": board} for board in boards] or [{}]
    no_teams = {"teams": None} if "teams" in game.options else {}
    seatings = [no_teams | each for each in settings.seatings] or [{}]
    if len(boards) > 1 and network.mixes_boards:
        maps = [{"boards": group} for group in _by_size(game, boards, settings.size_groups)]
        seatings = [each for each in seatings for _ in maps]

    # A seating is repeated to weight it, and a game of many boards is slow to make.
    @functools.cache
    def make(place: int, seating: frozenset[tuple[str, int | None]]) -> Game:
        return game_with(game, maps[place] | dict(seating))

    games = [
        make(index % len(maps), frozenset(seatings[index % len(seatings)].items()))
        for index in range(max(len(maps), len(seatings)))
    ]
    if games != [game] and not network.shape.any_board:
        raise InputError("boards, generated_boards and seatings need network.any_board = true")
    return games


def _by_size(game: Game, boards: list[Any], count: int) -> list[list[Any]]:
    """`count` groups of about as many boards each, from the smallest boards to the largest."""
    if (count := min(count, len(boards))) > 1:
        boards = sorted(boards, key=lambda board: game_with(game, {"board": board}).num_actions)
    return [boards[len(boards) * n // count : len(boards) * (n + 1) // count] for n in range(count)]
