"""Text measurement without fonts. A .pptx file stores no layout, so text is sized before it is written.

The widths are those of DejaVu Sans, which is wider than the theme's font and than any other likely substitute.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from unicodedata import east_asian_width

from pptx.enum.dml import MSO_THEME_COLOR

BULLET_INDENT = 18  # in points, as are all lengths here
PARAGRAPH_GAP = 0.45  # times the font size

_BOLD_FACTOR = 1.14
_SCRIPT_GAP = 0.3  # in ems; LibreOffice adds it between East Asian and Latin characters
_LINE_SPACING, _EAST_ASIAN_LINE_SPACING = 1.2, 1.45
_MAX_TEXT_LENGTH = 4000  # more than a slide can show
_CHARACTER_WIDTHS = frozendict(
    {
        character: width
        for characters, width in {
            " ijlI.,:;'|/·": 0.33,
            "ftr()[]-!": 0.42,
            "cszkvxy": 0.58,
            "abdeghnopqu0123456789_{}": 0.64,
            "mwMW%@": 1.0,
        }.items()
        for character in characters
    }
)
_INVALID_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+")
# A run of characters without a break opportunity, and its trailing spaces.
_WORD = re.compile(r"[^ \u2e80-\uffef]+ *|.[，。、；：）”]? *")


@dataclass(frozen=True)
class Paragraph:
    text: str
    scale: float = 1.0  # times the frame's font size
    is_bold: bool = False
    has_bullet: bool = False
    colour: MSO_THEME_COLOR | None = None

    def get_width(self, frame_width: float, size: float) -> float:
        """Return the width available to the text, in ems of regular weight."""
        return (frame_width - BULLET_INDENT * self.has_bullet) / (size * self.scale * _BOLD_FACTOR**self.is_bold)


def sanitize_text(text: str) -> str:
    """Return `text` on one line, with a space in place of each run of characters that XML cannot hold."""
    return _INVALID_CHARACTERS.sub(" ", text).strip()


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in "WF"


def _list_advances(text: str) -> list[float]:
    """Return the width of each character of `text`, in ems, with the gap that a change of script adds before it."""
    is_wide = list(map(_is_wide, text))
    return [
        _CHARACTER_WIDTHS.get(character, 0.76 if character.isascii() else 1 if is_wide[index] else 0.9)
        + _SCRIPT_GAP * (index > 0 and is_wide[index] != is_wide[index - 1])
        for index, character in enumerate(text)
    ]


def measure_text(text: str) -> float:
    """Return the width of `text`, in ems."""
    return sum(_list_advances(text))


@lru_cache(512)
def count_lines(text: str, width: float) -> int:
    """Return the number of lines of `text` when it wraps at `width` ems."""
    advances, line_count, used = _list_advances(text), 1, 0.0
    for word in _WORD.finditer(text):
        visible_end = word.start() + len(word[0].rstrip())
        if used and used + sum(advances[word.start() : visible_end]) > width:
            line_count, used = line_count + 1, 0.0
        for index in range(*word.span()):
            if used and used + advances[index] > width and index < visible_end:
                line_count, used = line_count + 1, 0.0
            used += advances[index]
    return line_count


def truncate_text(text: str, width: float, max_line_count: int = 1) -> str:
    """Return `text`, ending in an ellipsis if it exceeds `max_line_count` lines of `width` ems."""
    text = text[:_MAX_TEXT_LENGTH]
    if count_lines(text, width) <= max_line_count:
        return text
    length = bisect_right(range(len(text)), max_line_count, key=lambda end: count_lines(text[:end] + "…", width))
    return text[: max(length - 1, 0)].rstrip() + "…"


def measure_height(paragraphs: Sequence[Paragraph], width: float, size: float, gap: float = PARAGRAPH_GAP) -> float:
    """Return the height of `paragraphs` in a frame of `width`, at the font `size`, with `gap` ems between them."""
    return size * gap * (len(paragraphs) - 1) + sum(
        count_lines(paragraph.text, paragraph.get_width(width, size))
        * size
        * paragraph.scale
        * (_EAST_ASIAN_LINE_SPACING if any(map(_is_wide, paragraph.text)) else _LINE_SPACING)
        for paragraph in paragraphs
    )


def truncate_paragraph(paragraph: Paragraph, width: float, size: float, max_line_count: int) -> Paragraph:
    return replace(paragraph, text=truncate_text(paragraph.text, paragraph.get_width(width, size), max_line_count))


def fit_paragraphs(
    paragraphs: Sequence[Paragraph], width: float, height: float, sizes: range, gap: float = PARAGRAPH_GAP
) -> tuple[list[Paragraph], int]:
    """Return `paragraphs` and the largest of `sizes` at which they fit `width` and `height`.

    If none does, the longest paragraphs are truncated, and then the last ones are replaced by an ellipsis.
    """
    fitted = [replace(paragraph, text=paragraph.text[:_MAX_TEXT_LENGTH]) for paragraph in paragraphs]
    for size in reversed(sizes):
        if measure_height(fitted, width, size, gap) <= height:
            return fitted, size
    for max_line_count in range(max(int(height / size / _LINE_SPACING), 1), 0, -1):
        fitted = [truncate_paragraph(paragraph, width, size, max_line_count) for paragraph in fitted]
        if measure_height(fitted, width, size, gap) <= height:
            return fitted, size
    while len(fitted) > 2 and measure_height(fitted, width, size, gap) > height:
        fitted[-2:] = [Paragraph("…")]
    return fitted, size
