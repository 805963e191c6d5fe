"""The modelling step for a scorecard: the model in a sentence, and the card with its evidence."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...evaluation.rule_evidence import Mark
from ...messages import Listing, _
from ...models.scorecard import REASON_COUNT, Scorecard
from ...study.study import Study
from ..blocks import Block, Column, Figure, Figures, Grid, Text
from ..cutoff import describe_cutoff
from ..evidence_basis import describe_model_basis
from ..numbers import format_number, format_percent
from ..points import build_points_column
from ..rule_grid import build_measure_columns
from . import score_bands
from .points_card import build_points_card, format_line
from .presets import build_preset_notes


class CardRow(NamedTuple):
    """A row of the card's grid."""

    number: int  # of the line; 0 for the base points
    title: str  # on the first row of a characteristic; otherwise empty
    text: str
    points: int
    baseline: int | None  # on the first row of a characteristic
    field: int | None  # the index of a bin's field


def build_blocks(study: Study) -> list[Block]:
    return [
        build_conclusion(study),
        *describe_model_basis(study),
        build_figures(study),
        *build_preset_notes(study),
        *build_warnings(study),
        build_points_card(study),
        build_card_grid(study, exact=True),
        *build_notes(study),
        *build_importance_blocks(study),
        *score_bands.build_blocks(study),
    ]


def get_scorecard(study: Study) -> Scorecard:
    """Return the predictor of `study`, whose method must be the scorecard."""
    assert study.model.scorecard
    return study.model.scorecard


def build_conclusion(study: Study) -> Text:
    card, terms = get_scorecard(study), study.terms
    if not card.size:
        text = _(
            "No line improves on the overall {rate} of {base}. Check the fields under Importance, and any that are "
            "held or left out.",
            rate=terms.rate,
            base=study.scale.format_value(study.evidence.base_rate),
        )
        return Text(text=text, style="lead")
    values = {
        "count": card.size,
        "fields": len(card.tested_fields),
        "field": terms.get_label(study.predictor_importance["field"].iloc[0]),
    }
    if card.is_regression:
        text = _(
            "The predicted {target} is the base amount plus the amounts of a row's bins: {count:,} {count:line|lines} "
            "on {fields:,} {fields:field|fields}, of which {field} counts most.",
            target=terms.target_label,
            **values,
        )
    else:
        text = _(
            "The more points, the lower the {rate}. The card has {count:,} {count:line|lines} on {fields:,} "
            "{fields:field|fields}, of which {field} counts most.",
            rate=terms.rate,
            **values,
        )
    return Text(text=text, style="lead")


def build_figures(study: Study) -> Figures:
    card = get_scorecard(study)
    help = _(
        "A line is a cut, a group of categories or a bonus. Each field also has a bin worth 0, and one for missing "
        "values."
    )
    items = [
        Figure(label=_("Lines"), value=card.size, format="integer", help=help),
        Figure(label=_("Fields"), value=len(card.tested_fields), format="integer"),
    ]
    return Figures(items=items)


def list_card_rows(study: Study, exact: bool = False) -> Iterator[CardRow]:
    """Yield the base points, and then every line."""
    card = get_scorecard(study)
    yield CardRow(
        0, _("Base amount") if card.is_regression else _("Base points"), _("any row"), card.base_points, None, None
    )
    for item, part, baseline in zip(card.characteristics, card.line_slices, card.baselines, strict=True):
        field = None if item.is_bonus else item.fields[0]
        title = _("Bonus line") if field is None else study.terms.get_label(study.fields[field].name)
        for index in range(part.start, part.stop):
            is_first, text = index == part.start, format_line(study, index + 1, exact)
            shown_baseline = baseline if is_first else None
            yield CardRow(index + 1, title * is_first, text, int(card.line_points[index]), shown_baseline, field)


def _list_evidence_columns(study: Study) -> list[tuple[Column, Any]]:
    """Return the rows and the rate or mean of all rows, and then of each line: training, and any holdout."""
    evidence, columns = study.evidence, []
    for is_holdout, coverage in ((False, evidence.training), (True, evidence.holdout)):
        if coverage.row_count:
            headers = build_measure_columns(study, is_holdout)
            columns += [
                (headers["rows"].model_copy(update={"help": ""}), np.append(coverage.row_count, coverage.tally.rows)),
                (headers["rate"], np.append(coverage.base, coverage.tally.values)),
            ]
    return columns


def _list_failed_lines(study: Study) -> list[int]:
    table = study.evidence.table
    return table.index[table["mark"] == Mark.FAILS].tolist()


def build_card_grid(study: Study, exact: bool = False) -> Grid:
    """Return the card, in which line n is row n. With `exact`, a bin lists every category."""
    rows = list(list_card_rows(study, exact))
    help = _("The average of the field or bonus line over the training rows. A row's reasons are measured from it.")
    columns = [
        (Column(label=_("Variable")), [row.title for row in rows]),
        (Column(label=_("Bin"), wide=True), [row.text for row in rows]),
        build_points_column(study, [row.points for row in rows]),
        *_list_evidence_columns(study),
        build_points_column(study, [row.baseline for row in rows], _("Average"), help),
    ]
    return Grid.from_columns(columns, _("Rows in each bin"), _list_failed_lines(study))


