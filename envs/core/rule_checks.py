"""Finding the mistakes in a new game's rules, which compiled code would crash on or pass over."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from dicefort.envs.core.game import Game
from dicefort.envs.core.hooks import Help, Heuristic, Hooks
from dicefort.envs.core.scoring import score_states
from dicefort.envs.core.state import State
from dicefort.envs.core.tree import Moves
from dicefort.envs.core.words import Words
from dicefort.envs.engine.bits import has_bit
from dicefort.envs.engine.dice import draw_keys
from dicefort.envs.engine.fingerprints import check_unchanged
from dicefort.envs.engine.numba_internals import COMPILE_ERRORS
from dicefort.envs.engine.rules import (
    DIE,
    LEGAL_AT,
    MOVER,
    NOBODY,
    OUT,
    STATE_HEADER,
    Rules,
    allow_nothing,
    count_legal,
)
from dicefort.support.arrays import Ints
from dicefort.support.checks import whole_number
from dicefort.support.errors import InputError

MAX_PLAYERS = 63  # `state[OUT]` has a bit for each.
MAX_FACES = 100
_MOST_DICE_IN_A_ROW = 10_000
# Spare words before the legal actions, which catch a field that `state_fields` leaves out.
_GAP = 64
_STATES_DRAWN = 20


class RulesError(InputError):
    """A game's rules or sizes break the engine's contract."""


def check_game(game: Game, decisions: int = 300, seed: int = 0) -> None:
    """Test `game`, a `Game` of your own, and raise an `InputError` for its first mistake.

    It plays `decisions` random moves with the rules as plain Python, where every index is checked.
    Then it compiles them, and tries the hooks. `seed` fixes the moves and the dice.
    """
    whole_number("decisions", decisions, 1)
    check_rules(game)
    try:
        whole_number("num_players", game.num_players, 2, MAX_PLAYERS)
        whole_number("num_actions", game.num_actions, 1)
        whole_number("state_fields", game.config[LEGAL_AT], STATE_HEADER)
        dry_run = _DryRun(game, np.random.default_rng(seed))
        with np.errstate(all="ignore"):  # Compiled integers wrap round silently too.
            played = dry_run.play(decisions)
        _compile(game, played[0], dry_run.rolling)
        _check_words(game, played)
        _check_hooks(game, played)
    except ValueError as error:
        raise RulesError(f"game {game.name!r}: {error}") from error.__cause__


def check_rules(game: Game) -> None:
    """That the game has rules, and that their compiled code, if any, is still true to them."""
    if not isinstance(getattr(game, "rules", None), Rules):
        raise RulesError(f"game {game.name!r}: its class must set rules = Rules(start, play, ...)")
    check_unchanged(game.rules)


class _DryRun:
    """Random play in Python, where every index is checked, on states that have a gap."""

    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        self.game, self.rng = game, rng
        self.config = game.config.copy()
        self.gap = slice(self.config[LEGAL_AT], self.config[LEGAL_AT] + _GAP)
        self.config[LEGAL_AT] += _GAP
        self.config.flags.writeable = False
        self.rolling: Ints | None = None
        """A state with a die in the air, without its gap."""

    def play(self, decisions: int) -> list[Ints]:
        """The states that were reached, without their gaps."""
        played, state = [], self._open()
        for _ in range(decisions):
            played.append(state)
            self._forfeit(state)
            state = self._move(state)
            if state[MOVER] == NOBODY:
                played.append(state)
                state = self._open()
        return [self.game.seal(np.delete(state, self.gap)) for state in played]

    def _open(self) -> Ints:
        state, key = np.zeros(self.game.state_size + _GAP, np.int64), self._key()
        self._call("start", state, key)
        self._check(self._roll("start", state, key), state)
        if state[MOVER] == NOBODY:
            raise RulesError("a game ends before its first decision")
        return state

    def _forfeit(self, before: Ints) -> None:
        state = before.copy()
        self._call("forfeit", state)
        self._check(self._roll("forfeit", state, self._key()), state)

    def _move(self, before: Ints) -> Ints:
        action, key = self.rng.choice(self._legal(before)), self._key()
        state, afresh = before.copy(), before.copy()
        allow_nothing(self.config, afresh)
        for each in state, afresh:
            if (turns := self._call("play", each, action, key)) not in (0, 1):
                raise RulesError(f"play must return 1 for a turn, or 0, but returned {turns!r}")
            last = self._roll("play", each, key)
        self._check(last, state)
        if self._legal(state) != self._legal(afresh):
            raise RulesError(
                f"after {last}, actions of the decision before are still allowed: "
                f"call allow_nothing before allowing the new ones{self._where(state)}"
            )
        return state

    def _roll(self, last: str, state: Ints, key: int) -> str:
        """Land the dice; return the name of the rule that ran last."""
        dice = np.random.default_rng(key)
        for _ in range(_MOST_DICE_IN_A_ROW):
            if state[DIE] == 0:
                return last
            whole_number(
                f"state[DIE] after {last}", state[DIE], 0, max(MAX_FACES, self.game.most_faces)
            )
            if self.rolling is None:
                self.rolling = np.delete(state, self.gap)
            face = self._call("draw", state, draw_keys(dice, 1)[0])
            self._land(state, np.int64(face))
            last = "land"
        raise RulesError("the dice never stop: land must set state[DIE] to 0 after the last one")

    def _land(self, state: Ints, face: np.int64) -> None:
        """Games take turns with one scratch, so what it held must make no difference."""
        again, leftovers = state.copy(), self.rng.integers(1, 4, self.game.scratch_size)
        self._call("land", state, face, self.game.new_scratch())
        self._call("land", again, face, leftovers)
        if not np.array_equal(state, again):
            raise RulesError("land reads scratch before writing it: it may hold anything at first")

    def _check(self, last: str, state: Ints) -> None:
        if problem := self._problem_with(state):
            raise RulesError(f"{last} leaves {problem}{self._where(state)}")
        for seat in np.arange(self.game.num_players):
            reward = self._call("payoff", state, seat)
            if reward is None or not -1 <= reward <= 1:
                raise RulesError(
                    f"payoff must return -1 to 1, but returned {reward}{self._where(state)}"
                )
            seen = np.zeros(self.game.observation_size, np.float32)
            self._call("observe", state, seat, seen)
            if (wrong := np.flatnonzero(~((seen >= 0) & (seen <= 1)))).size:
                raise RulesError(
                    f"observe must write 0 to 1, but out[{wrong[0]}] is {seen[wrong[0]]:g}"
                    f"{self._where(state)}"
                )

    def _problem_with(self, state: Ints) -> str | None:
        mover, allowed = state[MOVER], count_legal(self.config, state)
        if allowed > len(self._legal(state)):
            return f"an action allowed that is not below num_actions, {self.game.num_actions}"
        if mover == NOBODY:
            return "actions allowed in a finished game: call end_game" if allowed else None
        if not 0 <= mover < self.game.num_players:
            return f"state[MOVER] at {mover}, which is not a seat"
        if state[OUT] >> mover & 1:
            return f"seat {mover} to move, though it is out: pass the turn, or call end_game"
        return None if allowed else "a decision with no legal action: call allow, or end_game"

    def _call(self, name: str, state: Ints, *arguments: Any) -> Any:
        game = self.game
        try:
            result = getattr(game.rules, name)(self.config, state, *arguments)
        except IndexError as error:
            raise RulesError(
                f"{name} reaches past an array: {error}. Its sizes are observation_size "
                f"{game.observation_size}, state_fields {self.gap.start}, scratch_size "
                f"{game.scratch_size}, and {len(game.config)} for the config with its header"
            ) from error
        except Exception as error:
            raise RulesError(f"{name} raised {type(error).__name__}: {error}") from error
        if state[self.gap].any():
            field = self.gap.start + np.flatnonzero(state[self.gap])[-1]
            raise RulesError(f"{name} writes state[{field}], but state_fields is {self.gap.start}")
        return result

    def _legal(self, state: Ints) -> list[int]:
        actions = range(self.game.num_actions)
        return [action for action in actions if has_bit(state, self.gap.stop, action)]

    def _key(self) -> int:
        key: int = draw_keys(self.rng, 1)[0]
        return key

    def _where(self, state: Ints) -> str:
        return f" (the state's fields are {state[: self.gap.start].tolist()})"


def _compile(game: Game, decision: Ints, rolling: Ints | None) -> None:
    kernels, config = game.kernels, game.config
    action = State(game, decision).legal_actions()[0]
    first_uses: dict[str, Callable[[], object]] = {
        "start": game.started,
        "play": lambda: kernels.play(config, decision.copy(), action, 0),
        "forfeit": lambda: kernels.forfeit(config, decision.copy()),
        "payoff": lambda: game.returns(decision[None]),
        "observe": lambda: game.observations(decision[None]),
    }
    if rolling is not None:
        first_uses["land"] = lambda: kernels.land(config, rolling, 1, game.new_scratch())
    for name, use in first_uses.items():
        try:
            use()
        except COMPILE_ERRORS as error:
            raise RulesError(f"{name} cannot be compiled: {_cause_of(error)}") from error


def _cause_of(error: Exception) -> str:
    """Numba nests a message for each call, and the innermost comes first."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))  # Colours.
    if plain := re.search(r"name '(\w+)': Cannot determine Numba type of <class 'function'>", text):
        return f"decorate {plain[1]} with @rule"
    innermost = re.split(r"Failed in nopython mode pipeline.*", text.partition("During:")[0])[-1]
    cause = innermost.strip().partition("\n")[0]
    if re.match("NRT required|Only accept returning of array", cause):
        cause = "a rule cannot make a list, an array or text; use scratch"
    for file, line in re.findall(r'(?:During: .* at |File ")(.+?)(?: \(|", line )(\d+)', text):
        if "numba" not in Path(file).parts:
            return f"{cause} ({file}, line {line})"
    return cause


