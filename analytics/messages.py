"""Translation. Messages are plain text, which the renderer must escape."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from string import Formatter

lazy from babel.messages.pofile import read_po

LANGUAGES = frozendict({"en": "English", "zh_CN": "简体中文"})
LOCALE_DIRECTORY = Path(__file__).parent / "locale"
_VOWEL_SOUND = re.compile("[aio]|e(?!u)|u(?![nrst]i|s)", re.IGNORECASE)  # but "a usage rate"

_language: ContextVar[str] = ContextVar("language", default="en")


def get_language() -> str:
    return _language.get()


def match_language(locale: str | None) -> str:
    """Return the key in `LANGUAGES` for a browser's or a system's `locale`, such as `zh-Hans-CN`."""
    return "zh_CN" if (locale or "").lower().startswith("zh") else "en"


@contextmanager
def speaking(code: str) -> Iterator[None]:
    """Translate into the language `code` ("en" or "zh_CN") within the block, in the current thread only."""
    token = _language.set(code)
    try:
        yield
    finally:
        _language.reset(token)


@cache
def load_catalog(code: str) -> dict[str, str]:
    with (LOCALE_DIRECTORY / f"{code}.po").open("rb") as file:
        return {str(entry.id): str(entry.string) for entry in read_po(file) if entry.id and entry.string}


class _GrammarFormatter(Formatter):
    """Adds two format specifications: `singular|plural`, as in "{count:rule|rules}", and `a` for an article."""

    def format_field(self, value: object, format_spec: str) -> str:
        if format_spec == "a":
            return f"{'an' if _VOWEL_SOUND.match(str(value)) else 'a'} {value}"
        singular, separator, plural = format_spec.partition("|")
        return (singular if value == 1 else plural) if separator else format(value, format_spec)


_FORMATTER = _GrammarFormatter()


def _(template: str, /, **values: object) -> str:
    """Translate `template` into the current language, and format it with `values`."""
    if get_language() != "en":
        template = load_catalog(get_language()).get(template, template)
    return _FORMATTER.vformat(template, (), values)


class Message:
    """Text that is translated each time it is shown, so that a cached result serves both languages."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values

    def __str__(self) -> str:
        return _(self.template, **self.values)

    def __repr__(self) -> str:
        return repr(str(self))


class Listing:
    """A template value: `items` joined by the language's separator, truncated after `most` unless that is None."""

    def __init__(self, items: Iterable[object], max_items: int | None = 8) -> None:
        self.items = list(items)
        self.max_items = max_items

    def __str__(self) -> str:
        shown = _(", ").join(str(item) for item in self.items[: self.max_items])
        hidden_count = 0 if self.max_items is None else len(self.items) - self.max_items
        return _("{items} and {count:,} more", items=shown, count=hidden_count) if hidden_count > 0 else shown
