"""What kind of agent a run made, and keeping it."""

import warnings
from pathlib import Path
from typing import Any

from dicefort.agents.base import Agent, RandomAgent
from dicefort.agents.external import FunctionAgent, ObjectAgent
from dicefort.agents.formats.checkpoints import write_checkpoint
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.sparse import SparseAgent
from dicefort.agents.policy_value import PolicyValueAgent
from dicefort.agents.recurrent import RecurrentAgent
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import AGENT_NAMES
from dicefort.agents.values import CheckedEvaluator, GreedyAgent
from dicefort.support.files import write_atomically

CHECKPOINT_FILE, ONNX_FILE = "kept-agent.safetensors", "kept-agent.onnx"
_PLAIN_NETWORKS = ("mlp", "py:")


def is_built_in(agent: object) -> bool:
    """Whether `agent` came from a spec that names nothing of the user's."""
    if not (isinstance(agent, Agent) and _is_ours(agent)):
        return False
    # These have the user's names for them, which may be anything.
    if isinstance(agent, FunctionAgent | ObjectAgent | PolicyValueAgent):
        return False
    if isinstance(getattr(agent, "evaluator", None), CheckedEvaluator):
        return False
    return names_nothing_else(Spec.parse(agent.name))


def names_nothing_else(spec: Spec) -> bool:
    """Whether a spec is of a built-in agent, with no network but a built-in one."""
    return spec.target in AGENT_NAMES and spec.options.get("net", spec.target) in AGENT_NAMES


def values_moves(agent: object) -> bool:
    """Whether it plays by trying each move on a value function or a search."""
    is_value_network = isinstance(agent, SparseAgent) and not agent.network.has_policy
    return is_value_network or isinstance(agent, GreedyAgent)


def looks_ahead(agent: Agent) -> bool:
    """Whether it is known to consult the rules while it plays."""
    return values_moves(agent) or (is_built_in(agent) and not isinstance(agent, RandomAgent))


def inputs_of(agent: Agent) -> str:
    """The plain "observation", the game's "features", or for any other agent the whole "state"."""
    shape = getattr(getattr(agent, "network", None), "shape", None)
    if isinstance(shape, NetworkShape):
        return "observation" if shape.kind.startswith(_PLAIN_NETWORKS) else "features"
    is_plain = isinstance(agent, FunctionAgent | PolicyValueAgent | RandomAgent | RecurrentAgent)
    return "observation" if is_plain or hasattr(agent, "model_policy") else "state"


def keep(agent: Any, folder: Path, steps: int) -> str | None:
    """Its spec, in which a file is named from `folder`; None if it is code."""
    if is_built_in(agent):
        return str(agent.name)
    if not _is_ours(agent):
        return None
    try:
        if hasattr(agent, "module"):
            from dicefort.agents.formats.export import onnx_model

            path = folder / (name := ONNX_FILE)
            write_atomically(path, onnx_model(agent, path))
        elif hasattr(agent, "network") and type(agent.network.agent()) is type(agent):
            write_checkpoint(agent.network, folder / (name := CHECKPOINT_FILE), steps)
        else:
            return None
    except OSError:  # Such as a full disk: the job fails, and is tried again.
        raise
    except Exception as error:  # The result stands without it.
        warnings.warn(f"the agent could not be kept: {error}", stacklevel=2)
        return None
    return f"{name}:temperature={agent.temperature}" if agent.temperature else name


def _is_ours(agent: Agent) -> bool:
    """A user's subclass may play in any way."""
    return type(agent).__module__.startswith("dicefort.")
