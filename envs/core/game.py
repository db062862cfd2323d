"""The base of every game: compiled `Rules`, their options, and the words for what happens."""

from __future__ import annotations

import json
import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from dicefort.envs.core.batch import DEFAULT_MAX_TURNS, Batch
from dicefort.envs.core.batch_base import integers
from dicefort.envs.core.built_in import BUILT_IN
from dicefort.envs.core.hooks import Graph, Hooks
from dicefort.envs.core.simulator import Simulator
from dicefort.envs.core.state import (
    Event,
    Rows,
    State,
    Transition,
    distinct_outcomes,
    key_of,
    settle,
)
from dicefort.envs.engine.bits import words_for
from dicefort.envs.engine.checksums import ALL_SOUND, checksum_keys, first_unsound, seal_all
from dicefort.envs.engine.dice import draw_keys
from dicefort.envs.engine.fingerprints import is_ours, take_fingerprint
from dicefort.envs.engine.rules import FACES, MOVER, Rules
from dicefort.envs.engine.state_kernels import StateKernels, state_kernels, write_masks
from dicefort.support.arrays import Doubles, Floats, Ints, Masks, as_array
from dicefort.support.checks import IllegalActionError, one_of, whole_number
from dicefort.support.errors import InputError, refusing_input

if TYPE_CHECKING:
    from dicefort.envs.core.cuda_batch import CudaBatch


