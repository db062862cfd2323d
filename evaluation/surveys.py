"""Surveys of a board, for any agent spec."""

from dicefort.agents.specs import load_agent
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.fortify.game import Fortify
from dicefort.envs.fortify.surveys import Survey as Survey
from dicefort.envs.fortify.surveys import play_survey


def survey(
    game: Fortify,
    agent: object = "random",
    games: int = 1000,
    seed: int = 0,
    max_turns: int = DEFAULT_MAX_TURNS,
) -> Survey:
    return play_survey(game, load_agent(agent, game, seed), games, seed, max_turns)
