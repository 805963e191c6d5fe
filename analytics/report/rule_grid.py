"""Rules and their evidence as grids."""

from typing import Any

import numpy as np
import pandas as pd

from ..evaluation.column_totals import describe_total, format_total_title
from ..evaluation.rule_evidence import MIN_HOLDOUT_ROWS, MIN_TRAINING_ROWS
from ..messages import _
from ..models.terminology import capitalize_first
from ..stats.intervals import compute_rate
from ..study.study import Study
from .all_rows import get_basis_label
from .blocks import Column, Grid
from .cutoff import format_cutoff
from .evidence_basis import is_sample_evidence
from .numbers import format_intervals
from .points import build_points_column
from .segments import Segment, describe_segments


def build_measure_columns(study: Study, is_holdout: bool) -> dict[str, Column]:
    """Return the headers of one partition's figures, by their names in `Evidence.table`."""
    terms, format = study.terms, study.scale.format
    if is_holdout:
        rate, rows = _("Holdout {rate}", rate=terms.rate), _("Holdout rows")
        rows_help = _("Rows that the model never saw, and that meet the rule.")
    else:
        rate, rows = _("Training {rate}", rate=terms.rate), _("Training rows")
        rows_help = _("The training rows that meet every condition.")
    if study.is_regression:
        caught = Column(label=_("Share of the total"), format="percent")
    else:
        caught_help = _("The share of all {cases} that the rule covers.", cases=terms.cases)
        caught = Column(label=_("Caught"), format="percent", help=caught_help)
    return {
        "rate": Column(label=rate, format=format),
        "interval": Column(
            label=_("95% interval"),
            format="interval",
            help=_("Where the true value probably lies. It allows for customers who have several rows."),
        ),
        "lift": Column(
            label=_("Lift"), format="ratio", help=_("The rule's {rate}, divided by that of all rows.", rate=terms.rate)
        ),
        "rows": Column(label=rows, format="integer", help=rows_help),
        "caught": caught,
        "confidence": Column(
            label=_("Confidence"),
            format="percent",
            help=_("The share of the rule's rows that have the class it predicts."),
        ),
    }


def _list_measure_columns(study: Study, table: pd.DataFrame, is_full: bool) -> list[tuple[Column, Any]]:
    """Return all figures of the holdout, or of the training rows if there is none, and then the others' main ones."""
    names = ["rate", "interval", "lift", "rows", "caught"]
    if not study.scale.has_ratio:
        names = ["rate", "interval", "rows"]
    elif study.is_regression and not is_full:
        names.remove("lift")  # the comparison with the average states it
    if study.uses_class_form or (is_full and study.offers_class_form):
        names.append("confidence")
    columns: list[tuple[Column, Any]] = []
    for index, prefix in enumerate(["holdout_", ""] if len(study.holdout) else [""]):
        headers = build_measure_columns(study, bool(prefix))
        intervals = format_intervals(table[f"{prefix}low"], table[f"{prefix}high"], study.scale.format)
        values = table.assign(**{f"{prefix}interval": intervals})
        for name in names if is_full or not index else ["rate", "rows"]:
            header = headers[name]
            if index and name not in ("rate", "rows"):
                header = header.model_copy(update={"label": _("{label} (training)", label=header.label)})
            columns.append((header, values[prefix + name]))
    return columns


def _build_level_column(study: Study, segments: list[Segment]) -> tuple[Column, list[str]]:
    help = _(
        "By the holdout, or by the training rows if under {rows} holdout rows meet the rule.", rows=MIN_HOLDOUT_ROWS
    )
    if not study.is_regression:
        label = _("Risk") if study.scale.is_risk else _("Level")
        return Column(label=label, help=help), [capitalize_first(segment.level_text) for segment in segments]
    texts = [
        "" if segment.has_failed else study.scale.describe_comparison(segment.measure.value, segment.measure.base)
        for segment in segments
    ]
    return Column(label=_("Against the average"), help=help), texts


def _build_check_column() -> Column:
    help = _(
        "Holds: the holdout bears the rule out. Does not hold: there it is no better than average, or has clearly "
        "lost a third of its lead. "
        "Few rows: under {few} training rows. Not confirmed: too few holdout rows, or too near the average, to tell.",
        few=MIN_TRAINING_ROWS,
    )
    return Column(label=_("Check"), help=help)


