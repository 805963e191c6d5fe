"""The pickers that write a rule's condition: a field, an operator and a value for each of its comparisons."""

from collections.abc import Callable
from itertools import count
from typing import Any

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.policy.comparisons import (
    CATEGORY_OPERATORS,
    DATE_OPERATORS,
    MISSING_OPERATORS,
    NUMBER_OPERATORS,
    Comparison,
    ComparisonList,
    write_comparisons,
)
from analytics.report.numbers import format_number
from analytics.study.study import Study

from ...state import session
from ...ui import controls
from ...ui.markdown import escape_markdown
from .fields import MAX_OPTIONS

MAX_COMPARISONS = 20
_BLANK = Comparison("", "")

type _ComparisonGetter = Callable[[], Comparison]


def list_rule_fields(study: Study) -> list[str]:
    """Return the names of the fields that are known when a rule is applied."""
    return [name for name in study.rule_matcher.kinds if name not in study.outcome_fields]


def _list_operators(kind: str) -> dict[str, str]:
    """Return the label of each operator for a field of `kind`."""
    if kind == "number":
        operators = dict(zip(NUMBER_OPERATORS, "≤<≥>=≠", strict=True))
    elif kind == "date":
        operators = dict(zip(DATE_OPERATORS, (_("is before"), _("is on or after")), strict=True))
    else:
        operators = dict(zip(CATEGORY_OPERATORS, (_("is one of"), _("is none of")), strict=True))
    return operators | dict(zip(MISSING_OPERATORS, (_("is empty"), _("is not empty")), strict=True))


def _render_value(study: Study, name: str, key: str, label: str, initial: Any) -> Callable[[], Any]:
    kind, options = study.rule_matcher.kinds[name], {"label_visibility": "collapsed"}
    if kind == "date":
        return controls.render_draft_input(
            st.date_input, label, key, initial, **controls.UNBOUNDED_DATE_OPTIONS, **options
        )
    if kind == "number":
        column = study.columns.frame[name]
        hint = _("Value")
        if column.dtype.kind in "iuf" and column.count():
            hint = _("{low} to {high}", low=format_number(column.min()), high=format_number(column.max()))
        return controls.render_draft_input(st.number_input, label, key, initial, step=1.0, placeholder=hint, **options)
    categories = study.columns.fields[name].categories
    get_categories = controls.render_draft_input(
        st.multiselect,
        label,
        key,
        list(initial or ()),
        options=list(dict.fromkeys([*categories[:MAX_OPTIONS], *(initial or ())])),
        accept_new_options=not 0 < len(categories) <= MAX_OPTIONS,
        placeholder=_("Pick categories"),
        select_all=False,
        wrap=True,
        **options,
    )
    return lambda: tuple(get_categories()) or None


def _render_comparison(study: Study, key: str, number: int, initial: Comparison) -> _ComparisonGetter:
    """Render one comparison's pickers in the current horizontal container."""
    name = controls.render_view_option(
        st.selectbox,
        _("Field {number}", number=number),
        f"{key} field",
        initial.field or None,
        options=list_rule_fields(study),
        format_func=study.terms.get_label,
        placeholder=_("Pick a field"),
        label_visibility="collapsed",
        width=180,
    )
    if not name:
        return lambda: _BLANK
    kind = study.rule_matcher.kinds[name]
    operators, initial = _list_operators(kind), initial if name == initial.field else _BLANK
    operator = controls.render_view_option(
        st.selectbox,
        _("Operator {number}", number=number),
        f"{key} operator {kind}",
        initial.operator or next(iter(operators)),
        options=list(operators),
        format_func=operators.get,
        label_visibility="collapsed",
        width=130,
    )
    if operator in MISSING_OPERATORS:
        return lambda: Comparison(name, operator)
    get_value = _render_value(
        study, name, f"{key} value {kind} {name}", _("Value {number}", number=number), initial.value
    )
    missing_count = int(study.columns.frame[name].isna().sum())
    if not (missing_count or initial.or_missing):
        return lambda: Comparison(name, operator, get_value())
    get_or_missing = controls.render_draft_input(
        st.checkbox,
        _("or empty"),
        f"{key} missing {name}",
        initial.or_missing,
        help=_(
            "It is empty in {count:,} {count:row|rows}. Unless this is ticked, they are not hit.", count=missing_count
        ),
    )
    return lambda: Comparison(name, operator, get_value(), get_or_missing())


def render_pickers(study: Study, key: str, initial: ComparisonList) -> Callable[[bool], str]:
    """Render pickers that start with `initial` for each new `key`, and return a getter of the condition.

    The getter omits a comparison without a value, or if its argument is true raises `DataError` for it.
    """
    state = session.get_page_state()
    comparisons = state.setdefault(f"{key} comparisons", dict(enumerate(initial.comparisons or [_BLANK])))
    new_ids = state.setdefault(f"{key} ids", count(len(comparisons)))
    getters = []
    for number, (comparison_id, comparison) in enumerate(comparisons.items(), 1):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
            getters.append(_render_comparison(study, f"{key} {comparison_id}", number, comparison))
            if len(comparisons) > 1:
                controls.render_button(
                    "",
                    f"{key} remove {comparison_id}",
                    comparisons.pop,
                    comparison_id,
                    icon=":material/close:",
                    type="tertiary",
                    help=_("Remove this condition"),
                )
    with st.container(horizontal=True, vertical_alignment="center"):
        controls.render_button(
            _("Add a condition"),
            f"{key} add",
            lambda: comparisons.update({next(new_ids): _BLANK}),
            icon=":material/add:",
            type="tertiary",
            disabled=len(comparisons) >= MAX_COMPARISONS,
        )
        connective_key, labels = f"{key} connective", {"and": _("All must hold"), "or": _("Any may hold")}
        if len(comparisons) > 1:
            controls.render_view_option(
                st.radio,
                _("Conditions"),
                connective_key,
                initial.connective,
                options=list(labels),
                format_func=lambda connective: escape_markdown(labels[connective]),
                horizontal=True,
                label_visibility="collapsed",
            )

    def get_condition(must_be_complete: bool) -> str:
        complete = []
        for comparison in (get_comparison() for get_comparison in getters):
            if comparison.value is not None or comparison.operator in MISSING_OPERATORS:
                complete.append(comparison)
            elif comparison.field and must_be_complete:
                raise DataError(
                    "Give {name} a value, or remove its condition.", name=study.terms.get_label(comparison.field)
                )
        return write_comparisons(ComparisonList(tuple(complete), state.get(connective_key, initial.connective)))

    return get_condition
