"""An agent as a torch module of observations and masks, which can be traced to ONNX."""

import copy
from pkgutil import resolve_name

import torch
from torch import Tensor, nn

from dicefort.agents.base import Agent
from dicefort.agents.levels import (
    EXPERT,
    LEAST_LOG_CHANCE,
    LEAST_TEMPERATURE,
    RELATIVE_TEMPERATURES,
    expert_of,
    lapse_rate,
    level_of,
)
from dicefort.agents.networks.modules import ILLEGAL_LOGIT, UsersModule
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT
from dicefort.agents.networks.sparse import SparseNetwork
from dicefort.agents.networks.sparse_tensors import SparsePolicy
from dicefort.agents.networks.torch_networks import TorchNetwork, UsersNetwork
from dicefort.agents.q_agent import QAgent
from dicefort.agents.torch_agent import TorchAgent
from dicefort.envs.core.game import Game


def network_of(agent: Agent) -> SparseNetwork | TorchNetwork | None:
    """Its own sparse network, or a copy of its torch network that tracing is free to change."""
    expert = expert_of(agent)
    if isinstance(expert, TorchAgent | QAgent) and expert.module is not None:
        module = _PolicyAlone(copy.deepcopy(expert.module).cpu())
        own = UsersModule(module, agent.game, "the agent")
        return UsersNetwork(expert.network.shape, agent.game, own)
    if isinstance(expert.network, TorchNetwork):
        network = copy.deepcopy(expert.network)
        network.module.cpu()
        return network
    return expert.network if isinstance(expert.network, SparseNetwork) else None


class _PolicyAlone(nn.Module):
    """A module plays by its first output, whatever else it gives."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, observations: Tensor) -> object:
        answer = self.module(observations)
        return answer[0] if isinstance(answer, tuple | list) else answer


def moves_in_tensors(game: Game) -> nn.Module | None:
    """The game's module that plays moves on observations, and so can tell which win at once."""
    features = game.hooks.features and game.hooks.features(game, False)
    if not (features and features.in_tensors):
        return None
    view: nn.Module = resolve_name(features.in_tensors)(game, features)
    return view


class Choice:
    """How an agent turns its network's answer into probabilities, in tensors."""

    def __init__(self, agent: Agent) -> None:
        self.level, self.temperature = level_of(agent), agent.temperature
        self.has_lapses = self.level != EXPERT

    def probabilities(self, logits: Tensor, is_legal: Tensor) -> Tensor:
        """Of an agent without lapses."""
        if self.temperature:
            return (_below_best(logits, is_legal) / self.temperature).softmax(1)
        return (torch.arange(logits.shape[1]) == logits.argmax(1, keepdim=True)).float()

    def with_lapses(
        self, values: Tensor, is_legal: Tensor, is_win: Tensor, rate: Tensor | float
    ) -> Tensor:
        """As `level_probabilities`. `is_win` is 1 for a move that wins at once, and else 0."""
        is_allowed = is_legal & (is_win == is_win.amax(1, keepdim=True))
        scores = _below_best(_below_best(values, is_legal).clamp(min=LEAST_LOG_CHANCE), is_allowed)
        gaps = torch.where(is_allowed, -scores, 0)
        unit = gaps.sum(1, keepdim=True) / is_allowed.float().sum(1, keepdim=True) ** 2
        in_lapse = scores / (LEAST_TEMPERATURE + RELATIVE_TEMPERATURES[self.level] * unit)
        return rate * in_lapse.softmax(1) + (1 - rate) * (scores / LEAST_TEMPERATURE).softmax(1)


class Policy(nn.Module):
    """Gives the agent's probabilities, and its network's value of each action."""

    def __init__(self, agent: Agent, network: SparseNetwork | TorchNetwork) -> None:
        super().__init__()
        self.network = (
            SparsePolicy(network) if isinstance(network, SparseNetwork) else network.module
        )
        self.choice, self.gives_rewards = Choice(agent), agent.values_moves
        self.lapse_rate = lapse_rate(agent.game)
        self.moves = moves_in_tensors(agent.game) if self.choice.has_lapses else None

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        is_legal = action_mask.bool()
        logits: Tensor = self.network(observation, is_legal)
        values = logits * REWARD_PER_LOGIT if self.gives_rewards else logits.log_softmax(1)
        if self.moves is None:
            chances = self.choice.probabilities(logits, is_legal)
        else:
            is_win = _wins(self.moves, observation, is_legal)
            chances = self.choice.with_lapses(values, is_legal, is_win, self.lapse_rate)
        return chances, torch.where(is_legal, values, ILLEGAL_LOGIT)


def _below_best(scores: Tensor, is_allowed: Tensor) -> Tensor:
    scores = torch.where(is_allowed, scores, -torch.inf)
    return scores - scores.amax(1, keepdim=True)


def _wins(moves: nn.Module, observations: Tensor, masks: Tensor) -> Tensor:
    legal = masks.flatten().nonzero()[:, 0]
    is_won = moves(observations[legal // masks.shape[1]], legal % masks.shape[1]).is_won
    wins = torch.zeros_like(masks, dtype=is_won.dtype).flatten().scatter(0, legal, is_won)
    return wins.reshape(masks.shape)
