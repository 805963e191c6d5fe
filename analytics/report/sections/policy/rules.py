"""The evidence of each rule of a policy."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ....evaluation.rule_evidence import MIN_TRAINING_ROWS, Mark
from ....messages import _
from ....policy.evidence import PolicyEvidence
from ....policy.settings import ACTION_LABELS
from ....policy.totals import Part
from ....study.policy_steps import PolicySteps
from ...blocks import Column, Grid
from ...segments import describe_mark
from .wording import PolicyWording

_OWN_MEASURES = ("rows", "share", "rate", "interval", "lift", "value", "event_value")  # also of a disabled rule
_RUNNING_MEASURES = ("added_rows", "running_rows", "selected_share", "selected_rate", "running_caught")


def describe_check(study: PolicySteps, evidence: PolicyEvidence, index: int) -> str:
    """Return the state of the rule at `index`, or else whether the holdout confirms it."""
    rule, mark, training = evidence.policy.rules[index], evidence.table.at[index, "mark"], evidence.training
    if evidence.errors[index]:
        return _("✗ Invalid")
    if not rule.enabled:
        return _("Disabled")
    if not evidence.pooled.hit.rows[index]:
        return _("⚠ Hits no row")
    if not evidence.pooled.added.rows[index]:
        return _("⚠ Adds no row")
    # The mark confirms a difference in either direction, but a flagging rule claims a higher rate.
    is_above = training.hit.rate[index] > training.total.rate
    if mark == Mark.HOLDS and not study.is_regression and is_above != rule.is_flagging:
        return _("⚠ Above average") if is_above else _("⚠ Below average")
    return describe_mark(mark)


def _build_check_column() -> Column:
    help = _(
        "Holds: the holdout confirms that the rule's rows differ from the average. Does not hold: there they do not, "
        "or clearly less. Few rows: under {few} training rows. Adds no row: the rules above take all of its rows.",
        few=MIN_TRAINING_ROWS,
    )
    return Column(label=_("Check"), help=help)


def list_measure_columns(wording: PolicyWording, evidence: PolicyEvidence) -> dict[str, tuple[Column, Any]]:
    """Return the header and the values per rule of each measure of `evidence`, by name, in display order."""
    study, rows, rate = wording.study, evidence.select_part(wording.part), wording.rate_column
    values, selected = rows.compute_columns(evidence.has_ratio), wording.select_rows(rows.running)

    def build_column(label: str, format: Any, help: str) -> Column:
        return Column(label=label, format=format, help=help)

    headers = {
        "rows": build_column(_("Rows hit"), "integer", _("The rows that meet the rule, whatever the other rules do.")),
        "share": wording.hit_rate_column,
        "rate": rate,
        "interval": wording.interval_column,
        "lift": build_column(
            _("Lift"), "ratio", _("The rule's {rate}, divided by that of all rows.", rate=study.terms.rate)
        ),
        "unique_rows": build_column(_("Unique hits"), "integer", _("The rows that no other enabled rule hits.")),
        "unique_rate": rate.model_copy(update={"label": _("{rate} of unique hits", rate=rate.label)}),
        "added_rows": build_column(
            _("Added hits"), "integer", _("The rows that no rule above hits, and that so take its decision.")
        ),
        "running_rows": build_column(
            _("Running total"), "integer", _("The rows that this rule or one above it flags, each counted once.")
        ),
    }
    columns = {
        name: (header, wording.format_intervals(rows.hit) if name == "interval" else values[name])
        for name, header in headers.items()
        if evidence.has_ratio or name != "lift"
    }
    running = {
        "selected_share": (wording.selected_share_column, wording.population.compute_share(selected)),
        "selected_rate": (wording.selected_rate_column, selected.rate),
        **({"running_caught": (wording.caught_column, values["running_caught"])} if evidence.has_ratio else {}),
    }
    for name, (header, running_values) in running.items():
        label, help = _("{label} so far", label=header.label), _("With this rule and those above it only.")
        columns[name] = build_column(label, header.format, help), running_values
    return columns | dict(zip(("value", "event_value"), wording.list_value_columns(rows.hit), strict=False))


def build_rule_grid(
    study: PolicySteps,
    part: Part | None = None,
    conditions: Sequence[str] | None = None,
    measures: Collection[str] | None = None,
) -> Grid:
    """Return a row per rule of the active policy. An invalid rule has no figures, and a disabled one only its own.

    Args:
        study: The study.
        part: The rows to measure. The default is the holdout.
        conditions: The text to show for each rule, if not its condition.
        measures: The names in `list_measure_columns` to show, of those that apply. The default is all.
    """
    wording, evidence = PolicyWording.create(study, part), study.policy_evidence
    rules, indices = evidence.policy.rules, range(len(evidence.policy.rules))
    is_valid = np.array([error is None for error in evidence.errors], bool)
    is_applied = is_valid & np.array([rule.enabled for rule in rules], bool)
    columns: list[tuple[Column, Any]] = [
        (Column(label=_("No."), format="integer"), [index + 1 for index in indices]),
        (Column(label=_("Name")), [rule.name for rule in rules]),
        (Column(label=_("Condition"), wide=True), conditions or [rule.condition for rule in rules]),
        (Column(label=_("Decision")), [ACTION_LABELS[rule.action] for rule in rules]),
        (_build_check_column(), [describe_check(study, evidence, index) for index in indices]),
    ]
    for name, (header, values) in list_measure_columns(wording, evidence).items():
        if measures is None or name in measures:
            is_shown = is_valid if name in _OWN_MEASURES else is_applied
            columns.append((header, [values[index] if is_shown[index] else None for index in indices]))
    has_failed = is_applied & (evidence.table["mark"] == Mark.FAILS)
    alert_rows = np.flatnonzero(~is_valid | has_failed).tolist()
    return Grid.from_columns(columns, _("Rules: {part}", part=wording.part_title), alert_rows)


def build_rule_grids(study: PolicySteps, part: Part | None, conditions: Sequence[str]) -> list[Grid]:
    """Return every measure in two grids that each fit a page: of each rule alone, and of the rules in order."""
    own = build_rule_grid(study, part, conditions, (*_OWN_MEASURES, "unique_rows", "unique_rate"))
    running = build_rule_grid(study, part, conditions, _RUNNING_MEASURES)
    changes = {  # the number, the name and the measures
        "title": _("Rules in order: {part}", part=PolicyWording.create(study, part).part_title),
        "columns": running.columns[:2] + running.columns[5:],
        "rows": [row[:2] + row[5:] for row in running.rows],
    }
    return [own, running.model_copy(update=changes)]
