"""Lettering: DejaVu Sans, which Matplotlib ships, and the system's fonts for what it lacks."""

import functools
import unicodedata
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import ImageFont

_MEASURING_SIZE = 64


@functools.lru_cache(maxsize=256)
def load_font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def usual_font(bold: bool) -> str:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", name))


@functools.lru_cache(maxsize=4096)
def font_for(text: str, bold: bool) -> str | None:
    """The path of a font that has every letter of `text`, if there is one."""
    letters = {ord(letter) for letter in text if unicodedata.category(letter) != "Cf"}
    if letters <= _letters_in(usual_font(bold)):
        return usual_font(bold)
    return next((path for path, known in _system_fonts() if letters <= known), None)


@functools.lru_cache(maxsize=8192)
def text_width(text: str, bold: bool = False) -> float:
    """The width at size 1. East Asian letters count as squares, whichever font supplies them."""
    text = " ".join(text.split())  # Pillow cannot measure across a line break.
    narrow = "".join(each for each in text if unicodedata.east_asian_width(each) not in "WF")
    font = load_font(usual_font(bold), _MEASURING_SIZE)
    return font.getlength(narrow) / _MEASURING_SIZE + len(text) - len(narrow)


def shorten(text: str, size: float, room: float, bold: bool = False) -> str:
    """`text` on one line of at most `room` pixels. It loses its middle: ends tell names apart."""
    short = whole = " ".join(text.split())
    kept = min(len(whole), int(4 * room / size))
    while kept > 2 and text_width(short, bold) * size > room:
        kept -= 1
        tail = max(kept // 3, 1)
        short = f"{whole[: kept - tail]}…{whole[-tail:]}"
    return short


@functools.cache
def _letters_in(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


@functools.cache
def _system_fonts() -> list[tuple[str, frozenset[int]]]:
    """The installed fonts that add to the usual one, the fullest first."""
    from matplotlib.font_manager import findSystemFonts

    usual, fonts = _letters_in(usual_font(False)), []
    for path in sorted(findSystemFonts()):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # A "last resort" font claims every letter, and draws a box for each.
        if font.scalable and "lastresort" not in font.family_name.replace(" ", "").lower():
            letters = frozenset(font.get_charmap())
            if not letters <= usual:
                fonts.append((path, letters))
    return sorted(fonts, key=lambda font: -len(font[1]))
