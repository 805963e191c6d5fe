"""What an action list reaches, and what it left out. Every block holds aggregates only."""

from collections.abc import Iterator
from math import isnan

from ...action_list.listing import ActionList
from ...action_list.selection import get_action_label, is_contact_list
from ...errors import DataError
from ...evaluation.calibration import Expectation
from ...messages import _
from ...models.formatting import attach_unit
from ...models.terminology import capitalize_first
from ...study.study import Study
from ..blocks import Column, Figure, Figures, Format, Grid, Text
from ..numbers import format_amount, format_cell, format_interval

MAX_SEGMENTS = 20
MIN_REPORTED_CUSTOMERS = 10  # the totals of a shorter list come near to one customer's values


def build_advice(study: Study) -> list[Text]:
    """Return what to do, from the list on the study's own table; nothing if the settings give no list."""
    try:
        actions = study.build_action_list()
    except DataError:
        return []
    if actions.summary.contact_count < MIN_REPORTED_CUSTOMERS:
        return []
    sentences = filter(None, [_describe_ranking(actions), *_describe_reach(actions), _describe_control(actions)])
    notes = [*_describe_events(actions), _describe_basis(actions)]
    return [
        *(Text(text=text) for text in sentences),
        *(Text(text=text, style="alert") for text in _describe_failed_rules(actions)),
        *(Text(text=text, style="note") for text in notes),
    ]


def build_conclusion(actions: ActionList) -> Text:
    text = _("{first} {second}", first=_describe_ranking(actions), second=next(_describe_reach(actions)))
    return Text(text=text, style="lead")


def list_findings(actions: ActionList) -> list[str]:
    """Return the conclusion, the value reached, the warnings and the notes, for a terminal."""
    return [_describe_ranking(actions), *_describe_reach(actions), *(note.text for note in build_notes(actions))]


def _format_count(count: float) -> str:
    return format_cell(count, "integer") if count >= 10 else f"{count:.1f}"


def _add_unit(actions: ActionList, amount: float, field_name: str) -> str:
    return attach_unit(format_amount(amount), actions.terms.get_unit(field_name))


def _describe_ranking(actions: ActionList) -> str:
    summary, terms = actions.summary, actions.terms
    if (
        summary.action
        and summary.contact_count + summary.control_count + summary.repeated_rows >= summary.eligible_rows
    ):
        return _(
            "The list has {count:,} {count:customer|customers} whose action is “{action}”.",
            count=summary.contact_count,
            action=get_action_label(summary.action),
        )
    measure = (
        _("predicted {field}", field=terms.target_label)
        if actions.model.is_regression
        else _("probability of {event}", event=terms.event)
    )
    if summary.is_weighted and summary.value_column:
        measure = f"{measure} × {terms.get_label(summary.value_column)}"
    if summary.lowest_first:
        return _(
            "Act on the {count:,} {count:customer|customers} with the lowest {measure}.",
            count=summary.contact_count,
            measure=measure,
        )
    return _(
        "Act on the {count:,} {count:customer|customers} with the highest {measure}.",
        count=summary.contact_count,
        measure=measure,
    )


def _describe_reach(actions: ActionList) -> Iterator[str]:
    summary, terms, target_name = actions.summary, actions.terms, actions.model.target.name
    if actions.model.is_regression:
        yield _(
            "Their {rate} is expected to be {mean}, against {random} for customers chosen at random.",
            rate=terms.rate,
            mean=_add_unit(actions, summary.expected.value / summary.contact_count, target_name),
            random=_add_unit(actions, summary.random_expected / summary.contact_count, target_name),
        )
    else:
        yield _(
            "About {expected} {cases} are expected among them, against {random} in a random list of that size.",
            expected=_format_count(summary.expected.value),
            cases=terms.cases,
            random=_format_count(summary.random_expected),
        )
    if summary.value_column is None or summary.value_total is None or summary.expected_value is None:
        return
    label, total = terms.get_label(summary.value_column), _add_unit(actions, summary.value_total, summary.value_column)
    if actions.model.is_regression:
        yield _("Their {field} totals {total}.", field=label, total=total)
    else:
        yield _(
            "Their {field} totals {total}, of which about {expected} is with the expected {cases}.",
            field=label,
            total=total,
            expected=_add_unit(actions, summary.expected_value.value, summary.value_column),
            cases=terms.cases,
        )


def _describe_control(actions: ActionList) -> str:
    if not (count := actions.summary.control_count):
        return ""
    return _(
        "The control group has {count:,} more {count:customer|customers} of the same ranks. Do not contact them: "
        "comparing the two groups later shows what the action achieved.",
        count=count,
    )


def _describe_basis(actions: ActionList) -> str:
    if (calibration := actions.model.annotations.calibration) is None:
        return _("No unseen rows have checked this model, so the expected figures use training rates, and may be high.")
    return _(
        "The expected figures use what happened to customers with the same scores {basis}. "
        "They assume a like period ahead, and no action.",
        basis=_("on the holdout") if calibration.basis == "holdout" else _("in cross-validation"),
    )


def _describe_events(actions: ActionList) -> Iterator[str]:
    if actions.summary.event_rows and actions.summary.ranked_rows:
        yield _("Customers who are already {cases} are left out.", cases=actions.terms.cases)
    elif count := actions.summary.event_rows:
        yield _(
            "Customers who are already {cases} are left out ({count:,} {count:row|rows}).",
            cases=actions.terms.cases,
            count=count,
        )


def _describe_failed_rules(actions: ActionList) -> Iterator[str]:
    if count := actions.summary.failed_rule_count:
        yield _(
            "{count:,} listed {count:customer is|customers are} under a rule that failed on the holdout. "
            "The list marks them, and the expected figures do not use that rule's training result.",
            count=count,
        )


