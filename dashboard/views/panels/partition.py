"""The controls for the partition into training and test rows."""

import pandas as pd
import streamlit as st

from analytics.errors import DataError
from analytics.evaluation.partition import resolve_holdout_values
from analytics.evaluation.settings import Partition
from analytics.messages import _
from analytics.report.blocks import Column, Grid
from analytics.study.study import Study
from analytics.tables.schema import Field

from ...state import session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown

MAX_CATEGORIES = 1_000


def render_partition_panel(study: Study) -> None:
    """Render the controls beside the rows that they give each part. It needs `study.prepared`, and no model."""
    left, right = st.columns(2, gap="large")
    with left:
        render_partition_settings(study)
    with right:
        try:
            rendering.render_text(study.split.note)
            rendering.render_block(build_split_grid(study))
        except DataError as error:
            rendering.render_warning(error)


def build_split_grid(study: Study) -> Grid:
    """Return the rows, any repeated customers, and the target's rate or mean in each part."""
    split = study.split
    parts = {_("Training set"): split.train} | ({_("Holdout set"): split.holdout} if len(split.holdout) else {})
    values = study.labels if study.is_regression else study.labels == study.positive
    columns: list[tuple[Column, object]] = [
        (Column(label=_("Partition")), list(parts)),
        (Column(label=_("Rows"), format="integer"), [len(rows) for rows in parts.values()]),
        (Column(label=_("Share of rows"), format="percent"), [len(rows) / len(values) for rows in parts.values()]),
        (
            Column(label=study.terms.rate_title, format="amount" if study.is_regression else "percent"),
            [values[rows].mean() for rows in parts.values()],
        ),
    ]
    if split.customers:
        counts = [split.customers.count_in(rows) for rows in parts.values()]
        columns.insert(2, (Column(label=_("Customers"), format="integer"), counts))
    return Grid.from_columns(columns)


def render_partition_settings(study: Study) -> None:
    partition = study.analysis.partition
    schemes = {
        "holdout": _("Holdout: set some rows aside at random"),
        "folds": _("k-fold: judge each part with a model built on the others"),
        "column": _("By a column or date: such as the latest months"),
    }
    controls.render_control(
        st.radio,
        _("How is the model judged?"),
        "partition.scheme",
        partition.scheme,
        lambda scheme: _reset_column(scheme=scheme, column=None),
        options=list(schemes),
        format_func=lambda scheme: escape_markdown(schemes[scheme]),
        help=_("Changing the partition screens the fields and trains the model again."),
    )
    if partition.scheme == "column":
        _render_column_settings(study, partition)
    else:
        _render_random_settings(partition)
    _render_customer_settings(study, partition)


def _render_random_settings(partition: Partition) -> None:
    if partition.scheme == "folds":
        controls.render_setting(st.slider, _("Number of folds"), "partition.folds", min_value=2, max_value=20)
    else:
        _render_holdout_share(partition)
    help = _("The same seed always draws the same rows. Another shows how much the figures owe to luck.")
    controls.render_setting(
        st.number_input, _("Random seed"), "partition.seed", min_value=0, max_value=2**32 - 1, help=help
    )


def _reset_column(**changes: object) -> None:
    session.update_settings(partition=session.get_analysis().partition.but(held_values=(), held_from=None, **changes))


def _render_customer_settings(study: Study, partition: Partition) -> None:
    controls.render_setting(
        st.toggle,
        _("Keep each customer's rows together"),
        "partition.by_customer",
        help=_("Where a customer has several rows, the random holdout and every cross-validation take all or none."),
    )
    if not partition.by_customer:
        return
    prepared = study.prepared
    names = [name for name in prepared.fields if name != study.target]
    if partition.customer_column and partition.customer_column not in names:
        names.append(partition.customer_column)  # shown, so that it can be changed
    detected = study.suggested_customer_column
    controls.render_setting(
        st.selectbox,
        _("Customer ID"),
        "partition.customer_column",
        display_value=partition.customer_column or "",
        to_setting=lambda name: name or None,
        options=["", *names],
        format_func=lambda name: (
            study.terms.get_label(name) or _("Automatic: {column}", column=detected or _("no ID repeats"))
        ),
        help=_("The column that says which rows belong to one customer. It is then not used as an input."),
    )


def _render_holdout_share(partition: Partition) -> None:
    controls.render_setting(
        st.slider,
        _("Share held out"),
        "partition.share",
        display_value=min(max(round(100 * partition.share), 5), 90),
        to_setting=lambda percent: percent / 100,
        min_value=5,
        max_value=90,
        step=5,
        format="%d%%",
    )


def _render_column_settings(study: Study, partition: Partition) -> None:
    fields = {
        name: field
        for name, field in sorted(study.prepared.fields.items(), key=lambda item: item[1].kind != "date")
        if name != study.target and (not field.is_categorical or 1 < len(field.categories) <= MAX_CATEGORIES)
    }
    field = fields.get(partition.column or "")
    controls.render_control(
        st.selectbox,
        _("Column"),
        "partition.column",
        field and field.name,
        lambda name: _reset_column(column=name),
        options=list(fields),
        format_func=study.terms.get_label,
        index=None,
        placeholder=_("Choose a column"),
        help=_("This column is then not used as an input. Rows with no value in it are training rows."),
    )
    if field and field.is_categorical:
        holdout_values = [value for value in resolve_holdout_values(field, partition) if value in field.categories]
        controls.render_setting(
            st.multiselect,
            _("Values held out"),
            "partition.held_values",
            display_value=holdout_values,
            to_setting=tuple,
            options=field.categories,
        )
    elif field:
        _render_holdout_start(field, partition)


def _render_holdout_start(field: Field, partition: Partition) -> None:
    label, start = _("Hold out from this value on"), partition.held_from
    help = _("Leave it empty to hold out the latest or highest share of the rows.")
    if field.kind == "date":
        controls.render_setting(
            st.date_input,
            label,
            "partition.held_from",
            display_value=None if start is None else pd.Timestamp(start, unit="s").date(),
            to_setting=lambda day: day and pd.Timestamp(day).timestamp(),
            help=help,
            **controls.UNBOUNDED_DATE_OPTIONS,
        )
    else:
        controls.render_setting(st.number_input, label, "partition.held_from", step=1.0, help=help)
    if start is None:
        _render_holdout_share(partition)