def _list_total_columns(study: Study, numbers: pd.Index) -> list[tuple[Column, Any]]:
    totals, terms, columns = study.rule_totals, study.terms, []
    for total, values in zip(totals.totals, totals.values[numbers - 1].T, strict=True):
        label, unit = format_total_title(total, terms), terms.get_unit(total.column)
        label = _("{label} ({unit})", label=label, unit=unit) if unit else label
        columns.append((Column(label=label, format="amount", help=describe_total(total, terms)), values))
    return columns


def _list_overlap_columns(table: pd.DataFrame) -> list[tuple[Column, Any]]:
    adds_help = _("Training rows that no rule above this one covers.")
    running_help = _("Distinct training rows covered by this rule and those above it.")
    return [
        (Column(label=_("Adds"), format="integer", help=adds_help), table["adds"]),
        (Column(label=_("Running total"), format="integer", help=running_help), table["running"]),
    ]


def _list_file_columns(study: Study, segments: list[Segment]) -> list[tuple[Column, Any]]:
    model = study.model
    predictions = model.rule_labels[[segment.number - 1 for segment in segments]]
    columns: list[tuple[Column, Any]] = []
    if not model.scorecard:  # a line has points, and predicts nothing alone
        columns.append(
            (Column(label=_("Prediction"), format="amount"), predictions)
            if study.is_regression
            else (Column(label=_("Prediction")), [model.classes[label] for label in predictions])
        )
    columns.append((Column(label=_("Note")), [segment.note for segment in segments]))
    if basis := get_basis_label(study, study.model_counts):
        columns.append((Column(label=_("Counted on")), [basis] * len(segments)))
    if model.cutoff is not None:
        columns.append((Column(label=_("Cut-off")), [format_cutoff(model.cutoff)] * len(segments)))
    return columns


def build_rule_grid(study: Study, table: pd.DataFrame, exact: bool = False, is_full: bool = False) -> Grid:
    """Return the rules in `table`, a result of `Evidence.list_rules`.

    With `exact`, a condition lists every category. `is_full` adds the columns that only files have.
    """
    segments = describe_segments(study, table.index, exact)
    columns: list[tuple[Column, Any]] = [(Column(label=_("No."), format="integer"), table.index)]
    if study.analysis.rule_notes or is_full:
        columns.append((Column(label=_("Name")), [segment.user_name for segment in segments]))
    if study.uses_class_form or is_full:
        columns.append((Column(label=_("Rule"), wide=True), [segment.text for segment in segments]))
    else:
        columns.append((Column(label=_("Conditions"), wide=True), [segment.conditions_text for segment in segments]))
    if card := study.model.scorecard:
        columns.append(build_points_column(study, card.line_points[table.index - 1].tolist()))
    columns.append((_build_check_column(), [segment.mark_text for segment in segments]))
    if not study.uses_class_form:
        columns.append(_build_level_column(study, segments))
    columns += _list_total_columns(study, table.index) + _list_measure_columns(study, table, is_full)
    if study.evidence.overlapping and (is_full or not card):
        columns += _list_overlap_columns(table)
    if is_full:
        columns += _list_file_columns(study, segments)
    failed = [index for index, segment in enumerate(segments) if segment.has_failed]
    return Grid.from_columns(columns, alert_rows=failed)


def build_reconciliation_grid(study: Study) -> Grid:
    """Return the grid that reconciles the rules' row counts with the table's."""
    evidence = study.evidence
    rest = _("No rule matches") if evidence.overlapping else _("Spread over several rules, for a missing value")
    total = _("Whole sample") if is_sample_evidence(study) else _("All rows")
    # Without unmatched rows, only the last line says anything.
    lines = slice(0 if evidence.training.unmatched.any() or evidence.holdout.unmatched.any() else 2, None)
    columns: list[tuple[Column, Any]] = [
        (Column(label=""), [_("Meet a rule, each row counted once"), rest, total][lines])
    ]
    for is_holdout, coverage in ((True, evidence.holdout), (False, evidence.training)):
        if coverage.row_count:
            headers, unmatched = build_measure_columns(study, is_holdout), coverage.unmatched.sum()
            rows = np.array([coverage.row_count - unmatched, unmatched, coverage.row_count])
            hits = [coverage.total_hits - coverage.unmatched_hits, coverage.unmatched_hits, coverage.total_hits]
            columns += [(headers["rate"], compute_rate(hits, rows)[lines]), (headers["rows"], rows[lines])]
    return Grid.from_columns(columns, title=_("How the rows add up"))
