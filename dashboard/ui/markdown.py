"""Escaping for labels, options, captions and alerts, which Streamlit parses as Markdown."""

import re

# Only the characters that Markdown interprets, since a screen reader announces the escapes.
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>$~|&#]|:(?=\S)|^[-+=]|(?<=\d)[.)](?!\S)")
# Emoji codes, links and arrows are detected after escapes are removed, so an invisible joiner breaks them up.
_SHORTHAND = re.compile(r":(?=[\w+/-]+:|//)|www(?=\.)|(?<=\w)@|(?<!\S)[<>~-](?=[=>-]>?(?!\S))", re.IGNORECASE)


def escape_markdown(text: object) -> str:
    """Return Markdown that shows `text` verbatim, with its whitespace collapsed."""
    joined = _SHORTHAND.sub(lambda match: match[0] + "\u2060", " ".join(str(text).split()))
    return _PUNCTUATION.sub(lambda match: "\\" + match[0], joined)
