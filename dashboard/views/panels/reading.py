"""The controls that correct the detected read options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.tables.readers.reading import ORDER_NAMES, Table
from analytics.tables.readers.text import ENCODINGS
from analytics.tables.settings import ReadOptions
from analytics.tables.values.dates import AmbiguousDates, format_iso_date

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown

_AUTOMATIC = "automatic"


@dataclass(frozen=True)
class ReadingEditor:
    """Access to the read options of one file: the main one, or a related table's."""

    key: str  # prefixes the widgets' keys
    table: Table | None  # None if reading failed
    get_options: Callable[[], ReadOptions]
    set_options: Callable[[ReadOptions], object]

    def set_option(self, name: str, value: object) -> None:
        self.set_options(self.get_options().but(**{name: value}))


def render_date_order_prompt(editor: ReadingEditor, ambiguity: AmbiguousDates) -> None:
    rendering.render_lead(
        _("One question first: which day is {example}, in {name}?", example=ambiguity.example, name=ambiguity.column)
    )
    with st.container(horizontal=True):
        for order in ambiguity.orders:
            answer = _("{date} ({order})", date=format_iso_date(ambiguity.example, order), order=ORDER_NAMES[order])
            controls.render_button(answer, f"{editor.key} date order", editor.set_option, "date_order", order)


def list_sheets(file: str | None) -> tuple[str, ...]:
    """Return the sheets of the attachment `file`, or with None those of the main file; () if it is unreadable."""
    study = session.get_study()
    path = study.source if file is None else study.attachments.get(file)
    try:
        return study.list_sheets(Path(path)) if path else ()
    except DataError:  # the page shows the read error
        return ()


def _select_sheet(editor: ReadingEditor, current_sheet: str | None, sheet: str) -> None:
    """Select `sheet`, and restore its read options. Those of `current_sheet` are kept for a switch back."""
    options, by_sheet = editor.get_options(), session.get_page_state().setdefault(f"{editor.key} by sheet", {})
    by_sheet[current_sheet] = options
    editor.set_options(by_sheet.get(sheet) or _reset_corrections(options).but(sheet=sheet))


def _reset_corrections(options: ReadOptions) -> ReadOptions:
    return ReadOptions(sheet=options.sheet, detection_version=options.detection_version)


def render_sheet_picker(editor: ReadingEditor, sheets: tuple[str, ...], help: str | None = None) -> None:
    if len(sheets) > 1:
        sheet = editor.table.assumed.sheet if editor.table else editor.get_options().sheet
        on_change = partial(_select_sheet, editor, sheet)
        controls.render_control(
            st.selectbox, _("Sheet"), f"{editor.key}.sheet", sheet, on_change, options=sheets, help=help, width=320
        )


def _render_read_option(
    editor: ReadingEditor, label: str, name: str, value_labels: Mapping[Any, object], help: str
) -> None:
    """Render a select box for the read option `name`: the keys of `value_labels`, or automatic detection."""
    selected = getattr(editor.get_options(), name)
    detected = getattr(editor.table.assumed, name) if editor.table and selected is None else None
    automatic = (
        _("Automatic") if detected is None else _("Automatic: {found}", found=value_labels.get(detected, detected))
    )
    option_labels = {_AUTOMATIC: automatic, **value_labels} | (
        {} if selected in (None, *value_labels) else {selected: selected}
    )
    controls.render_control(
        st.selectbox,
        label,
        f"{editor.key}.{name}",
        _AUTOMATIC if selected is None else selected,
        lambda value: editor.set_option(name, None if value == _AUTOMATIC else value),
        options=list(option_labels),
        format_func=lambda value: str(option_labels[value]),
        help=help,
    )


def _render_checkbox(editor: ReadingEditor, label: str, name: str, help: str | None = None) -> None:
    value = getattr(editor.get_options(), name)
    controls.render_control(
        st.checkbox, label, f"{editor.key}.{name}", value, partial(editor.set_option, name), help=help
    )


def _render_text_options(editor: ReadingEditor) -> None:
    encodings = ENCODINGS | {"cp932": "Shift JIS", "cp949": "EUC-KR"}
    encodings |= {"cp1250": "Windows-1250", "cp1251": "Windows-1251"}
    _render_read_option(
        editor, _("Encoding"), "encoding", encodings, _("Change it if letters or Chinese characters look garbled.")
    )
    separators = {",": _("Comma"), ";": _("Semicolon"), "\t": _("Tab"), "|": "|", " ": _("Spaces")}
    _render_read_option(editor, _("Separator"), "separator", separators, _("What stands between the cells of a line."))


def _render_layout_options(editor: ReadingEditor) -> None:
    row_counts = {count: count for count in range(51)}
    _render_read_option(
        editor, _("Rows above the table"), "skip_rows", row_counts, _("Titles, comments and empty rows to skip.")
    )
    help = _("How many rows hold the column names; 0 if the data starts at once.")
    _render_read_option(editor, _("Header rows"), "header_rows", {count: count for count in range(4)}, help)


def _render_value_options(editor: ReadingEditor) -> None:
    help = _("It decides whether 1,234 is a little over one or over a thousand.")
    _render_read_option(editor, _("Decimal mark"), "decimal", {".": "1,234.5", ",": "1.234,5"}, help)
    _render_read_option(editor, _("Date order"), "date_order", ORDER_NAMES, _("How to read a date such as 01/02/2024."))


def render_corrections(editor: ReadingEditor, label: str) -> None:
    """Render, under `label`, the read options that apply to the editor's table, or all of them if reading failed."""
    groups, table = [], editor.table
    if table is None or table.assumed.encoding is not None:
        groups.append(_render_text_options)
    if table is None or table.assumed.header_rows is not None:
        groups += [_render_layout_options, _render_value_options]
    if not groups:
        return
    with st.expander(escape_markdown(label), icon=":material/tune:"):
        for column, render_group in zip(st.columns(3), groups, strict=False):
            with column:
                render_group(editor)
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            _render_checkbox(editor, _("Keep totals and remarks below the table"), "keep_footer")
            help = _("Among text, they count as missing if the file also uses them for missing numbers.")
            _render_checkbox(editor, _("Keep NA and NULL as categories"), "keep_na", help)
            automatic = _reset_corrections(editor.get_options())
            controls.render_button(
                _("Back to automatic"),
                f"{editor.key} reset",
                editor.set_options,
                automatic,
                disabled=editor.get_options() == automatic,
                icon=":material/undo:",
            )
