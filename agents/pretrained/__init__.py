"""The networks that ship with dicefort, and their levels of difficulty."""

from pathlib import Path

from dicefort.agents.base import Agent
from dicefort.agents.formats.headers import read_header
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.values import GreedyAgent
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import make_game

FOLDER = Path(__file__).parent
ANY_BOARD = FOLDER / "fortify-any-board.safetensors"
LEVELS = ("easy", "medium", "hard", "expert")

# Below expert, a move that costs this much reward is played e times less often than the best.
# So a lower level mostly makes small mistakes, as a person does.
_CARELESSNESS = {
    "fortress": {"easy": 0.3, "medium": 0.12, "hard": 0.05},
    "fortify": {"easy": 0.1, "medium": 0.05, "hard": 0.028},
}


def weights_for(game: Game) -> Path | None:
    """The file trained for this very variant, or else for any Fortify board."""
    if game.name not in _CARELESSNESS:
        return None
    if game.name == "fortress":
        # Players see neither the dice's bias nor the size of a coin.
        visible = {option: game.options[option] for option in ("num_players", "gambling")}
        game = make_game(game.name, **visible)
    for path in sorted(FOLDER.glob(f"{game.name}*.safetensors")):
        if path != ANY_BOARD and read_header(path).own_game(path) == game:
            return path
    return ANY_BOARD if game.name == "fortify" and ANY_BOARD.exists() else None


def has_pretrained(game: Game) -> bool:
    return weights_for(game) is not None


def build(spec: Spec, game: Game, seed: int | None) -> Agent:
    spec.allow_only("level", "temperature")
    level, temperature = spec.choice("level", "expert", LEVELS), spec.number("temperature", 0.0)
    if level != "expert" and temperature:
        raise ValueError("a level sets how carelessly pretrained plays, so it takes no temperature")
    if (path := weights_for(game)) is None:
        raise ValueError(
            f"there is no pretrained agent for {game}: use expectimax, or make one with "
            "dicefort train"
        )

    from dicefort.agents.formats.checkpoints import read_checkpoint
    from dicefort.agents.networks.agent import NetworkAgent

    network = read_checkpoint(path, game, stand_in=True)
    if level == "expert":
        return NetworkAgent(network, seed, temperature)
    return GreedyAgent(network.evaluator(), seed, _CARELESSNESS[game.name][level])
