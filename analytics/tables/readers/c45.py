"""The .names file that declares the columns of a C4.5 .data, .test or .cases file."""

import re
from dataclasses import replace
from pathlib import Path

from ...messages import Message
from ..kinds import Kind
from .source import TableSource, deduplicate_names

_MAX_NAMES_BYTES = 1 << 20


def find_names_file(path: Path) -> Path | None:
    names_path = path.with_suffix(".names")
    is_applicable = path.suffix.lower() in (".data", ".test", ".cases") and names_path.is_file()
    return names_path if is_applicable and names_path.stat().st_size <= _MAX_NAMES_BYTES else None


def apply_names_file(source: TableSource, declaration: str) -> TableSource:
    """Return `source` with the names and kinds in `declaration`, the text of a .names file.

    Many .names files are prose, so `source` is returned unchanged unless there is one attribute per column.
    """
    lines = [line.partition("|")[0].strip() for line in declaration.split("\n")]
    attributes = [
        (name.strip(), type_name.strip())
        for name, colon, type_name in (line.partition(":") for line in lines)
        if colon and re.search(r"(?i)^\s*(continuous|discrete|ignore|label|date|time)|,", type_name)
    ]
    if len(attributes) == len(source.names) - 1:
        attributes.append(("class", ","))
    if source.assumed.header_rows or len(attributes) != len(source.names):
        return source
    source.notes.append(Message("Column names and types come from the .names file."))
    names = deduplicate_names([name for name, _ in attributes], source.notes)
    kinds: dict[str, Kind] = {
        name: "number" if type_name.lower().startswith("continuous") else "category"
        for name, (_, type_name) in zip(names, attributes, strict=True)
        if not re.fullmatch(r"(?i)(date|time|timestamp|ignore)\.?", type_name)
    }
    chunks = (chunk.rename_columns(names) for chunk in source.chunks)
    return replace(source, names=names, chunks=chunks, kinds=kinds, unnamed=frozenset())
