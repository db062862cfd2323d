"""Turning the bytes of a user's file into text."""

import json
import warnings
from math import inf

WESTERN = "Windows-1252"
"""The code page of Excel's plain CSV in Western Europe and the Americas."""

_MOST_CHAOS = 0.7  # Russian, Greek or Japanese, read as Western text, score higher.


class NotTextError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(f"line {line} is not UTF-8; save the file as UTF-8")
        self.line = line


def decode(content: bytes, source: str, code_page: str | None = WESTERN) -> str:
    """Read UTF-8, UTF-16 or UTF-32; or `code_page`, with a warning that names `source`."""
    from charset_normalizer import from_bytes

    # With more candidates, or with its own threshold, it garbles or refuses files of a few names.
    encodings = [json.detect_encoding(content).removesuffix("-sig"), code_page or "utf-8"]
    found = from_bytes(content, cp_isolation=encodings, threshold=inf, preemptive_behaviour=False)
    match = max(found, key=lambda each: each.encoding.startswith("utf"), default=None)
    if match is not None and match.encoding.startswith("utf"):
        return str(match)
    line = content.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
    if match is None or match.chaos > _MOST_CHAOS:
        raise NotTextError(line)
    warnings.warn(f"{source}: line {line} is not UTF-8, so it is read as {code_page}", stacklevel=2)
    return str(match)