def _check_words(game: Game, played: list[Ints]) -> None:
    for action in range(game.num_actions):
        game.describe(action)
    for array in played:
        state = State(game, array)
        try:
            text = json.dumps(state.position())
        except TypeError as error:
            raise RulesError(f"write_position must give JSON values: {error}") from error
        can_read = type(game).read_position is not Game.read_position
        if can_read and not state.is_over and game.from_position(json.loads(text)) != state:
            raise RulesError(
                f"read_position does not give back the state that was written as {text}: "
                "set every field, DIE and the legal actions included"
            )


def _check_hooks(game: Game, played: list[Ints]) -> None:
    hooks = game.hooks
    if not isinstance(hooks, Hooks):
        raise RulesError("its class must set hooks = Hooks(...), or leave hooks alone")
    for name, kind in {"help": Help, "words": Words, "variants": Mapping}.items():
        if not isinstance(getattr(hooks, name), kind):
            raise RulesError(f"the {name} hook must be a {kind.__name__}")
    if hooks.heuristic is not None:
        _check_heuristic(game, hooks.heuristic, [each for each in played if each[MOVER] != NOBODY])
    if hooks.picture is not None:
        endings = [each for each in played if each[MOVER] == NOBODY]
        _check_picture([State(game, each) for each in [*played[:_STATES_DRAWN], *endings[:1]]])


