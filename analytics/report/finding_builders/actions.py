"""What to do, given the findings."""

from collections.abc import Sequence
from functools import reduce

from ...messages import Listing, _
from ...study.study import Study
from ..all_rows import label_with_basis
from ..blocks import Cell, Column, Grid
from ..findings import TableFinding
from ..sections import action_list, profit, validity
from ..segment_selection import is_supported
from ..segments import Segment
from ..verdict import join_sentences
from .segments import count_rows, describe_measure, label_training_text

MAX_PRIORITIES = 5


def _describe_priority(study: Study, segment: Segment) -> str:
    text = _(
        "{name}: {count:,} {count:row|rows}, with {rate:a} of {value}",
        name=segment.user_name or _("{name} ({conditions})", name=segment.name, conditions=segment.conditions_text),
        count=count_rows(segment),
        **describe_measure(study, segment),
    )
    text = _("{text}.", text=label_training_text(text, segment.measure.is_holdout))
    totals = [_("{label}: {value}.", label=total.title, value=total.text) for total in segment.totals[:1]]
    return reduce(join_sentences, [*totals, segment.note], text)


def _list_segment_cautions(study: Study, selected: Sequence[Segment]) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    if names := [item.name for item in selected if not item.has_failed and not is_supported(study, item)]:
        rows.append(
            [_("Verify first"), _("{names}: not confirmed individually. Check on more data.", names=Listing(names))]
        )
    if names := [segment.name for segment in selected if segment.has_failed]:
        rows.append([_("Do not act on"), _("{names}: failed on the holdout.", names=Listing(names))])
    return rows


def suggest_improvement() -> list[Cell]:
    text = _("Add fields that are known before the outcome, or more rows, or try another method under Compare.")
    return [_("Improve the model"), text]


def build_advice(study: Study) -> tuple[list[list[Cell]], list[str]]:
    """Return the row on the action list, if there is one, and the notes on it."""
    advice = action_list.build_advice(study)
    rows: list[list[Cell]] = []
    if sentences := [text.text for text in advice if text.style != "note"]:
        rows.append([_("Action list"), reduce(join_sentences, sentences)])
    notes = [text.text for text in advice if text.style == "note"]
    return rows, [*notes, _("Only a control group shows what an action changes.")]


def complete_plan(
    study: Study, headline: str, steps: list[list[Cell]], notes: Sequence[str] = (), cautions: Sequence[list[Cell]] = ()
) -> TableFinding:
    """Return the table of `steps`, the profit and `cautions`. A validity warning comes first, and sets the headline."""
    rows = list(steps)
    if text := profit.describe_profit(study):
        label = label_with_basis(_("Profit"), study, study.evaluation_counts)
        rows.append([label, join_sentences(text, profit.describe_assumptions(study) or "")])
    rows += cautions
    if validity.build_warnings(study):
        headline = _("Check the model's validity before acting on it")
        rows.insert(
            0, [_("Before all else"), _("Resolve the warning. Until then, treat the steps below as provisional.")]
        )
    columns = [Column(label=_("Action")), Column(label=_("Details"), wide=True)]
    return TableFinding(
        headline=headline, grid=Grid(columns=columns, rows=rows), caption=reduce(join_sentences, notes, "")
    )


def build_plan(study: Study, selected: Sequence[Segment], findings: Sequence[Segment]) -> TableFinding:
    """Return the actions in order. `findings` are those of the `selected` segments that are safe to act on."""
    cautions = _list_segment_cautions(study, selected)
    if not findings:
        headline = _("Improve the model before acting on segments")
        return complete_plan(study, headline, [suggest_improvement()], cautions=cautions)
    rows: list[list[Cell]] = [
        [
            label_with_basis(_("Priority {number}", number=number), study, study.model_counts),
            _describe_priority(study, segment),
        ]
        for number, segment in enumerate(findings[:MAX_PRIORITIES], 1)
    ]
    headline = _(
        "Start with {name}, the leading segment by {rate} and size", name=findings[0].name, rate=study.terms.rate
    )
    advice_rows, notes = build_advice(study)
    return complete_plan(study, headline, rows + advice_rows, notes, cautions)
