"""Turning an agent spec, the same string everywhere, into an agent."""

import os
from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from dicefort.agents import external
from dicefort.agents.base import Agent, RandomAgent
from dicefort.agents.spec_syntax import Spec, splits
from dicefort.agents.values import Evaluator
from dicefort.envs.core.game import Game
from dicefort.envs.core.registry import as_game, game_taking
from dicefort.support.checks import unknown
from dicefort.support.errors import InputError

# Each module has `build(spec, game, seed)`, and is imported on demand since some need torch.
_BUILT_IN = {
    "heuristic": "dicefort.agents.heuristics",
    "expectimax": "dicefort.agents.search.expectimax",
    "mcts": "dicefort.agents.search.mcts",
    "perfect": "dicefort.agents.solvers.perfect",
    "pretrained": "dicefort.agents.pretrained",
}
AGENT_NAMES = ("random", *_BUILT_IN)


def load_agent(spec: object, game: Game | str | None = None, seed: int | None = 0) -> Agent:
    """Return an `Agent` for `game`, a `Game` or a name.

    `spec` is usually a string, with any options after colons, as in "mcts:sims=50":

    - "random" and "heuristic" are the baselines.
    - "expectimax" searches to a `depth`, and "mcts" for `sims` simulations. Each takes a `net` to
      judge positions, such as "pretrained".
    - "perfect" plays a solvable game exactly, and "pretrained" is the shipped network.
    - A path names a run folder, a checkpoint, an .onnx file or a MaskablePPO .zip. One that runs
      code as it loads needs `trust=true`.
    - "py:module:name" calls your function `name(game, seed)` to get an agent.

    The option `level`, which is "easy", "medium", "hard" or "expert", sets how well an agent plays.
    `temperature` makes it sample its moves.

    `spec` may also be an object: an `Agent`, an `Evaluator`, a MaskablePPO model, a torch module
    from observations to logits, a function `f(observations, masks)` that returns an action for each
    row, or anything with `choose(state)` or `act(batch, rows)`.

    You may leave out `game` if the agent was made for one. `seed` fixes the agent's random choices,
    and None draws fresh ones.
    """
    game = game_of(spec) if game is None else as_game(game)
    if not isinstance(spec, str | os.PathLike):
        return external.adopt(spec, game, seed)
    parsed = parse_spec(spec)
    agent = (_build_level if "level" in parsed.options else _build)(parsed, game, seed)
    agent.name = os.fspath(spec)
    return agent


def load_evaluator(source: object, game: Game) -> tuple[Evaluator, str]:
    """An evaluator itself, or that of an agent or spec; and a name for it."""
    if isinstance(source, Evaluator):
        evaluator, name = source, external.name_of(source)
    elif (agent := load_agent(source, game)).evaluator:
        evaluator, name = agent.evaluator, agent.name
    else:
        raise InputError(f"agent {agent.name!r} does not judge positions")
    if evaluator.game != game:
        raise InputError(f"the evaluator {name!r} judges {evaluator.game}, not {game}")
    return evaluator, name


def parse_spec(spec: str | os.PathLike[str]) -> Spec:
    """A `Path` never means a built-in agent, and no file's own name is read as options or code."""
    if not isinstance(spec, str):
        return Spec(os.fspath(Path(spec).absolute()), {})
    # A stranger may name a file `a.zip:trust=true` or `py:module:name`, for `*` to pick up.
    for name, rest in splits(spec):
        if ":" in name and os.path.lexists(name):
            path = os.path.join(os.curdir, name)  # noqa: PTH118  (Path drops the dot)
            return Spec(path, Spec.parse(f".{rest}").options)
    return Spec.parse(spec)


def stored_path(spec: Spec) -> Path | None:
    """The run folder or file that a spec names, or None for built-in and `py:` agents."""
    if spec.target in AGENT_NAMES or spec.target.startswith(external.PREFIX):
        return None
    path = Path(os.path.expanduser(spec.target))  # noqa: PTH111  (Path's raises on unknown users)
    if os.path.exists(path):  # noqa: PTH110  (Path's raises on names that are too long)
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"no run folder or checkpoint is at {spec.target}")
    raise unknown("agent", spec.target, [*AGENT_NAMES, "py:module:name", "a run folder or file"])


def game_of(*specs: object, options: Collection[str] = ()) -> Game:
    """The game of the first run folder, checkpoint or agent object, a search's `net` included.

    Failing those, the built-in game that takes `options`, unless any game would.
    """
    for spec in specs:
        if own := external.own_game(spec):
            return own
        if isinstance(spec, str | os.PathLike):
            parsed = parse_spec(spec)
            if path := stored_path(Spec(parsed.options.get("net") or parsed.target, {})):
                from dicefort.agents.formats import stored

                return stored.game_of(path)
    if {*options} - {"num_players"}:
        return as_game(game_taking(options))
    raise InputError(
        "no agent here says which game it plays, so name the game with --game (in Python, game=)"
    )


def _build_level(spec: Spec, game: Game, seed: int | None) -> Agent:
    from dicefort.agents.levels import EXPERT, LEVELS, at_level

    level = spec.choice("level", EXPERT, LEVELS)
    if level == EXPERT:
        return _build(spec, game, seed)
    if spec.number("temperature", 0.0):
        raise InputError(f"a level sets how carelessly {spec.target} plays: give no temperature")
    expert = _build(spec, game, seed)
    others = {key: text for key, text in spec.options.items() if key != "level"}
    expert.name = str(Spec(spec.target, others))
    return at_level(expert, level, seed)


def _build(spec: Spec, game: Game, seed: int | None) -> Agent:
    if path := stored_path(spec):
        from dicefort.agents.formats import stored

        return stored.build(spec, path, game, seed)
    if spec.target == "random":
        spec.allow_only()
        return RandomAgent(game, seed)
    if spec.target.startswith(external.PREFIX):
        return external.build(spec, game, seed)
    agent: Agent = import_module(_BUILT_IN[spec.target]).build(spec, game, seed)
    return agent
