"""The forms that write a formula: ratio, difference, flag, age of a date and bands.

Each returns a getter of its formula, which gives None while the form is incomplete. A button's callback calls it, and
so sees a value that was typed just before the click.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.study.study import Study
from analytics.tables.formulas.forms import FormulaWriter
from analytics.tables.preparation.cuts import parse_cuts
from analytics.tables.preparation.fields import compute_quantile_cuts
from analytics.tables.schema import format_label
from analytics.tables.settings import FieldChange, Formula
from analytics.tables.values.encoding import encode_numbers

from ...ui import controls, rendering
from .fields import MAX_OPTIONS

type FormulaGetter = Callable[[], Formula | None]

_DEFAULT_BAND_COUNT = 4


class FormulaForms:
    """The forms for the fields of `study`. A new `version` empties them."""

    def __init__(self, study: Study, version: int) -> None:
        self.columns, self.version = study.columns, version
        labels = {item.field: item.label for item in study.analysis.naming.labels}
        self.writer = FormulaWriter(labels, study.private_fields)

    def _render_input(
        self, widget: Callable[..., Any], label: str, key: str, default: Any = None, **options: Any
    ) -> Callable[[], Any]:
        return controls.render_draft_input(widget, label, f"formula {self.version} {key}", default, **options)

    def _render_choice(self, label: str, key: str, choices: Mapping[Any, str], default: Any = None) -> Any:
        return controls.render_view_option(
            st.selectbox,
            label,
            f"formula {self.version} {key}",
            default,
            options=list(choices),
            format_func=choices.get,
            placeholder=_("Pick a field") if choices else _("No field has this type"),
        )

    def _list_fields(self, *kinds: str) -> dict[str, str]:
        """Return the label of each field of `kinds`, by name. IDs are omitted."""
        names = (name for name, field in self.columns.fields.items() if field.kind in kinds)
        return {name: self.writer.get_label(name) for name in names if self.columns.roles[name] != "id"}

    def render_ratio(self) -> FormulaGetter:
        with st.container(horizontal=True):
            numerator = self._render_choice(_("Divide"), "numerator", self._list_fields("number"))
            denominator = self._render_choice(_("By"), "denominator", self._list_fields("number"))
        return lambda: self.writer.write_ratio(numerator, denominator) if numerator and denominator else None

    def render_difference(self) -> FormulaGetter:
        with st.container(horizontal=True):
            first = self._render_choice(_("Take"), "minuend", self._list_fields("number", "date"))
            kinds = [self.columns.fields[first].kind] if first else ["number", "date"]
            second = self._render_choice(_("Subtract"), "subtrahend", self._list_fields(*kinds))
        return lambda: self.writer.write_difference(first, second) if first and second else None

    def render_flag(self) -> FormulaGetter:
        with st.container(horizontal=True):
            fields = self._list_fields("number", "date", "category", "ordered")
            if not (name := self._render_choice(_("1 where"), "flagged", fields)):
                return lambda: None
            field = self.columns.fields[name]
            if field.is_categorical:
                tests = {"in": _("is one of"), "not in": _("is none of")}
            elif field.kind == "date":
                tests = {"<": _("is before"), ">=": _("is on or after")}
            else:
                tests = {">": ">", ">=": "≥", "<": "<", "<=": "≤", "=": "=", "<>": "≠"}
            test = self._render_choice(_("Condition"), "test", tests | {"missing": _("is empty")}, next(iter(tests)))
            if test == "missing":
                return lambda: self.writer.write_missing_flag(name)
            key = f"value {field.kind} {name}"
            if field.is_categorical:
                get_categories = self._render_input(
                    st.multiselect,
                    _("Value"),
                    key,
                    [],
                    options=field.categories[:MAX_OPTIONS],
                    accept_new_options=len(field.categories) > MAX_OPTIONS,
                    placeholder=_("Pick categories"),
                    select_all=False,
                )
                return lambda: (
                    self.writer.write_membership(name, values, test == "not in")
                    if (values := get_categories())
                    else None
                )
            if field.kind == "date":
                get_value = self._render_input(st.date_input, _("Value"), key, **controls.UNBOUNDED_DATE_OPTIONS)
            else:
                get_value = self._render_input(st.number_input, _("Value"), key, step=1.0)
        return lambda: None if (value := get_value()) is None else self.writer.write_comparison(name, test, value)

    def render_age(self) -> FormulaGetter:
        dates, units = self._list_fields("date"), {"DAYS": _("Days"), "MONTHS": _("Months"), "YEARS": _("Years")}
        with st.container(horizontal=True):
            start = self._render_choice(_("From the date"), "start", dates)
            ends = {"": _("The as-of date")} | {name: label for name, label in dates.items() if name != start}
            end = self._render_choice(_("Up to"), "end", ends, "")
            unit = self._render_choice(_("Counted in"), "unit", units, "MONTHS")
        if not dates:
            rendering.render_note(_("If a field holds dates, set its type to Date under “Types, roles and values”."))
        return lambda: self.writer.write_age(start, end or None, unit) if start else None

    def render_bands(self) -> FormulaGetter:
        with st.container(horizontal=True):
            if not (name := self._render_choice(_("Field to band"), "banded", self._list_fields("number"))):
                return lambda: None
            column, field = self.columns.frame[name], self.columns.fields[name]
            quartiles: tuple[float, ...] = ()
            with suppress(DataError):  # too few different numbers
                quartiles = compute_quantile_cuts(column, FieldChange(name=name), _DEFAULT_BAND_COUNT)
            get_text = self._render_input(
                st.text_input,
                _("Cuts"),
                f"cuts {name}",
                " ".join(map(format_label, quartiles)),
                placeholder="100 500",
                help=_("Numbers with spaces between them; at first, the quartiles. A cut belongs to the band below."),
            )

        def get_formula() -> Formula | None:
            cuts = parse_cuts(get_text(), encode_numbers(column, field), field.specification.decimal)
            return self.writer.write_bands(name, cuts) if cuts else None

        return get_formula