def _check_heuristic(game: Game, heuristic: Heuristic, decisions: list[Ints]) -> None:
    if not isinstance(heuristic, Heuristic):
        raise RulesError("the heuristic hook must be Heuristic(score), where score is a rule")
    states = np.array(decisions)
    if heuristic.before_roll:
        moved = Moves(game, states).afterstates
        states = np.concatenate([states, moved[moved[:, MOVER] != NOBODY]])
    check_unchanged(heuristic.score)
    config = game.config.copy()
    config.flags.writeable = states.flags.writeable = False
    for state, values in zip(states, game.returns(states), strict=True):
        where = f" (the state's fields are {state[: config[LEGAL_AT]].tolist()})"
        try:
            with np.errstate(all="ignore"):
                answer: object = heuristic.score(config, state, game.new_scratch(), values)
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            raise RulesError(f"the heuristic raised {problem}{where}") from error
        if answer is not None:
            raise RulesError("the heuristic must write into values, and return nothing")
        if not np.isfinite(values).all():
            raise RulesError(f"the heuristic must write finite values, not {values}{where}")
    try:
        score_states(game, heuristic, states[:1])
    except COMPILE_ERRORS as error:
        cause = _cause_of(error).replace("decorate score ", f"decorate {heuristic.score.__name__} ")
        raise RulesError(f"the heuristic cannot be compiled: {cause}") from error


def _check_picture(states: list[State]) -> None:
    svg = resolve_name("dicefort.envs.drawing:svg")  # Drawing builds on this package.
    sizes = set()
    for state in states:
        try:
            sizes.add(svg(state).partition("viewBox")[0])
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            raise RulesError(f"the picture of {state.position()} failed: {problem}") from error
    if len(sizes) > 1:
        raise RulesError("the picture must have one size for all states, as a video's frames do")
