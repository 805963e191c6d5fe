"""The result of a rule search as text and as a grid."""

from typing import Any

import pandas as pd

from ..evaluation.rule_evidence import Mark
from ..messages import _
from ..models.formatting import RuleFormatter
from ..study.search_steps import SearchResult
from ..study.study import Study
from ..tables.writers.csv_file import to_csv_bytes
from .blocks import Column, Grid
from .numbers import format_cell, format_intervals
from .segments import describe_mark


def describe_findings(study: Study, result: SearchResult) -> str:
    """Return the conclusion: how many rules were found, and in which rows."""
    searched, rate = result.evidence.training.total, study.terms.rate
    if not study.searchable_fields:
        return _("No field can be searched: each is an ID, a leak or private, or was dropped.")
    if not searched.rows:
        return _("The policy already hits every training row, so none is left to search.")
    base = format_cell(searched.rate, study.policy_scale.format)
    if result.excluded_conditions:
        scope = _(
            "In the {rows:,} training rows that the policy does not hit, the {rate} is {base}.",
            rows=searched.rows,
            rate=rate,
            base=base,
        )
    else:
        scope = _("In the {rows:,} training rows, the {rate} is {base}.", rows=searched.rows, rate=rate, base=base)
    count, is_highest = len(result.conditions), study.analysis.search.direction == "highest"
    if not count:
        finding = _("No rule within these limits stands out from them by more than chance would allow.")
    elif is_highest:
        finding = _("{count:,} {count:rule finds|rules find} rows in which it is clearly higher.", count=count)
    else:
        finding = _("{count:,} {count:rule finds|rules find} rows in which it is clearly lower.", count=count)
    return _("{first} {second}", first=scope, second=finding)


def describe_method(result: SearchResult) -> list[str]:
    """Return notes on how much was searched, and on how to read the figures."""
    outcome = result.outcome
    if not outcome.condition_count:
        return []
    if outcome.beam_width is None:
        extent = _(
            "Every combination of {conditions:,} {conditions:condition|conditions} on {fields:,} "
            "{fields:field|fields} was searched.",
            conditions=outcome.condition_count,
            fields=outcome.field_count,
        )
    else:
        extent = _(
            "{conditions:,} conditions on {fields:,} {fields:field|fields} have too many combinations to try them "
            "all, so the search extended the best {width:,} rules of each length (a beam search).",
            conditions=outcome.condition_count,
            fields=outcome.field_count,
            width=outcome.beam_width,
        )
    notes = [extent]
    if outcome.sampled_row_count < outcome.row_count:
        notes.append(
            _("It used a random sample of {rows:,} rows. The figures count all rows.", rows=outcome.sampled_row_count)
        )
    if outcome.rules:
        notes.append(
            _(
                "Rules are ranked by size and strength together. Each rule, and each of its conditions, passed a test "
                "that allows for the size of the search. Near-duplicates are left out."
            )
        )
        notes.append(
            _("The holdout took no part in the search, so its figures are the ones to quote.")
            if result.evidence.has_holdout
            else _("No rows are held out, so these figures are optimistic: the rules were chosen on the same rows.")
        )
    return notes


def build_search_grid(study: Study, result: SearchResult) -> Grid:
    """Return a row per rule, with its conditions in the user's labels, and its training and holdout figures."""
    evidence, terms, format = result.evidence, study.terms, study.policy_scale.format
    table, formatter = evidence.table, RuleFormatter(study.searchable_fields, study.prepared.target, terms=terms)
    share_help = _("The share of all training rows that the rule hits.")
    if result.excluded_conditions:
        share_help = _("The share of all training rows that the rule would add to those that the policy hits.")
    columns: list[tuple[Column, Any]] = [
        (Column(label=_("Conditions"), wide=True), list(map(formatter.format_conditions, result.outcome.rules))),
        (
            Column(label=_("Training hit rate"), format="percent", help=share_help),
            table["rows"] / len(study.split.train),
        ),
        (Column(label=_("Training rows"), format="integer"), table["rows"]),
        (Column(label=_("Training {rate}", rate=terms.rate), format=format), table["rate"]),
    ]
    prefix = "holdout_" if evidence.has_holdout else ""
    if evidence.has_holdout:
        columns += [
            (Column(label=_("Holdout rows"), format="integer"), table["holdout_rows"]),
            (Column(label=_("Holdout {rate}", rate=terms.rate), format=format), table["holdout_rate"]),
            (
                Column(label=_("Holdout 95% interval"), format="interval"),
                format_intervals(table["holdout_low"], table["holdout_high"], format),
            ),
        ]
    if evidence.has_ratio:
        label = _("Holdout lift") if evidence.has_holdout else _("Lift")
        lift_help = _("The rule's {rate}, divided by that of all rows that it could hit.", rate=terms.rate)
        columns.append((Column(label=label, format="ratio", help=lift_help), table[f"{prefix}lift"]))
    if evidence.has_holdout:
        columns.append((Column(label=_("Check")), list(map(describe_mark, table["mark"]))))
    failed = table.index[table["mark"] == Mark.FAILS].tolist()
    return Grid.from_columns(columns, alert_rows=failed)


def to_csv(study: Study, result: SearchResult) -> bytes:
    """Return the grid, after a column with each rule in the formula language."""
    grid = build_search_grid(study, result)
    frame = pd.DataFrame(grid.rows, columns=[column.label for column in grid.columns]).round(8)
    frame.insert(0, _("Rule"), pd.Series(result.conditions, dtype="str"))
    return to_csv_bytes(frame)
