"""Names of analyses and of uploaded files. They are for display; only a file name's suffixes ever reach a path."""

import re
from collections.abc import Container
from itertools import count

MAX_NAME_LENGTH = 120
_SUFFIXES = re.compile(r"(\.[A-Za-z0-9]{1,10}){1,2}\Z")


def clean_name(name: str) -> str:
    """Return `name` as one line of printable characters."""
    return " ".join("".join(character if character.isprintable() else " " for character in name).split())[
        :MAX_NAME_LENGTH
    ]


def clean_file_name(file_name: str) -> str:
    return clean_name(re.split(r"[/\\]", file_name)[-1][-MAX_NAME_LENGTH:]) or "table"


def derive_file_name(table: str) -> str:
    """Return the file name of a snapshot of the database's `table`. A dot would start a suffix."""
    return re.sub(r"[./\\]", "_", table.replace('"', ""))


def get_suffixes(file_name: str) -> str:
    """Return up to two suffixes of `file_name`, such as ".csv.gz"."""
    return match[0] if (match := _SUFFIXES.search(file_name)) else ""


def derive_name(file_name: str) -> str:
    return file_name.removesuffix(get_suffixes(file_name)) or file_name


def make_unique_name(name: str, taken: Container[str | None], suffixes: str = "") -> str:
    """Return `name`, numbered before its `suffixes` if it is in `taken`: "usage (2).csv"."""
    if name not in taken:
        return name
    stem = re.sub(r" \(\d+\)\Z", "", name.removesuffix(suffixes))
    return next(unique for number in count(2) if (unique := f"{stem} ({number}){suffixes}") not in taken)
