"""Turning the bytes of a user's file into text."""

import json
import re
import warnings
from math import inf

from dicefort.support.errors import InputError

WESTERN = "Windows-1252"
"""The code page of Excel's plain CSV in Western Europe and the Americas."""

# What Russian or Japanese text, or UTF-8 with a stray byte, looks like when read as Western.
_GARBLED = re.compile("[^\0-\x7f]{3}|[ÂÃÅ][^\0-\x7f]")


class NotTextError(InputError):
    def __init__(self, line: int) -> None:
        super().__init__(f"line {line} is not UTF-8; save the file as UTF-8")
        self.line = line


def decode(content: bytes, source: str, code_page: str = WESTERN) -> str:
    """Read UTF-8, UTF-16 or UTF-32; or `code_page`, with a warning that names `source`."""
    from charset_normalizer import from_bytes

    # Left to rank the candidates, it garbles or refuses short files, even valid UTF-8.
    encodings = [json.detect_encoding(content).removesuffix("-sig"), code_page]
    found = from_bytes(content, cp_isolation=encodings, threshold=inf, preemptive_behaviour=False)
    match = max(found, key=lambda each: each.encoding.startswith("utf"), default=None)
    if match is not None and match.encoding.startswith("utf"):
        return str(match)
    line = content.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
    is_guess = code_page is WESTERN  # Not a name that the file declares, even an equal one.
    if match is None or (is_guess and _GARBLED.search(str(match))):
        raise NotTextError(line)
    warnings.warn(f"{source}: line {line} is not UTF-8, so it is read as {code_page}", stacklevel=2)
    return str(match)
