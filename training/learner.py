"""What every algorithm shares: a network, games to learn from, and the loop of updates."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from dicefort.agents.base import Agent
from dicefort.agents.networks.compiled import CompiledNetwork
from dicefort.agents.networks.kinds import network_class
from dicefort.agents.networks.shapes import NetworkShape
from dicefort.agents.networks.trainable import Arrays, TrainableNetwork
from dicefort.envs.core.game import Game
from dicefort.envs.core.opponents import Opponent
from dicefort.support.errors import InputError
from dicefort.training.compiled_adam import CompiledAdam
from dicefort.training.games import RewardShaper, TrainingGames
from dicefort.training.opponents import PAST, Opponents, PastSelves
from dicefort.training.optimiser import Optimiser
from dicefort.training.settings import LearnerSettings, Schedule
from dicefort.training.variants import training_games

if TYPE_CHECKING:
    from dicefort.training.recipe import Recipe

Figures = dict[str, float]

_THREAD_SAFE_DEVICES = ("cpu", "cuda")


class Variant(NamedTuple):
    """A batch of one variant of the game, and the learner's networks as they play there."""

    games: TrainingGames
    network: TrainableNetwork
    player: TrainableNetwork


class Meter(NamedTuple):
    """Is told of what a learner uses, for a budget."""

    count_steps: Callable[[int], None]
    """Its own moves, those of imitation included."""
    count_model_calls: Callable[[int], None]
    """The states that it gets from the rules, outside its games."""
    charge: Callable[[Opponent], Opponent]
    """Gives an opponent whose moves are counted, if they should be."""