class Game(ABC):
    """One variant of a game: its rules, and the options that it was made with.

    Get one from `make_game`. `new_state` then begins a single game, `batch` plays many at once, and
    `simulator` gives a model to plan with. A game has these attributes:

    - `name` and `options` make an equal game, as `make_game(game.name, **game.options)`.
    - `num_players` and `num_sides` count the seats and the sides. `sides[seat]` is a seat's side.
    - `num_actions` and `observation_size` are the lengths of a mask and of an observation.
    - `fair_dice` is False if the dice are loaded.
    - `hooks` holds its optional parts, such as its heuristic and its picture.

    To add a game, subclass this. Set `name` and `rules`, and define `describe` and
    `write_position`. `dicefort.envs.authoring` has all else that you need.
    """

    name: ClassVar[str]
    rules: ClassVar[Rules]
    hooks: ClassVar[Hooks] = Hooks()
    observation_version: ClassVar[int] = 0
    usual_config: ClassVar[Mapping[int, int]] = {}
    """Values of config fields, by index. Where all hold, batches use code compiled for them."""
    fair_dice = True
    most_faces = FACES
    """Of any of its dice. A game of your own need only set it past `check_game`'s limit."""
    hidden_fields: slice | None = None
    """The part of a state's array that no player can see."""

    def __init_subclass__(cls, **arguments: Any) -> None:
        """A subclass under a new name may have other rules, so it inherits only display hooks."""
        super().__init_subclass__(**arguments)
        names = {vars(base)["name"] for base in cls.__mro__ if "name" in vars(base)}
        if len(names) > 1 and "name" in vars(cls) and "hooks" not in vars(cls):
            cls.hooks = cls.hooks.only("picture", "words", "table")

    def __init__(
        self,
        *,
        options: Mapping[str, Any],
        num_players: int,
        num_actions: int,
        observation_size: int,
        state_fields: int,
        num_sides: int | None = None,
        config_fields: Sequence[int] = (),
        scratch_size: int = 0,
    ) -> None:
        """Give the engine the sizes of a variant. A subclass calls this from its own constructor.

        - `options` holds every argument of that constructor, as JSON values.
        - `num_players` is from 2 to 63. Seat `i` is on side `i % num_sides`, and by default alone.
        - `num_actions` and `observation_size` are the lengths of a mask and of an observation.
        - `state_fields` is one more than the index of the last field that the rules use.
        - `config_fields` are the integers that the rules read from `config[CONFIG_HEADER]` on.
        - `scratch_size` is the length of the working memory that the rule `land` is given.
        """
        self.options = dict(options)
        self.num_players = num_players
        self.num_sides = num_sides or num_players
        self.sides = tuple(seat % self.num_sides for seat in range(num_players))
        self.num_actions = num_actions
        self.observation_size = observation_size
        self.state_size = state_fields + words_for(num_actions) + 1  # The last is a checksum.
        self.scratch_size = scratch_size
        header = [num_players, self.num_sides, state_fields, words_for(num_actions)]
        header += [num_actions, observation_size]
        self.config: Ints = np.array([*header, *config_fields], np.int64)

    # What a game defines.

    @abstractmethod
    def describe(self, action: int) -> str:
        """Return `action` in words, such as "monster 6 attacks wall 3"."""

    @abstractmethod
    def write_position(self, array: Ints) -> dict[str, Any]:
        """Return the state whose row is `array` as a position: a dict of JSON values."""

    def read_position(self, position: object, array: Ints) -> None:
        """Write `position`, as `write_position` gives it, into `array`, a newly started state.

        Define this to let games begin from a position. Raise `ValueError` if it is not a valid one.
        """
        raise InputError(f"{self.name} cannot begin from a position")

    def describe_in(self, array: Ints, action: int) -> str:
        """Return `action` in words, as they are in the state whose row is `array`."""
        return self.describe(action)

    def differs_only_in_house_rules(self, other: Game) -> bool:
        """Return whether `other` has the same seats, board and actions as this variant."""
        return self == other

    def board_of(self, array: Ints) -> Any:
        """Return the board of the state whose row is `array`, for `State.board`."""
        raise AttributeError(f"{self.name} has no board")

    def narrate_move(self, before: Ints, action: int, after: Ints) -> list[Event]:
        """Return the `Event`s of playing `action`, from the state row `before` to `after`."""
        seat = int(before[MOVER])
        return [Event("move", seat, f"Player {seat}: {self.describe(action)}.")]

    def narrate_die(self, before: Ints, face: int, after: Ints) -> list[Event]:
        """Return the `Event`s of a die showing `face`, from the state row `before` to `after`."""
        seat = int(before[MOVER])
        return [Event("roll", seat, f"Player {seat} rolls a {face}.", {"face": face})]

    def deal(self, states: Ints, keys: Ints) -> None:
        """Draw the `hidden_fields` of the rows `states` afresh, in place, each from one of `keys`.

        By default they are drawn as a new game would draw them.
        """
        for state, key in zip(states, keys.tolist(), strict=True):
            state[self.hidden_fields] = self.started(key)[self.hidden_fields]

    # States.

    def new_state(self, rng: np.random.Generator) -> State:
        """Return the first decision of a new game, rolled with the NumPy generator `rng`."""
        return self.open(int(draw_keys(rng, 1)[0])).state

    def open(self, dice: int | Sequence[int]) -> Transition:
        """Begin a game with the given `dice`, and return the `Transition` to its first decision.

        `dice` is a list of the faces that fall, or an integer key that fixes them, such as
        `Batch.dice_key` gives.
        """
        return settle(self, self.started(key_of(dice) or 0), dice, [])

    def from_position(self, position: object, rng: np.random.Generator | None = None) -> State:
        """Return the `State` of `position`, a dict such as `State.position` gives.

        The game must not be over. The NumPy generator `rng` draws what a position does not show,
        such as where loaded dice lie. Without it, that is the same at every call.
        """
        if isinstance(position, Mapping) and position.get("to_move", 0) is None:
            raise InputError("to_move is null, so the game is over: a position must be a decision")
        array = self.started(0 if rng is None else int(draw_keys(rng, 1)[0]))
        with refusing_input():
            self.read_position(position, array)
        return State(self, self.seal(array))

    def openings(self) -> list[tuple[float, State]]:
        """Return every possible first decision, as a list of (probability, `State`).

        This is refused for loaded dice, and for Fortress with more than two players.
        """
        self.require_fair_dice("listing openings")
        return distinct_outcomes(self, self.started())

    def opening_arrays(self) -> tuple[Doubles, Ints]:
        """Return `openings` as two arrays: the probabilities, and the state rows."""
        chances, states = zip(*self.openings(), strict=True)
        return np.array(chances), self.as_rows(states)

    @overload
    def batch(
        self,
        size: int,
        seed: int | None = 0,
        device: Literal["cpu"] = "cpu",
        *limits: Any,
        **options: Any,
    ) -> Batch: ...

    @overload
    def batch(self, size: int, *arguments: Any, **options: Any) -> Batch | CudaBatch: ...

    def batch(
        self,
        size: int,
        seed: int | None = 0,
        device: str = "cpu",
        max_turns: int | None = DEFAULT_MAX_TURNS,
        on_illegal: str = "raise",
        *,
        streams: ArrayLike | None = None,
        restart: bool = True,
        threads: int | None = None,
    ) -> Batch | CudaBatch:
        """Return a `Batch` of `size` games that step together, in which you play every seat.

        - `seed` fixes the dice, and None draws fresh ones.
        - `device` is "cpu", or "cuda" or "cuda:N" for a `CudaBatch`, which uses torch tensors.
        - `max_turns` truncates a game after that many turns. None sets no limit.
        - `on_illegal` says what a masked-out action does: "raise" an error, or "forfeit" the game.
        - `streams` has an integer for each game, by default its index. Games that have the same one
          get the same dice.
        - With `restart=False`, an ended game waits for `Batch.begin`, and its `to_move` is -1.
        - `threads` is the most threads to use. By default, it is one for each core.

        The last two are for the CPU only.
        """
        name = str(device)  # It may be a torch.device.
        if one_of("device", re.sub(r":\d+$", "", name), ["cpu", "cuda"]) == "cpu":
            return Batch(self, size, seed, max_turns, on_illegal, streams, restart, threads)
        if not restart or threads is not None:
            raise InputError("restart=False and threads are for the device 'cpu' alone")
        from dicefort.envs.core.cuda_batch import CudaBatch  # It imports torch.

        return CudaBatch(self, size, seed, max_turns, on_illegal, streams, name)

    def simulator(self) -> Simulator:
        """Return a `Simulator`, which steps any states of this game, many at once."""
        return Simulator(self)

    # Many states at once, as rows of an array.

    def hide(self, states: Ints) -> Ints:
        """Return the rows `states` as agents get them, with whatever is hidden drawn afresh.

        The draw depends only on what the players can see.
        """
        if self.hidden_fields is None:
            return states
        seen = self.as_rows(states).copy()
        seen[:, self.hidden_fields] = 0
        self.deal(seen, self.seal(seen)[:, -1].copy())
        return self.seal(seen)

    def observations(self, states: Rows, seats: ArrayLike | None = None) -> Floats:
        """Return what is seen in `states`, as a float32 array of shape (states, observation_size).

        `states` is state rows, or a list of `State`s. `seats` has the observer's seat for each. By
        default that is the mover, or seat 0 where the game is over.
        """
        states = self.as_rows(states)
        if seats is None:
            viewers = np.maximum(states[:, MOVER], 0)
        else:
            viewers = integers("seats", seats, len(states))
            if ((viewers < 0) | (viewers >= self.num_players)).any():
                raise InputError(f"each state needs one seat from 0 to {self.num_players - 1}")
        out = np.empty((len(states), self.observation_size), np.float32)
        self.kernels.observe(self.config, states, viewers, out)
        return out

    def masks(self, states: Rows) -> Masks:
        """Return an int8 array of shape (states, num_actions), with 1 for each legal action.

        `states` is state rows, or a list of `State`s.
        """
        states = self.as_rows(states)
        out = np.empty((len(states), self.num_actions), np.int8)
        write_masks(self.config, states, out)
        return out

    def returns(self, states: Rows) -> Doubles:
        """Return each seat's reward so far, as an array of shape (states, num_players).

        `states` is state rows, or a list of `State`s.
        """
        states = self.as_rows(states)
        out = np.empty((len(states), self.num_players))
        self.kernels.payoffs(self.config, states, out)
        return out

    def as_graph(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Graph:
        """Return Fortify's flat `observations` as the dict of arrays that `layout="graph"` gives.

        `observations` has shape (..., observation_size), and each result keeps its leading axes.
        With N nodes on the largest board, P players and S sides, the keys are:

        - "nodes", (N, P + S + 1), marks each seat's counter, each side's forts, and ruins.
        - "adjacency", (N, N), is 1 where a line joins two nodes.
        - "node_mask", (N,), is 1 for the board's own nodes, and 0 for padding.
        - "globals", (2P + 9,), has the roll and the other facts that belong to no node.
        - "action_mask", (2N + 1,), is `masks` if you give them. Otherwise it is worked out.
        """
        if (convert := self.hooks.graph) is None:
            raise InputError(f"{self} is not played on a graph, so it has no graph layout")
        seen = _ending_in(self.observation_size, "observations", observations, np.float32)
        leading, legal = seen.shape[:-1], None
        if masks is not None:
            legal = _ending_in(self.num_actions, "masks", masks, np.int8)
            if legal.shape[:-1] != leading:
                raise InputError(f"masks of shape {legal.shape} do not go with {seen.shape}")
            legal = legal.reshape(-1, self.num_actions)
        graph = convert(self, seen.reshape(-1, self.observation_size), legal)
        return {key: part.reshape(leading + part.shape[1:]) for key, part in graph.items()}

    def as_rows(self, states: Rows) -> Ints:
        """Return `states`, a list of `State`s or state rows, as a contiguous array of state rows.

        Raise an `InputError` if any has been edited, or belongs to another variant.
        """
        if isinstance(states, list | tuple) and all(isinstance(each, State) for each in states):
            arrays = [self.check_state(each).array for each in states]
            return np.array(arrays, np.int64).reshape(len(arrays), self.state_size)
        if isinstance(states, State):
            raise InputError("this takes many states, so put a single one in a list: [state]")
        rows = as_array("states", states)  # type: ignore[arg-type]
        if rows.shape[1:] != (self.state_size,) or rows.dtype != np.int64:
            raise InputError(
                f"the states of {self} are int64 rows of shape (count, {self.state_size}), as its "
                f"batch or simulator gives them; not {rows.dtype} of shape {rows.shape}"
            )
        rows = rows if rows.flags.carray else rows.copy()
        if (unsound := first_unsound(self.checksum_keys, rows)) != ALL_SOUND:
            raise InputError(f"state {unsound} was altered, or is not a state of this {self}")
        return rows

    def seal(self, states: Ints) -> Ints:
        """Write the checksums of `states`, rows that the rules changed, and return them."""
        seal_all(self.checksum_keys, states.reshape(1, -1) if states.ndim == 1 else states)
        return states

    # Checks.

    def check_action(self, action: Any) -> int:
        """Return `action` as an int, or raise an `InputError` if it is outside the action space."""
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if isinstance(action, bool) or not 0 <= index < self.num_actions:
            raise IllegalActionError(
                f"action {action!r} is outside the action space: "
                f"the whole numbers from 0 to {self.num_actions - 1}"
            )
        return index

    def check_seat(self, seat: object) -> int:
        """Return `seat` as an int, or raise an `InputError` if the game has no such seat."""
        return whole_number("seat", seat, 0, self.num_players - 1)

    def check_state(self, state: object) -> State:
        """Return `state`, or raise an error if it is not a `State` of this variant."""
        if not isinstance(state, State):
            raise TypeError(f"expected a State, not {type(state).__name__}")
        if state.game != self:
            raise InputError(f"this state is of {state.game}, not of {self}")
        return state

    def why_illegal(self, array: Ints, action: int) -> str:
        """Return the message that refuses `action` in the state whose row is `array`."""
        return (
            f"action {action} ({self.describe_in(array, action)}) is illegal "
            f"in the position {json.dumps(self.write_position(array))}"
        )

    def require_fair_dice(self, purpose: str) -> None:
        """Raise an `InputError` if the dice are loaded, saying that `purpose` needs fair ones."""
        if not self.fair_dice:
            raise InputError(f"{purpose} needs fair dice: the bias of loaded dice is hidden")

    # The engine's side.

    @property
    def kernels(self) -> StateKernels:
        """The compiled rules, in the form that the engine calls from Python."""
        return state_kernels(self.rules)

    @property
    def known_config(self) -> tuple[tuple[int, int], ...]:
        """The (field, value) pairs that kernels may take as constants: all the usual, or none."""
        usual = tuple(self.usual_config.items())
        return usual if all(self.config[field] == value for field, value in usual) else ()

    def started(self, key: int = 0) -> Ints:
        """Return the state row before the opening dice land. `key` fixes what is hidden."""
        array = np.zeros(self.state_size, np.int64)
        self.kernels.start(self.config, array, key)
        return self.seal(array)

    def new_scratch(self) -> Ints:
        """Return working memory for one thread's calls of `rules.land`."""
        return np.zeros(self.scratch_size, np.int64)

    @cached_property
    def checksum_keys(self) -> Ints:
        """The integers from which the checksums of this variant's state rows are made."""
        return checksum_keys(self.name_and_options, self.state_size)

    @cached_property
    def identity(self) -> str:
        """Text that is equal exactly when two games have the same rules, options and board."""
        if self.name in BUILT_IN and all(map(is_ours, self.rules)):
            return self.name_and_options
        # A user's name may stand for other rules after an edit, or in another run.
        return f"{self.name_and_options} {take_fingerprint((self.rules, self.config)).digest}"

    @cached_property
    def name_and_options(self) -> str:
        """Text that names this variant in what users keep.

        Unlike the `identity` of a user's game, it is the same in every version of Python.
        """
        return json.dumps([self.name, self.options], sort_keys=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __str__(self) -> str:
        return f"{self.name} ({self.num_players} players)"

    def __repr__(self) -> str:
        return f"<{self}>"


def _ending_in(width: int, what: str, given: ArrayLike, dtype: type) -> np.ndarray:
    array = as_array(what, given)
    if array.shape[-1:] != (width,) or array.dtype.kind not in "biuf":
        raise InputError(
            f"this game's flat {what} are numbers of shape (..., {width}), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array.astype(dtype, copy=False)
