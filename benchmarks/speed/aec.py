"""One game at a time: the AEC envs against PettingZoo's and OpenSpiel's."""

import random
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from timing import Runner, Settings, print_ratios, race, runner


def _any_of(legal: Sequence[int]) -> int:
    return int(legal[int(random.random() * len(legal))])


def _aec_moves(env: Any) -> Iterator[None]:
    """PettingZoo's usual loop. The steps that retire finished agents are paid but not counted."""
    env.reset(seed=0)
    while True:
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(_any_of(observation["action_mask"].nonzero()[0]))
                yield
        env.reset()


def _openspiel_moves(env: Any) -> Iterator[None]:
    while True:
        step = env.reset()
        while not step.last():
            seen = step.observations
            step = env.step([_any_of(seen["legal_actions"][seen["current_player"]])])
            yield


def _playing(moves: Iterator[None]) -> Runner:
    return runner(moves.__next__, 1)


def against_peers(settings: Settings) -> None:
    from open_spiel.python import rl_environment
    from pettingzoo.classic import connect_four_v3

    from dicefort.envs import fortify_v0, fortress_v0

    fortress, fortify, connect_four, pig = race(
        settings,
        *(_playing(_aec_moves(each.env())) for each in (fortress_v0, fortify_v0, connect_four_v3)),
        _playing(_openspiel_moves(rl_environment.Environment("pig"))),
    )
    print_ratios(
        [
            ("Fortress, AEC", fortress, "PettingZoo `connect_four_v3`", connect_four),
            ("Fortify, AEC", fortify, "PettingZoo `connect_four_v3`", connect_four),
            ("Fortress, AEC", fortress, "OpenSpiel `pig`, `rl_environment`", pig),
        ]
    )
    print(f"\nPettingZoo {version('pettingzoo')}, OpenSpiel {version('open_spiel')}.")
