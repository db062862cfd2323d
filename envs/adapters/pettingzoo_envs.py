"""PettingZoo's AEC and parallel interfaces, for any game.

Destroyed players stay in `agents` and are skipped; everyone terminates or truncates together.
The envs check call order and bounds themselves, since PettingZoo's wrappers cost more than a step.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from dicefort.envs.adapters.common import (
    ENV_OPTIONS,
    MASK,
    RENDER_FPS,
    RENDER_MODES,
    Layout,
    Renderer,
    ResetNeededError,
    observation_box,
    position_in,
)
from dicefort.envs.adapters.forfeits import AUTO
from dicefort.envs.adapters.single import SingleGame
from dicefort.envs.core.batch import DEFAULT_MAX_TURNS
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import game_with
from dicefort.envs.core.state import State
from dicefort.envs.engine.stepping import RUNNING, TERMINATED, TRUNCATED
from dicefort.support.arrays import Floats
from dicefort.support.checks import unknown
from dicefort.support.errors import InputError

Info = dict[str, Any]


class _Players:
    """What the two interfaces share."""

    def __init__(
        self,
        game: Game | str,
        *,
        layout: str = "dict",
        render_mode: str | None = None,
        max_turns: int | None = DEFAULT_MAX_TURNS,
        on_illegal: str = AUTO,
        **game_options: Any,
    ) -> None:
        self.game = game = game_with(game, game_options, ENV_OPTIONS)
        self._single = SingleGame(game, max_turns, on_illegal)
        self._layout = Layout(layout, game)
        self._renderer = Renderer()
        self.render_mode = self._renderer.check(render_mode)
        self.metadata = {
            "name": f"{game.name}_v{game.observation_version}",
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(game.num_players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.observation_spaces = {agent: self._layout.space() for agent in self._seats}
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(game.num_actions) for agent in self._seats
        }
        self.state_space = observation_box(game)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the observation space of `agent`, a name such as "player_0"."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the discrete action space of `agent`, a name such as "player_0"."""
        return self.action_spaces[agent]

    @property
    def game_state(self) -> State:
        """The `State` of the game, with any loaded dice dealt afresh."""
        self._require_reset("game_state")
        return self._single.state()

    def state(self) -> Floats:
        """Return seat 0's flat observation. In the built-in games, that shows the whole table."""
        self._require_reset("state()")
        return self._single.observation_of(0)

    def render(self) -> Any:
        """Return the game as text or RGB pixels, or show it in a window, by `render_mode`."""
        self._require_reset("render()")
        return self._renderer.render(self._single.state(), self.render_mode)

    def close(self) -> None:
        self._renderer.close()

    def _require_reset(self, use: str) -> None:
        if not self._single.has_begun:
            raise ResetNeededError(f"call reset() before {use}")


