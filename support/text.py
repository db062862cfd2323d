"""Turning the bytes of a user's file into text."""

import json
import re

from dicefort.support.errors import InputError


class NotTextError(InputError):
    def __init__(self, source: str, line: int, encoding: str) -> None:
        self.line, self.cause = line, f"line {line} is not {encoding}"
        super().__init__(f"{source}: {self.cause}; save it as UTF-8")


def decode(content: bytes, source: str, encoding: str | None = None) -> str:
    """Read `encoding`, or else UTF-8, UTF-16 or UTF-32, which alone show what they are."""
    codec = encoding or json.detect_encoding(content)
    try:
        return content.decode(codec).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(codec, "replace")
        line = len(re.split(r"\r*\n|\r", before))
        raise NotTextError(source, line, encoding or codec.removesuffix("-sig").upper()) from None
    except (LookupError, ValueError):
        raise InputError(f"{codec[:40]!r} is not a known encoding, as cp1252 is") from None