class Learner(ABC):
    """An algorithm is a subclass that has `Settings` and defines `learn_once`.

    Each update draws its chance from the seed and its own step count, so that no generator has a
    state to save, and a resumed run goes on exactly as an unbroken one would.
    """

    Settings: ClassVar[type[LearnerSettings]]
    recipe_defaults: ClassVar[Mapping[str, Any]] = {}
    learns_values = False
    """Whether it learns the values of moves by looking ahead, and not a policy from play alone."""
    can_imitate = True
    takes_shaped_rewards = False

    def __init__(
        self, recipe: Recipe, shape_rewards: RewardShaper | None = None, meter: Meter | None = None
    ) -> None:
        if shape_rewards and not self.takes_shaped_rewards:
            raise InputError(f'only algorithm = "ppo" takes shape_rewards, not {recipe.algorithm}')
        self.recipe, self.settings, self.game = recipe, recipe.settings, recipe.make_game()
        self.steps, self.meter = 0, meter
        self.progress = 0.0
        """The share of the run that was done before this update, which the schedules follow."""
        self.network, self.optimiser = self.make_network()
        self.player = self.network
        """The network that plays. Agents call it from several threads, which `mps` cannot take,
        so there it is a copy on the CPU."""
        if not recipe.device.startswith(_THREAD_SAFE_DEVICES):
            kind = type(self.network)
            self.player = kind.new(recipe.network, self.game, self.learns_values, recipe.seed)
        temperature = 0.0 if self.learns_values else 1.0
        self.past = PastSelves(self.player, temperature) if recipe.opponents.get(PAST) else None
        self.opponents: list[Opponents] = []
        """Whoever plays the seats that it does not learn from."""
        self.variants = self.make_variants(shape_rewards)
        self.teacher: Callable[[Game], Agent] | None = None
        """While there is one, updates imitate the agent that it gives for each variant."""

    @abstractmethod
    def learn_once(self, rng: np.random.Generator) -> Figures:
        """Play a rollout and learn from it; return figures to log."""

    # The loop.

    def updates(self, progress: Callable[[], float] | None = None) -> Iterator[Figures]:
        """Learn until the budget is spent, giving the figures of each update.

        `progress` gives the share that is spent. By default, the budget is the recipe's steps.
        """
        while (done := progress() if progress else self.steps / self.recipe.steps) < 1:
            self.progress = done
            figures = self.run_update(np.random.default_rng([self.recipe.seed, self.steps]))
            self.steps += self.steps_per_update
            if not (np.isfinite(list(figures.values())).all() and self.optimiser.is_finite()):
                raise InputError(
                    f"training diverged at step {self.steps:,}: the loss or a weight is NaN or "
                    "infinite; try a lower learning_rate"
                )
            yield figures | {"learning_rate": self.learning_rate}

    def run_update(self, rng: np.random.Generator) -> Figures:
        """One update: `learn_once`, with the opponents and the optimiser made ready for it."""
        self._update_player()
        if self.past and not self.teacher:
            self.past.choose(self.progress, rng)
        if self.meter:
            self.meter.count_steps(self.steps_per_update)
        with self.optimiser.running(self.recipe.threads, rng):
            return self.learn_once(rng)

    def agent(self) -> Agent:
        """The network as it now is, which may go on learning."""
        self._update_player()
        return self.player.agent()

    def _update_player(self) -> None:
        if self.player is not self.network:
            self.player.load_arrays(self.network.arrays())

    # What an algorithm works with.

    @property
    def variants_at_once(self) -> int:
        return 1

    @property
    def sees_every_seat(self) -> bool:
        """Whether an opponent's decisions are steps of the learner's too."""
        return False

    def choose_variants(self, rng: np.random.Generator) -> list[Variant]:
        """Those to play in one update."""
        count = min(len(self.variants), self.variants_at_once)
        return [
            self.variants[each] for each in rng.choice(len(self.variants), count, replace=False)
        ]

    @property
    def steps_per_update(self) -> int:
        at_once = max(min(len(self.variants), self.variants_at_once), 1)
        return at_once * -(-self.settings.games // at_once) * self.settings.rollout

    @property
    def learning_rate(self) -> float:
        return self.settings.learning_rate * self.decay(self.settings.learning_rate_schedule)

    def decay(self, schedule: Schedule) -> float:
        """What a schedule now leaves of its starting value."""
        if schedule == "cosine":
            return (1 + math.cos(math.pi * self.progress)) / 2
        return 1 - self.progress if schedule == "linear" else 1

    # Setting up.

    @classmethod
    def network_class(cls, shape: NetworkShape) -> type[TrainableNetwork]:
        return network_class(shape, may_compile=not cls.learns_values)

    def make_network(self) -> tuple[TrainableNetwork, Optimiser]:
        recipe, kind = self.recipe, self.network_class(self.recipe.network)
        network = kind.new(recipe.network, self.game, self.learns_values, recipe.seed)
        if isinstance(network, CompiledNetwork):
            return network, CompiledAdam(network, recipe)
        from dicefort.training.torch_adam import TorchAdam

        return network, TorchAdam(network, recipe)

    def make_variants(self, shape_rewards: RewardShaper | None) -> list[Variant]:
        recipe, variants = self.recipe, list[Variant]()
        games = training_games(self.game, recipe.variants, self.network)
        size = -(-self.settings.games // min(len(games), self.variants_at_once))
        for index, game in enumerate(games):
            opponents = self.add_opponents(recipe.opponents, game, size)
            seed = recipe.seed * len(games) + index
            batch = TrainingGames(
                opponents, seed, self.settings.max_turns, shape_rewards, self.sees_every_seat
            )
            network = self.network.for_game(game)
            if isinstance(network, CompiledNetwork) and not network.shares_weights(self.network):
                raise InputError(
                    f"one {recipe.network.kind} network cannot learn {self.game} and {game}"
                )
            variants.append(Variant(batch, network, self.player.for_game(game)))
        return variants

    def add_opponents(
        self, weights: Mapping[str, float], game: Game, size: int, present: Agent | None = None
    ) -> Opponents:
        opponents = Opponents(weights, game, size, self.past, present)
        if self.meter:
            opponents.agents = [each and self.meter.charge(each) for each in opponents.agents]
        self.opponents.append(opponents)
        return opponents

    # Resuming.

    def game_arrays(self) -> dict[str, np.ndarray]:
        """The live arrays of the games under way."""
        return {
            f"{index}/{name}": array
            for index, variant in enumerate(self.variants)
            for name, array in variant.games.batch.state_dict().items()
        }

    def state_dict(self) -> dict[str, np.ndarray]:
        parts = {"games": self.game_arrays(), "past": self.past.state_dict() if self.past else {}}
        saved = {f"{part}/{key}": each for part in parts for key, each in parts[part].items()}
        return saved | self.optimiser.state_dict() | {"steps": np.array(self.steps)}

    def load_state_dict(self, saved: Arrays) -> None:
        self.steps = int(saved["steps"].item())
        for key, array in self.game_arrays().items():
            array[...] = saved[f"games/{key}"]
        if self.past:
            self.past.load_state_dict(
                {key.removeprefix("past/"): saved[key] for key in saved if key.startswith("past/")}
            )
        self.optimiser.load_state_dict(saved)
        if not self.optimiser.is_finite():
            raise InputError("a weight is NaN or infinite")
