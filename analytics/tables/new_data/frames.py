"""A model's derived fields for tables that are DataFrames. Related tables take the same path as files."""

from collections.abc import Collection
from datetime import date
from pathlib import Path

import pandas as pd

from ...core.temporary_files import TemporaryDirectory
from ..formulas.derivation import append_columns
from ..schema import format_label
from ..values.alignment import match_columns
from .field_recipe import FieldRecipe
from .files import FileArgument, GivenFile, RelatedArgument, collect_files, list_named_files, parse_as_of
from .table import bind_as_of, open_new_table


def _write_frame(frame: pd.DataFrame, path: Path) -> Path:
    """Write `frame` as Parquet. A column of Python objects, which may mix types, becomes text."""
    frame = frame.rename(columns=str)
    for name, column in frame.items():
        if column.dtype == object or isinstance(column.dtype, pd.PeriodDtype):
            frame[name] = column.map(format_label, na_action="ignore").astype("str")
    frame.to_parquet(path, index=False)
    return path


def _join_frames(
    recipe: FieldRecipe,
    frame: pd.DataFrame,
    related: list[tuple[str | None, FileArgument | pd.DataFrame]],
    as_of: date | None,
    force: bool,
) -> pd.DataFrame:
    recipe = FieldRecipe(plan=recipe.plan, layouts=recipe.layouts)
    with TemporaryDirectory() as directory, directory.guard_writes() as path:
        given: list[GivenFile] = []
        for number, (name, file) in enumerate(related, 1):
            if isinstance(file, pd.DataFrame):
                file = GivenFile(_write_frame(file, path / f"{number}.parquet"), name=f"DataFrame {number}")
            given += collect_files(path, None, {name: file} if name else file, None).related
        files = collect_files(_write_frame(frame, path / "main.parquet"), None, given, as_of)
        table = open_new_table(recipe, files, recipe.names)
    if not force:
        table.require_reliable()
    if table.rows is not None:
        return pd.concat([table.rows, table.joined], axis=1).set_axis(pd.Index(table.rows[table.key]))
    return append_columns(frame, dict(table.joined.set_axis(frame.index).items()))


def derive_frame(
    recipe: FieldRecipe,
    frame: pd.DataFrame,
    related: RelatedArgument[FileArgument | pd.DataFrame],
    as_of: date | str | None,
    force: bool,
) -> pd.DataFrame:
    """Return the raw `frame` with the fields of `recipe`. The arguments are those of `Model.score`."""
    files, as_of, names = list_named_files(related), parse_as_of(as_of), recipe.plan.field_names
    if recipe.plan.all_tables and (files or not _is_joined(recipe, frame.columns, names)):
        frame = _join_frames(recipe, frame, files, as_of, force)
    return bind_as_of(FieldRecipe(derivation=recipe.derivation), as_of, frame.columns).derivation.apply(frame)


def _is_joined(recipe: FieldRecipe, columns: pd.Index, names: Collection[str]) -> bool:
    """Return whether the table already has the plan's fields, as `Study.table` does, and is not one to collapse."""
    collapse = recipe.plan.collapse
    has_dates = collapse and collapse.date_field and match_columns(columns, [collapse.date_field.name])
    return len(match_columns(columns, names)) == len(names) and not has_dates
