"""The boards and seatings on which a network for any variant trains."""

from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import make_game
from dicefort.training.recipe import Recipe

GAMES_PER_UPDATE = 4
"""How many of the variants take part in one update."""


def training_games(recipe: Recipe) -> list[Game]:
    game, settings = recipe.make_game(), recipe.td
    boards = [{"board": board} for board in settings.boards]
    if settings.generated_boards:
        if (generate := game.hooks.training_variant) is None:
            raise ValueError(f"{game.name} has no generated boards")
        boards += map(generate, range(settings.generated_boards))
    no_teams = {"teams": None} if "teams" in game.options else {}
    boards, seatings = boards or [{}], [no_teams | each for each in settings.seatings] or [{}]
    games = [
        make_game(
            game.name, **game.options | boards[index % len(boards)] | seatings[index % len(seatings)]
        )
        for index in range(max(len(boards), len(seatings)))
    ]
    if games != [game] and not recipe.network.any_board:
        raise ValueError("boards, generated_boards and seatings need network.any_board = true")
    return games
