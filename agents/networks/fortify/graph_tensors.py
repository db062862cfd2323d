"""A graph network as a torch module of `GraphArrays`, in which no size of a board is fixed."""

import torch
from torch import Tensor, nn

from dicefort.agents.base import Agent
from dicefort.agents.formats.onnx_policy import Choice
from dicefort.agents.networks.fortify.graph import GraphNetwork
from dicefort.agents.networks.fortify.graph_heads import BUILD, CONTRAST, ERASE, STAND
from dicefort.agents.networks.fortify.graph_layers import BRANCH_SCALE, neighbour_scale
from dicefort.agents.networks.fortify.graph_pass import MOVES, STANDING
from dicefort.agents.networks.lookahead import MARGIN
from dicefort.agents.networks.modules import ILLEGAL_LOGIT
from dicefort.agents.networks.shapes import REWARD_PER_LOGIT
from dicefort.envs.fortify.boards import MAX_NODES


class GraphPolicy(nn.Module):
    """As `Policy`. A value network also gives each action's value to every side."""

    def __init__(self, agent: Agent, network: GraphNetwork) -> None:
        super().__init__()
        self.choice, self.gives_rewards = Choice(agent), agent.values_moves
        self.weights = nn.ParameterDict(
            {name: torch.tensor(array) for name, array in network.arrays().items()}
        )
        self.scales = nn.Parameter(torch.tensor([*map(neighbour_scale, range(MAX_NODES))]))

    def forward(
        self,
        node_inputs: Tensor,
        graph_inputs: Tensor,
        lines: Tensor,
        rival: Tensor,
        counters: Tensor,
        side_mask: Tensor,
        effects: Tensor,
        action_mask: Tensor,
        lapse_rate: Tensor,
    ) -> tuple[Tensor, ...]:
        vectors, is_legal = (
            self._vectors(node_inputs, graph_inputs, lines, rival),
            action_mask.bool(),
        )
        logits = torch.where(is_legal, self._scores(vectors, effects), ILLEGAL_LOGIT)
        if self.gives_rewards:
            standings = counters @ vectors @ self.weights["heads"][STANDING]
            by_side = [_side_values(logits, standings, side_mask)]
            values = by_side[0][:, :, 0].float()
            if self.choice.temperature:  # Otherwise the scores rank the moves with less rounding.
                logits = values / REWARD_PER_LOGIT
        else:
            values, by_side = logits.log_softmax(1), []
        if self.choice.has_lapses:
            no_wins = torch.zeros_like(values)  # A 6 always saves the opponent.
            chances = self.choice.with_lapses(values, is_legal, no_wins, lapse_rate[:, None])
        else:
            chances = self.choice.probabilities(logits, is_legal)
        return chances, torch.where(is_legal, values, ILLEGAL_LOGIT), *by_side

    def _vectors(self, nodes: Tensor, whole: Tensor, lines: Tensor, rival: Tensor) -> Tensor:
        """(games, nodes, channels), from the last layer."""
        weights, ends = self.weights, lines.flatten(1)
        others = torch.stack([lines[:, :, 1], lines[:, :, 0]], 2).flatten(1)
        is_line = (ends != others).float()
        degrees = torch.zeros_like(nodes[:, :, 0]).scatter_add(1, ends, is_line)
        scales, is_node = self.scales[degrees.long()][:, :, None], (degrees > 0).float()[:, None]
        shared = whole[:, None] @ weights["graph_input"] + weights["biases"][0]
        vectors: Tensor = (nodes @ weights["node_input"] + shared).relu()
        for matrices, bias in zip(weights["mixing"], weights["biases"][1:], strict=True):
            sent = _at(vectors, others) * is_line[:, :, None]
            near = torch.zeros_like(vectors).scatter_add(1, ends[:, :, None].expand_as(sent), sent)
            mean = is_node @ vectors / is_node.sum(2, keepdim=True)
            operands = vectors, near * scales, mean, _at(vectors, rival[:, None])
            sums = sum(
                (each @ matrix for each, matrix in zip(operands, matrices, strict=True)), bias
            )
            vectors = vectors + BRANCH_SCALE * sums.relu()
        return vectors

    def _scores(self, vectors: Tensor, effects: Tensor) -> Tensor:
        heads, (ends, builds, erased) = self.weights["heads"][MOVES], effects.unbind(2)
        here, there = _at(vectors, ends), _at(vectors, erased)
        erasing: Tensor = there @ heads[ERASE] + (there - here).relu() @ heads[CONTRAST]
        scores: Tensor = here @ heads[STAND] + builds.float() * (here @ heads[BUILD])
        return scores + (erased >= 0).float() * erasing


def _at(vectors: Tensor, nodes: Tensor) -> Tensor:
    """The vectors of (games, count) nodes; and 0 for a node of -1."""
    places = nodes.clamp(min=0)[:, :, None].expand(-1, -1, vectors.shape[2])
    return vectors.gather(1, places) * (nodes >= 0).float()[:, :, None]


def _side_values(scores: Tensor, standings: Tensor, side_mask: Tensor) -> Tensor:
    """(games, actions, sides), as `write_values`; in doubles, which keep sure wins apart."""
    is_in = side_mask.float()[:, None]
    is_movers = (is_in.cumsum(2) * is_in == 1).float()
    logits = standings[:, None] + is_in.log() + is_movers * scores[:, :, None]
    margins = is_in.double() * MARGIN
    chances = margins + logits.double().softmax(2) * (1 - margins.sum(2, keepdim=True))
    return chances - (1 - chances) / (torch.ones_like(margins).sum(2, keepdim=True) - 1)
