"""The files that are uploaded for scoring, and the table that each one holds. They stay in the page's state."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial

import streamlit as st

from analytics.core.temporary_files import TemporaryDirectory
from analytics.messages import _
from analytics.tables.new_data.field_recipe import FieldRecipe, TableLayout
from analytics.tables.new_data.files import GivenFile
from analytics.tables.new_data.matching import compare_names, identify_file
from analytics.tables.related.edits import derive_table_name

from ...state import session
from ...ui import controls
from ...ui.uploads import Upload, render_multiple_uploader, render_uploader

_STATE_KEY = "score uploads"


class Role(Enum):
    MAIN = 1
    UNUSED = 2


class TemporaryUpload:
    """An uploaded file, in a temporary directory that is deleted when this object is collected."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self._directory = TemporaryDirectory()
        with self._directory.guard_writes() as directory:
            self.path = directory / "table"  # the reader detects the format from the content
            self.path.write_bytes(content)


@dataclass(eq=False)
class UploadedTable:
    upload: TemporaryUpload
    role: Role | str  # or the name of a related table
    label: str
    sheet: str | None = None


def list_uploads(role: Role | str) -> list[UploadedTable]:
    return [table for table in session.get_page_state().get(_STATE_KEY, ()) if table.role == role]


def get_main_upload() -> UploadedTable | None:
    return next(iter(list_uploads(Role.MAIN)), None)


def _store_tables(tables: list[UploadedTable]) -> None:
    """Keep `tables` in place of the earlier uploads that have the same role, or none."""
    state, roles = session.get_page_state(), {Role.UNUSED, *(table.role for table in tables)}
    if Role.MAIN in roles:
        state.pop("score sheet", None)
    state[_STATE_KEY] = [*(table for table in state.get(_STATE_KEY, ()) if table.role not in roles), *tables]


def _store_main_file(name: str, content: bytes) -> None:
    _store_tables([UploadedTable(TemporaryUpload(name, content), Role.MAIN, name)])


def _store_files(layouts: Sequence[TableLayout], uploads: list[Upload]) -> None:
    """Give each file or sheet the table that its columns fit. Where that is in doubt, the user chooses."""
    tables: list[UploadedTable] = []
    for name, content in uploads:
        upload = TemporaryUpload(name, content)
        for file, matches in identify_file(layouts, GivenFile(upload.path, name=name)):
            role = (matches[0] or Role.MAIN) if len(matches) == 1 else Role.UNUSED
            if first := next((table for table in tables if table.role == role), None):
                first_name = first.sheet or derive_table_name(first.label)
                is_part = role != Role.MAIN and compare_names(first_name, file.reading.sheet or name) > 1
                role = role if is_part else Role.UNUSED
            tables.append(UploadedTable(upload, role, file.label, file.reading.sheet))
    _store_tables(tables)


def render_scoring_uploader(recipe: FieldRecipe) -> None:
    """Render the uploader: for one file, or for several if `recipe` has related tables."""
    if recipe.plan.tables:
        store_files = partial(_store_files, recipe.layouts)
        render_multiple_uploader(_("The files to score"), "score-uploads", store_files, label_visibility="collapsed")
    else:
        render_uploader(_("A file to score"), "score-upload", _store_main_file, label_visibility="collapsed")


def _set_role(table: UploadedTable, role: Role | str) -> None:
    for other in list_uploads(role) if role == Role.MAIN else ():
        other.role = Role.UNUSED
    table.role = role


def render_role_choices(recipe: FieldRecipe) -> None:
    """Render a select box per uploaded table, for the table of `recipe` that it holds."""
    roles: list[Role | str] = [Role.MAIN, *(table.name for table in recipe.plan.tables), Role.UNUSED]
    labels = [_("Main table"), *(_("Related table: {name}", name=role) for role in roles[1:-1]), _("Not needed")]
    for index, table in enumerate(session.get_page_state().get(_STATE_KEY, ()) if recipe.plan.tables else ()):
        controls.render_control(
            st.selectbox,
            table.label,
            f"score role {index}",
            roles.index(table.role if table.role in roles else Role.UNUSED),
            partial(lambda table, choice: _set_role(table, roles[choice]), table),
            options=range(len(roles)),
            format_func=labels.__getitem__,
            width=220,
        )
