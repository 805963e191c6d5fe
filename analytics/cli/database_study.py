"""From --source-table and --related to the tables of a study that is read from a database."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..all_rows.stored import Counted
from ..databases.address import Address
from ..messages import _
from ..study.analysis import Analysis
from ..study.database_tables import add_related_table, open_database_table
from ..study.study import Study
from .recipes import name_last_table, override_reading
from .related_option import parse_related
lazy from ..report.all_rows import describe_basis


def _add_related_tables(study: Study, texts: Sequence[str], has_files: bool) -> Study:
    """Read each of `texts`, which are [NAME=]TABLE. Without files, a table of the settings defaults to its own name."""
    unread = {table.name.casefold(): table.name for table in study.analysis.recipe.tables}
    for text in texts:
        name, separator, table = map(str.strip, text.partition("="))
        name, table = (name, table) if separator else ("", name)
        stored_name = unread.pop((name or table.rpartition(".")[2]).casefold(), None)
        study = add_related_table(study, table, name=stored_name)
        if name and not stored_name:
            study = study.under(study.analysis.but(recipe=name_last_table(study.analysis.recipe, name)))
    for name in () if has_files else unread.values():
        study = add_related_table(study, name, name=name)
    return study


def open_database_study(address: Address, analysis: Analysis, options: Mapping[str, Any]) -> tuple[Study, list[str]]:
    """Return the study of --source-table with its related tables, and the values of --related that are files."""
    texts = options["related"] or ()
    files = [text for text in texts if parse_related(text).path.is_file()]
    study = open_database_table(
        address, options["source_table"], analysis, None, options["sample_size"], options["sample_key"]
    )
    study = _add_related_tables(study, [text for text in texts if text not in files], bool(files))
    recipe = study.analysis.recipe
    tables = [
        table.but(reading=override_reading(table.reading, None, options)) if table.file in study.attachments else table
        for table in recipe.tables
    ]
    return study.under(study.analysis.but(recipe=recipe.but(tables=tables))), files


def describe_counts(study: Study, counted: Counted | None) -> list[str]:
    """Return the lines that say that the figures are from all rows; none if they are from the sample."""
    return [block.text for block in describe_basis(study, counted)] if counted else []


def describe_sample(study: Study) -> list[str]:
    """Return a line on how the table was sampled, if it was."""
    if not (origin := study.source_table.origin) or not origin.is_sample:
        return []
    values = {"count": len(study.source_table.frame), "total": origin.row_count, "name": origin.table}
    if origin.key is None:
        return [_("Sampled {count:,} of the {total:,} rows of {name}, row by row.", **values)]
    return [_("Sampled {count:,} of the {total:,} rows of {name}, by {key}.", key=origin.key, **values)]
