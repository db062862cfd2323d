"""Reinforcement learning on two dice games, Fortress and Fortify.

`make_game` makes a game, and `load_agent` an agent to play it. `train` makes a better agent,
`evaluate` measures one, and `solve` gives the exact values of a small game. Importing
`dicefort.envs` registers the Gymnasium and PettingZoo environments.

These terms recur in the docstrings:

- A seat is a player's index, from 0. A side is a team, or a seat that plays alone.
- The mover is the seat that must decide now. An action is a whole number, from 0.
- A variant is a game with particular options, such as Fortify for three on a certain board.
- A spec is a string that names an agent, such as "heuristic" or "runs/fortify-1".
- State rows hold many states in one int64 array, with a row for each. Batches and simulators give
  them. You may index, join and copy rows, but not edit them.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dicefort.agents.base import Agent as Agent
    from dicefort.agents.environments import make_sb3_vec_env as make_sb3_vec_env
    from dicefort.agents.formats.export import export_onnx as export_onnx
    from dicefort.agents.formats.sb3_models import save_checkpoint as save_checkpoint
    from dicefort.agents.networks.fortify.graph_arrays import (
        graph_network_inputs as graph_network_inputs,
    )
    from dicefort.agents.q_agent import QAgent as QAgent
    from dicefort.agents.recurrent import RecurrentAgent as RecurrentAgent
    from dicefort.agents.search.gumbel import search as search
    from dicefort.agents.solvers import solve as solve
    from dicefort.agents.solvers.mdp import tabular_mdp as tabular_mdp
    from dicefort.agents.specs import load_agent as load_agent
    from dicefort.agents.torch_agent import TorchAgent as TorchAgent
    from dicefort.envs.adapters.make_jax import make_jax_env as make_jax_env
    from dicefort.envs.adapters.pettingzoo_envs import make_aec_env as make_aec_env
    from dicefort.envs.adapters.pettingzoo_envs import make_parallel_env as make_parallel_env
    from dicefort.envs.core.game import Game as Game
    from dicefort.envs.core.registry import make_game as make_game
    from dicefort.envs.core.registry import register_game as register_game
    from dicefort.envs.core.replay import Replay as Replay
    from dicefort.envs.core.state import State as State
    from dicefort.evaluation.analysis import analyze as analyze
    from dicefort.evaluation.harness import evaluate as evaluate
    from dicefort.evaluation.tournaments import tournament as tournament
    from dicefort.play.web_export import export_web as export_web
    from dicefort.suite.sweeps.runner import sweep as sweep
    from dicefort.suite.trial import make_task as make_task
    from dicefort.support.errors import InputError as InputError
    from dicefort.training.exploit import exploit as exploit
    from dicefort.training.trainer import train as train

__version__ = "0.3.0"

_HOMES = {
    "Agent": "agents.base",
    "Game": "envs.core.game",
    "InputError": "support.errors",
    "QAgent": "agents.q_agent",
    "RecurrentAgent": "agents.recurrent",
    "Replay": "envs.core.replay",
    "State": "envs.core.state",
    "TorchAgent": "agents.torch_agent",
    "analyze": "evaluation.analysis",
    "evaluate": "evaluation.harness",
    "exploit": "training.exploit",
    "export_onnx": "agents.formats.export",
    "export_web": "play.web_export",
    "graph_network_inputs": "agents.networks.fortify.graph_arrays",
    "load_agent": "agents.specs",
    "make_aec_env": "envs.adapters.pettingzoo_envs",
    "make_game": "envs.core.registry",
    "make_jax_env": "envs.adapters.make_jax",
    "make_parallel_env": "envs.adapters.pettingzoo_envs",
    "make_sb3_vec_env": "agents.environments",
    "make_task": "suite.trial",
    "register_game": "envs.core.registry",
    "save_checkpoint": "agents.formats.sb3_models",
    "search": "agents.search.gumbel",
    "solve": "agents.solvers",
    "sweep": "suite.sweeps.runner",
    "tabular_mdp": "agents.solvers.mdp",
    "tournament": "evaluation.tournaments",
    "train": "training.trainer",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dicefort' has no attribute {name!r}")
    return getattr(import_module(f"dicefort.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