def _list_unapplied_constraints(study: Study) -> list[str]:
    """Return the constrained names that are not fields, or that have a direction and no order."""
    model, fields = study.analysis.model, study.prepared.fields
    unordered = [name for name, _direction in model.directions if name not in fields or fields[name].kind == "category"]
    return unordered + [name for name in model.omitted_fields if name not in fields]


def build_warnings(study: Study) -> list[Text]:
    """Return warnings on the forced or edited fields that the card lacks, and a note on any cut-off."""
    model, texts = study.analysis.model, []

    def list_absent(names: Iterable[str]) -> list[str]:
        explained_names = {*study.model.list_tested_names(), *model.omitted_fields}
        return [study.terms.get_label(name) for name in names if name not in explained_names]

    if labels := list_absent(model.forced_fields):
        texts.append(
            _(
                "Forced in, but not on the card: {fields}. A field must be an input, and have a cut that its direction "
                "allows.",
                fields=Listing(labels),
            )
        )
    edited_names = [bins.field for bins in study.analysis.bins.edited]
    input_names = {field.name for field in study.fields}
    if labels := list_absent(name for name in edited_names if name not in input_names):
        text = _(
            "The card does not use your bins of {fields}, which Importance or Prepare dropped. Keep the field there.",
            fields=Listing(labels),
        )
        texts.append(text)
    if labels := list_absent(name for name in edited_names if name in input_names):
        texts.append(_("Your bins of {fields} are not on the card: a field needs two or more.", fields=Listing(labels)))
    if names := _list_unapplied_constraints(study):
        text = _("Constraints not applied, since the field is absent or has no order: {fields}.", fields=Listing(names))
        texts.append(text)
    return [*(Text(text=text, style="warning") for text in texts), *describe_cutoff(study.model)]


def describe_scaling(study: Study) -> str:
    """Return how the total points give the prediction."""
    card = get_scorecard(study)
    if card.is_regression:
        return _("Amounts are rounded to {step}, and the prediction is their exact sum.", step=card.format_points(1))
    scaling = card.scaling
    return _(
        "At {score} points the odds against {event} are {odds} to 1 (a probability of {probability}), and every "
        "{double} points double them.",
        score=format_number(scaling.base_score),
        event=study.terms.event,
        odds=np.format_float_positional(scaling.base_odds, trim="-"),
        probability=format_percent(1 / (1 + scaling.base_odds)),
        double=np.format_float_positional(scaling.points_to_double, trim="-"),
    )


def describe_constraints(study: Study) -> str:
    """Return the settings that constrain the card, or an empty string if there is none."""
    model, tested_names = study.analysis.model, study.model.list_tested_names()
    directions = [pair for pair in model.directions if pair[0] not in _list_unapplied_constraints(study)]
    groups = {
        _("Rising"): [name for name, direction in directions if direction == "rising"],
        _("Falling"): [name for name, direction in directions if direction == "falling"],
        _("Forced in"): model.forced_fields,
        _("Left out"): [name for name in model.omitted_fields if name in study.prepared.fields],
        _("Edited bins"): [bins.field for bins in study.analysis.bins.edited if bins.field in tested_names],
    }
    return " · ".join(
        _("{title}: {value}", title=title, value=Listing(map(study.terms.get_label, names), None))
        for title, names in groups.items()
        if names
    )


def describe_reasons(study: Study) -> str:
    """Return the definition of a row's reasons."""
    if study.is_regression:
        return _(
            "A row's reasons are up to {count} fields or bonus lines: those on which it is furthest above the "
            "average. Of equal ones, the first on the card comes first.",
            count=REASON_COUNT,
        )
    return _(
        "A row's reasons are up to {count} fields or bonus lines: those on which it scores furthest below the "
        "average. Of equal ones, the first on the card comes first.",
        count=REASON_COUNT,
    )


def build_notes(study: Study) -> list[Text]:
    """Return notes on how to read the card."""
    notes = [
        describe_constraints(study),
        describe_scaling(study),
        _(
            "A row is in one bin of each field, and gets each bonus line that it meets. A field's largest bin is worth "
            "0. Where no training row was missing, a missing value gets the field's average."
        ),
        _(
            "A bin's {rate} is that of all its rows, whereas its worth allows for the other fields, so their orders "
            "can differ.",
            rate=study.terms.rate,
        ),
        describe_reasons(study),
    ]
    if _list_failed_lines(study):
        notes.insert(
            0, _("In a bin marked red, the holdout does not bear out the training {rate}.", rate=study.terms.rate)
        )
    return [Text(text=note, style="note") for note in notes if note]


def build_importance_blocks(study: Study) -> list[Block]:
    table = study.predictor_importance
    if (used := table[table["usage"] > 0]).empty:
        return []
    help = _("The field's share of the variance of the scores, taking each field by itself.")
    columns = [
        (Column(label=_("Variable")), used["field"].map(study.terms.get_label)),
        (Column(label=_("Contribution"), format="percent", help=help), used["importance"]),
    ]
    return [Grid.from_columns(columns, title=_("Predictor importance"))]
