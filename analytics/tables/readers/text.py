"""Encoding detection, and decoding of a text file into blocks of whole lines."""

import codecs
import math
from collections.abc import Generator
from pathlib import Path

from charset_normalizer import from_bytes

from ...errors import DataError
from .files import make_not_a_table_error

ENCODINGS = frozendict(
    {"utf_8": "UTF-8", "utf_16": "UTF-16", "gb18030": "GBK", "cp950": "Big5", "cp1252": "Windows-1252"}
)
_PREFERENCES = frozendict(
    {
        "en": ("cp1252", "gb18030", "cp950", "utf_16"),
        "zh_CN": ("gb18030", "cp950", "cp1252", "utf_16"),
    }
)
_TIE_MARGIN = 0.005  # of charset-normalizer's mess ratio, as in its own ranking
_MIN_EVIDENCE_BYTES = 5 * 512  # what charset-normalizer measures; it rates a shorter text as clean in any encoding
_SAMPLE_BYTES = 1 << 22
_BLOCK_CHARACTERS = 1 << 22
_WIDE_LINE_LENGTH = 4096  # longer lines get larger blocks, because each column of a block has a fixed cost
_MAX_LINE_LENGTH = 1 << 22
_MAX_CELL_LINES = 500
_UNDECODABLE = "\udcff"  # a lone surrogate, which no valid text decodes to

codecs.register_error("ponkan-mark", lambda error: (_UNDECODABLE, error.end))


def _select_evidence(sample: bytes) -> bytes:
    """Return the non-ASCII lines of `sample`. A few corrupt ones are omitted, to be reported by line number later."""
    lines = [] if sample.isascii() else [line for line in sample.splitlines(keepends=True) if not line.isascii()]
    for encoding in ("utf_8", "gb18030"):
        valid = [line for line in lines if _UNDECODABLE not in line.decode(encoding, "ponkan-mark")]
        if len(valid) >= max(7, min(len(lines) - 1, 0.99 * len(lines))):
            lines = valid
            break
    evidence = b"".join(lines)
    return evidence * (1 + _MIN_EVIDENCE_BYTES // max(1, len(evidence)))


def detect_encodings(path: Path, detection_version: int) -> dict[str, str]:
    """Return the encoding of `path` for each language. They differ only where the bytes fit several equally."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES) + file.readline(_MAX_LINE_LENGTH)
        sample += file.read(len(sample) % 2 if b"\0" in sample[-4:] else 0)  # the other half of a UTF-16 line end
    candidates = [encoding for encoding in ENCODINGS if detection_version > 1 or encoding != "cp950"]
    if detection_version > 1 and b"\0" not in sample:
        sample = codecs.BOM_UTF8 if sample.startswith(codecs.BOM_UTF8) else _select_evidence(sample)
    # A table has a higher mess ratio than prose, so the threshold is disabled.
    matches = list(from_bytes(sample, threshold=math.inf, cp_isolation=candidates))
    if not matches or any(match.encoding == "utf_8" for match in matches):  # bytes are seldom valid UTF-8 by chance
        return dict.fromkeys(_PREFERENCES, "utf_8")
    if detection_version == 1 or matches[0].encoding == "utf_16":
        return dict.fromkeys(_PREFERENCES, matches[0].encoding)
    tied = [match.encoding for match in matches if match.chaos <= matches[0].chaos + _TIE_MARGIN]
    return {language: min(tied, key=preference.index) for language, preference in _PREFERENCES.items()}


def iter_text_blocks(path: Path, encoding: str) -> Generator[str]:
    """Yield the text of `path` in blocks that end at a newline outside quotes. Newlines are normalized to LF."""
    line_number, block_size = 1, _BLOCK_CHARACTERS
    try:
        with path.open(encoding=encoding, errors="ponkan-mark") as file:
            while block := file.read(block_size):
                lines = [block.removeprefix("\ufeff"), file.readline(_MAX_LINE_LENGTH)]
                if len(lines[1]) == _MAX_LINE_LENGTH:
                    raise make_not_a_table_error()
                quote_count = ('"' in block and block.count('"')) + lines[1].count('"')
                while quote_count % 2 and lines[-1] and len(lines) < _MAX_CELL_LINES:
                    lines.append(file.readline(_MAX_LINE_LENGTH))
                    quote_count += lines[-1].count('"')
                block = "".join(lines)
                if (index := block.find(_UNDECODABLE)) >= 0:
                    raise DataError(
                        "Line {line:,} is not text in {encoding}. Correct that line, or set the reading option "
                        "encoding to the one that the file was saved in.",
                        line=line_number + block.count("\n", 0, index),
                        encoding=ENCODINGS.get(encoding, encoding),
                    )
                line_number += (line_count := block.count("\n"))
                block_size = _BLOCK_CHARACTERS * (4 if len(block) > _WIDE_LINE_LENGTH * line_count else 1)
                yield block if block.endswith("\n") else block + "\n"
    except (ValueError, LookupError) as error:
        if isinstance(error, DataError):
            raise
        raise DataError(
            "The file cannot be read as {encoding} text. Set the reading option encoding to the one it was saved in.",
            encoding=encoding,
        ) from error
