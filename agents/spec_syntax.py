"""The grammar of an agent spec: a name or path, then any number of `:key=value` options."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from dicefort.support.checks import one_of, whole_number
from dicefort.support.errors import InputError

# Any other colon belongs to a name or a path, as in `py:module:name` or `C:\runs\a`.
_OPTION_START = re.compile(r":(?=[A-Za-z_]\w*=)")


def splits(text: str) -> list[tuple[str, str]]:
    """Each way to cut a spec into a name and the options after it, the longest name first."""
    cuts = [*(found.start() for found in _OPTION_START.finditer(text)), len(text)]
    return [(text[:cut], text[cut:]) for cut in reversed(cuts)]


@dataclass(frozen=True)
class Spec:
    target: str
    options: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Spec":
        target, *pairs = _OPTION_START.split(text.strip())
        if not target or "\0" in text:
            raise InputError(f"the agent spec {text!r} names no agent")
        options: dict[str, str] = {}
        for key, _, value in (pair.partition("=") for pair in pairs):
            if key in options:
                raise InputError(f"the agent spec {text!r} gives {key} twice")
            options[key] = value
        return cls(target, options)

    def __str__(self) -> str:
        return ":".join([self.target, *(f"{key}={value}" for key, value in self.options.items())])

    def allow_only(self, *keys: str) -> None:
        """Besides `level`, which any agent's spec may have."""
        for key in self.options:
            one_of(f"option of {self.target!r}:", key, [*keys, "level"])

    def integer(self, key: str, default: int, low: int, high: int) -> int:
        text = self.options.get(key, str(default))
        return whole_number(
            key, int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text, low, high
        )

    def number(self, key: str, default: float) -> float:
        text = self.options.get(key, str(default))
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise InputError(f"{key} must be a number, 0 or more, not {text!r}")
        return value

    def choice(self, key: str, default: str, choices: Collection[str]) -> str:
        return one_of(key, self.options.get(key, default), choices)


def specs_among(values: Iterable[object]) -> Iterator[Spec]:
    """Those that read as specs. The others may be agent objects, or settings of any kind."""
    for value in values:
        if isinstance(value, str):
            with suppress(InputError):
                yield Spec.parse(value)
