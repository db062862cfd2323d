"""What kind of agent a run made, and keeping it."""

import warnings
from pathlib import Path

from dicefort.agents.base import Agent
from dicefort.agents.external import CheckedEvaluator, UsersAgent
from dicefort.agents.formats.checkpoints import write_checkpoint
from dicefort.agents.networks.functions import FunctionNetwork
from dicefort.agents.networks.trainable import TrainableNetwork
from dicefort.agents.q_agent import QAgent
from dicefort.agents.recurrent import RecurrentAgent
from dicefort.agents.spec_syntax import Spec
from dicefort.agents.specs import AGENT_NAMES
from dicefort.envs.core.opponents import Opponent
from dicefort.support.files import write_atomically

CHECKPOINT_FILE, ONNX_FILE = "kept-agent.safetensors", "kept-agent.onnx"


def is_built_in(agent: Opponent) -> bool:
    """Whether `agent` came from a spec that names nothing of the user's."""
    # These have the user's names for them, which may be anything.
    if not isinstance(agent, Agent) or isinstance(agent, UsersAgent | RecurrentAgent):
        return False
    if isinstance(agent.network, FunctionNetwork) or isinstance(agent.evaluator, CheckedEvaluator):
        return False
    return names_nothing_else(Spec.parse(agent.name))


def names_nothing_else(spec: Spec) -> bool:
    """Whether a spec is of a built-in agent, with no network but a built-in one."""
    return spec.target in AGENT_NAMES and spec.options.get("net", spec.target) in AGENT_NAMES


def looks_ahead(agent: Agent) -> bool:
    """Whether it is known to consult the rules while it plays."""
    return agent.values_moves or (is_built_in(agent) and not agent.is_uniform)


def inputs_of(agent: Agent) -> str:
    """The plain "observation", the game's "features", or for any other agent the whole "state"."""
    if network := agent.network:
        is_plain = network.shape.kind == "mlp" or network.shape.imports_code
        return "observation" if is_plain else "features"
    is_function = isinstance(agent, UsersAgent) and agent.is_function
    is_plain = is_function or agent.is_uniform or isinstance(agent.given, RecurrentAgent)
    return "observation" if is_plain else "state"


def keep(agent: Agent, folder: Path, steps: int) -> str | None:
    """Its spec, in which a file is named from `folder`; None if it is code."""
    if is_built_in(agent):
        return agent.name
    if isinstance(agent, QAgent) and agent.module is None:
        return None
    try:
        if isinstance(agent.network, FunctionNetwork):
            from dicefort.agents.formats.export import onnx_model

            path = folder / (name := ONNX_FILE)
            write_atomically(path, onnx_model(agent, path))
        elif isinstance(agent.network, TrainableNetwork):
            write_checkpoint(agent.network, folder / (name := CHECKPOINT_FILE), steps)
        else:
            return None
    except OSError:  # Such as a full disk: the job fails, and is tried again.
        raise
    except Exception as error:  # The result stands without it.
        message = f"the run's results are saved, but its agent could not be kept: {error}"
        warnings.warn(message, stacklevel=2)
        return None
    return f"{name}:temperature={agent.temperature}" if agent.temperature else name