def _list_warnings(actions: ActionList) -> Iterator[str]:
    summary, exclusions = actions.summary, actions.summary.exclusions
    if summary.contact_count < summary.top:
        yield _("Too few customers are eligible for a list of {top:,}, so it has them all.", top=summary.top)
    if exclusions.id_count and not exclusions.matched_count:
        yield _("No excluded ID is in the column {name}. Check that it holds the same IDs.", name=summary.id_column)
    if count := exclusions.ambiguous_count:
        yield _(
            "{count:,} excluded {count:ID fits|IDs fit} several customers, as 07 fits 7 and 007, and excluded none. "
            "Write them as the table does.",
            count=count,
        )
    if summary.ranked_rows:
        return
    if summary.missing_value_rows or summary.negative_value_rows:
        yield _(
            "{field} is missing in {missing:,} and negative in {negative:,} of the eligible rows. {treatment}",
            field=actions.terms.get_label(summary.value_column or ""),
            missing=summary.missing_value_rows,
            negative=summary.negative_value_rows,
            treatment=_("They rank last, and add 0 to the totals.")
            if summary.is_weighted
            else _("They add 0 to the totals."),
        )
    if count := summary.missing_id_rows:
        yield _(
            "{count:,} eligible {count:row has|rows have} no ID. Each counts as one customer, and cannot be excluded.",
            count=count,
        )


def _list_remarks(actions: ActionList) -> Iterator[str]:
    summary, exclusions = actions.summary, actions.summary.exclusions
    if summary.ranked_rows:
        yield _(
            "The database ranked all {count:,} rows, except any without an ID. "
            "The figure for a random list is estimated from sample rows.",
            count=summary.ranked_rows,
        )
    if summary.ranked_rows and summary.is_weighted:
        yield _(
            "A row whose {field} is missing or negative ranks last.",
            field=actions.terms.get_label(summary.value_column or ""),
        )
    yield from _describe_events(actions)
    if exclusions.id_count:
        yield _(
            "The exclusion list has {count:,} {count:ID|IDs}: {matched:,} matched, and {rows:,} {rows:row is|rows are} "
            "left out.",
            count=exclusions.id_count,
            matched=exclusions.matched_count,
            rows=summary.excluded_rows,
        )
    if summary.action and not summary.ranked_rows:
        yield _(
            "The policy gives the action “{action}” to {count:,} of {total:,} eligible {total:row|rows}. A customer's "
            "score is the {rate} of their rule in training.",
            action=get_action_label(summary.action),
            count=summary.eligible_rows,
            total=summary.eligible_rows + summary.other_action_rows,
            rate=actions.terms.rate,
        )
    if count := summary.filtered_rows:
        yield _("The analysis's preparation leaves out {count:,} {count:row|rows}.", count=count)
    if count := summary.repeated_rows:
        yield _(
            "Each {name} is listed once, by its highest-ranking row; {count:,} more {count:row is|rows are} omitted.",
            name=summary.id_column,
            count=count,
        )
    if summary.id_column is None:
        yield _("No ID column was found, so the list gives each customer's row number.")
    if summary.control_count:
        yield _describe_control(actions)
    yield _describe_basis(actions)


def build_notes(actions: ActionList) -> list[Text]:
    """Return the warnings, then the notes."""
    return [
        *(Text(text=text, style="alert") for text in _describe_failed_rules(actions)),
        *(Text(text=text, style="warning") for text in _list_warnings(actions)),
        *(Text(text=text, style="note") for text in _list_remarks(actions)),
    ]


def _build_expected_figure(label: str, expected: Expectation, is_count: bool = False) -> Figure:
    format: Format = "integer" if is_count and expected.value >= 10 else "amount"
    interval = format_interval(expected.low, expected.high, "integer" if is_count else "amount")
    detail = "" if isnan(expected.low) else _("95% range: {interval}", interval=interval)
    return Figure(label=label, value=expected.value, format=format, detail=detail)


def _name_listed(actions: ActionList) -> str:
    return _("Customers to contact") if is_contact_list(actions.summary.action) else _("Listed customers")


def build_figures(actions: ActionList) -> Figures:
    summary, terms, is_regression = actions.summary, actions.terms, actions.model.is_regression
    control = _("and {count:,} in the control group", count=summary.control_count) if summary.control_count else ""
    label = (
        _("Expected total of {field}", field=terms.target_label)
        if is_regression
        else _("Expected {cases}", cases=terms.cases)
    )
    items = [
        Figure(label=_name_listed(actions), value=summary.contact_count, format="integer", detail=control),
        _build_expected_figure(label, summary.expected, is_count=not is_regression),
    ]
    if summary.value_column and summary.expected_value:
        field = terms.get_label(summary.value_column)
        unit = terms.get_unit(summary.value_column)
        label = capitalize_first(_("{field} of the list", field=field))
        items.append(Figure(label=label, value=summary.value_total, format="amount", detail=unit))
        if not is_regression:
            label = capitalize_first(_("{field} of the expected {cases}", field=field, cases=terms.cases))
            items.append(_build_expected_figure(label, summary.expected_value))
    return Figures(items=items)


def tabulate_segments(actions: ActionList) -> Grid:
    """Return the segments with the most customers to contact. A scorecard's are the first reasons."""
    counts = dict(actions.summary.segment_counts[:MAX_SEGMENTS])
    failed_rules = actions.model.annotations.failed_rules
    names = [("✗ " if segment in failed_rules else "") + actions.get_segment_name(segment) for segment in counts]
    return Grid.from_columns(
        [
            (Column(label=_("Listed segment")), names),
            (Column(label=_name_listed(actions), format="integer"), list(counts.values())),
            (Column(label=_("Reason for listing"), wide=True), list(actions.describe_segments(counts).values())),
        ]
    )