class GameAECEnv(_Players, AECEnv):  # type: ignore[misc]
    """A game as a PettingZoo AEC env, in which the agents "player_0", "player_1", ... take turns.

    A destroyed player stays in `agents` and is skipped, and all agents finish together.

    - `game` is a `Game` or a name, and any `game_options` take the place of its own.
    - `layout` is the form of an observation. "dict" has "observation" and "action_mask", and
      "rllib" names the first "observations". "box" is the bare array, with the mask in the info.
      "graph" is as `Game.as_graph` gives it.
    - `render_mode` is "ansi", "rgb_array", "human" or None.
    - `max_turns` truncates a game after that many turns of any player. None sets no limit.
    - `on_illegal` says what a masked-out action does. "forfeit" eliminates the mover, and "raise"
      raises an error. "auto" forfeits, but raises once it is clear that the mask is being ignored.
    """

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Begin a game. `seed` fixes the dice, and `options` may give a starting "position"."""
        self._single.reset(seed, position_in(options))
        self.agents = agents = self.possible_agents.copy()
        self.agent_selection = agents[self._single.mover]
        self.rewards = dict.fromkeys(agents, 0.0)
        self._no_rewards = self.rewards.copy()
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = self.terminations.copy()
        self._write_infos()
        self._has_stepped = True
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        single = self._single
        if not self.agents:
            raise ResetNeededError("no episode is under way: call reset() before step()")
        self._has_stepped = True
        if single.status != RUNNING:
            self._was_dead_step(action)
            return
        seat = single.mover
        rewards = single.step(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        if rewards is None:
            self.rewards = self._no_rewards.copy()
        else:
            self.rewards = dict(zip(self.possible_agents, rewards, strict=True))
            self._accumulate_rewards()
        self._write_infos()  # Anew, since wrappers write into them and hand them on.
        if single.status == RUNNING:
            self.agent_selection = self.possible_agents[single.mover]
        else:
            self._end_episode(seat)
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Any:
        single, seat = self._single, self._seats.get(agent)
        if seat != single.mover:
            self._require_reset("observe()")
        if seat is None:
            raise unknown("agent", agent, self._seats)
        return self._layout.pack(single.observation_of(seat), single.mask_of(seat))

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, Info]:
        if not self.agents:
            raise ResetNeededError("no episode is under way: call reset() before last()")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._require_reset("agent_iter()")
        return self._agents_in_turn(max_iter)

    def _agents_in_turn(self, turns_left: int) -> Iterator[str]:
        self._has_stepped = True
        while self.agents and turns_left > 0:
            if not self._has_stepped:
                raise RuntimeError("call step() or reset() in each pass of a loop over agent_iter")
            self._has_stepped = False
            turns_left -= 1
            yield self.agent_selection

    def _end_episode(self, last_mover: int) -> None:
        single, agents = self._single, self.possible_agents
        self.terminations = dict.fromkeys(agents, single.status == TERMINATED)
        self.truncations = dict.fromkeys(agents, single.status == TRUNCATED)
        seat = single.mover if single.status == TRUNCATED else (last_mover + 1) % len(agents)
        self.agent_selection = agents[seat]

    def _write_infos(self) -> None:
        single = self._single
        self.infos: dict[str, Info] = {
            agent: {"illegal_actions": single.illegal_actions[seat]}
            for agent, seat in self._seats.items()
        }
        if not self._layout.has_mask:
            for agent, seat in self._seats.items():
                self.infos[agent][MASK] = single.mask_of(seat)


class GameParallelEnv(_Players, ParallelEnv):  # type: ignore[misc]
    """A game as a PettingZoo parallel env, with the agents "player_0", "player_1" and so on.

    Only the mover's action counts. Every other agent's mask allows action 0 alone, as a pass.
    "active_agent" in each info is the mover's seat, or -1 at the end.

    `game`, `game_options`, `layout`, `render_mode`, `max_turns` and `on_illegal` are as in
    `make_aec_env`.
    """

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Info]]:
        """Begin a game, and return each agent's observation and info, as two dicts.

        `seed` fixes the dice, and `options` may give a "position" to begin from.
        """
        self._single.reset(seed, position_in(options))
        self.agents = self.possible_agents.copy()
        return self._views()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]]:
        """Play the mover's entry of `actions`, a dict by agent.

        Return five dicts by agent: observations, rewards, terminations, truncations and infos.
        """
        single, agents = self._single, self.possible_agents
        if not self.agents:
            raise ResetNeededError("no episode is under way: call reset() before step()")
        if not isinstance(actions, Mapping) or agents[single.mover] not in actions:
            raise InputError(f"actions must map {agents[single.mover]}, the mover, to an action")
        rewards = single.step(actions[agents[single.mover]]) or [0.0] * len(agents)
        if single.status != RUNNING:
            self.agents = []
        observations, infos = self._views()
        return (
            observations,
            dict(zip(agents, rewards, strict=True)),
            dict.fromkeys(agents, single.status == TERMINATED),
            dict.fromkeys(agents, single.status == TRUNCATED),
            infos,
        )

    def _views(self) -> tuple[dict[str, Any], dict[str, Info]]:
        single, observations, infos = self._single, {}, {}
        for agent, seat in self._seats.items():
            mask = single.mask_of(seat)
            if seat != single.mover:
                mask[0] = 1
            observations[agent] = self._layout.pack(single.observation_of(seat), mask)
            info: Info = {
                "active_agent": single.mover,
                "illegal_actions": single.illegal_actions[seat],
            }
            infos[agent] = info if self._layout.has_mask else {**info, MASK: mask}
        if self.render_mode == "human":
            self.render()
        return observations, infos


make_aec_env = GameAECEnv
make_parallel_env = GameParallelEnv
