"""An analysis's settings as versioned JSON. docs/formats.md describes the format."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from .core.versioning import Document, Header, JsonFormat
from .errors import DataError
from .evaluation.settings import migrate_evaluation_from_1
from .study.analysis import Analysis
from .tables.preparation.migration import migrate_preparation_from_1
from .tables.related.settings import Recipe
lazy from .study.study import Study
lazy from .tables.readers.formats import pin_encoding

MAX_MEGABYTES = 20


def _migrate_from_1(document: Document) -> None:
    """Turn off the defaults that version 2 added, so that the same settings give the same model."""
    analysis = document["analysis"]
    analysis["missing_tests"] = False
    analysis["short_thresholds"] = False
    analysis.setdefault("model", {})["preset_version"] = 1
    if analysis["model"].get("costs"):
        analysis["model"]["exact_costs"] = True
    analysis.setdefault("reading", {})["detection_version"] = 1
    analysis.setdefault("partition", {})["by_customer"] = False
    migrate_preparation_from_1(analysis.setdefault("preparation", {}))
    migrate_evaluation_from_1(analysis.setdefault("evaluation", {}))


FORMAT = JsonFormat(
    "ponkan-settings",
    [_migrate_from_1],
    invalid_error=lambda: DataError("These are not Ponkan settings, or they were cut short. Export them again."),
    newer_error=lambda version: DataError(
        "These settings are from a newer Ponkan (format {version}). Upgrade Ponkan to open them.", version=version
    ),
)


class _SettingsDocument(Header, strict=False):
    analysis: Analysis


def pin_file_encoding(source: str | PathLike[str], analysis: Analysis) -> Analysis:
    """Set the encoding of `source` if only the current language decides it, so that every user reads one table."""
    return analysis.but(reading=pin_encoding(Path(source), analysis.reading))


def pin_related_encodings(
    source: Path, attachments: Mapping[str, str | PathLike[str]], analysis: Analysis, previous: Recipe | None = None
) -> Analysis:
    """Do as `pin_file_encoding` for each related table. Files that `previous` reads alike are skipped."""
    checked = {(table.file, table.reading) for table in previous.tables} if previous else set()
    tables = []
    for table in analysis.recipe.tables:
        path = source if table.file is None else attachments.get(table.file)
        is_new = (table.file, table.reading) not in checked
        tables.append(table.but(reading=pin_encoding(Path(path), table.reading)) if path and is_new else table)
    return analysis.with_setting("recipe.tables", tables)


def pin_settings(study: Study, analysis: Analysis | None = None) -> Analysis:
    """Return `analysis` (by default the study's) with the suggested target, class and encoding set explicitly."""
    analysis = pin_file_encoding(study.source, analysis or study.analysis)
    analysis = pin_related_encodings(Path(study.source), study.attachments, analysis)
    positive = None if study.is_regression else study.prepared.target.categories[study.positive]
    return analysis.but(target=study.target, positive=positive)


def settings_json(analysis: Analysis, compact: bool = False) -> bytes:
    """Return `analysis` as a settings file: indented JSON, or one line if `compact`.

    Every setting is written, so that a later change of defaults does not change the study.
    """
    stored = _SettingsDocument(**FORMAT.header, analysis=analysis)
    return stored.model_dump_json(indent=None if compact else 2).encode()


def parse_settings(content: bytes) -> Analysis:
    if len(content) > MAX_MEGABYTES * 2**20:
        raise DataError(
            "A settings file can be at most {limit:,} MB. Check that this is the right file.", limit=MAX_MEGABYTES
        )
    try:
        return _SettingsDocument.model_validate_json(FORMAT.upgrade_content(content)).analysis
    except ValidationError as error:
        detail = error.errors()[0]
        place = ".".join(str(part)[:40] for part in detail["loc"])
        if detail["type"] == "too_long":
            raise DataError(
                "The settings list more than {limit:,} entries at {place}. Remove some.",
                limit=detail["ctx"]["max_length"],
                place=place,
            ) from None
        raise DataError(
            "The settings are damaged at {place}. Correct them, or export them again.", place=place
        ) from None


def load_settings(path: Path) -> Analysis:
    """Read the settings file at `path`, migrating an older version. An invalid file raises `DataError`."""
    try:
        with path.open("rb") as file:
            return parse_settings(file.read(MAX_MEGABYTES * 2**20 + 1))
    except OSError as error:
        raise DataError(
            "The settings file {path} cannot be read ({reason}). Check its name and folder.",
            path=path,
            reason=error.strerror,
        ) from error
