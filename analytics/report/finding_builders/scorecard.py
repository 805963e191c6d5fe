"""The findings of a scorecard: what its bands separate, the card itself, and the cut-off to start from."""

from itertools import accumulate
from math import isnan

import numpy as np

from ...evaluation.assessment import assess
from ...evaluation.metrics import auc
from ...messages import _
from ...study.study import Study
from ..blocks import Cell, Column, Figure, Grid
from ..findings import Card, ChartData, ChartFinding, ScorecardFindings, TableFinding
from ..points import build_points_column
from ..sections import evaluation, scorecard
from ..sections.evaluation_shared import CAPTURE_DEPTH
from ..sections.score_bands import BandView
from ..verdict import join_sentences
from . import actions
from .segments import describe_basis, format_value_title, label_training_text

_HEADLINE_METRICS = ("KS", "AUC", "R²")


def is_useful(study: Study) -> bool:
    """Return whether the scorecard ranks the judged rows clearly better than chance."""
    judged = assess(study).judged
    if not judged.is_rankable or np.count_nonzero(BandView(study).judged.rows) < 2:
        return False
    return judged.estimate_top_excess(CAPTURE_DEPTH).low > 0 if study.is_regression else auc(judged.ranking).low > 0.5


def build_answer(study: Study) -> tuple[str, list[Figure]]:
    """Return a sentence and figures on the outcome in the first and the last band."""
    view, scale = BandView(study), study.scale
    metrics = [item for item in evaluation.build_figures(study).items if item.label in _HEADLINE_METRICS]
    overall = Figure(
        label=format_value_title(study, study.terms.rate_title),
        value=view.judged.overall,
        format=scale.format,
        detail=describe_basis(bool(view.holdout)),
    )
    if not is_useful(study):
        return _("The scorecard does not clearly tell a higher {rate} from a lower", rate=study.terms.rate), [
            overall,
            *metrics,
        ]
    first, last = np.flatnonzero(view.judged.rows)[[0, -1]]
    values = view.judged.values
    text = _(
        "The {rate} runs from {first_value} in the score band {first_band} to {last_value} in the band {last_band}",
        rate=study.terms.rate,
        first_value=scale.format_value(values[first]),
        first_band=view.labels[first],
        last_value=scale.format_value(values[last]),
        last_band=view.labels[last],
    )
    bands = [
        Figure(
            label=_("Score band {band}", band=view.labels[index]),
            value=float(values[index]),
            format=scale.format,
            detail=_("{count:,} {count:row|rows}", count=int(view.judged.rows[index])),
        )
        for index in (first, last)
    ]
    return label_training_text(text, bool(view.holdout)), [overall, *bands, *metrics]


def describe_card(study: Study) -> str:
    return scorecard.build_conclusion(study).text


def _build_card(study: Study) -> Card:
    card, rows = scorecard.get_scorecard(study), list(scorecard.list_card_rows(study, exact=True))
    base, *lines = rows
    texts = [base.title]
    texts += [
        _("{title}: {value}", title=row.title, value=row.text) if row.field is None else row.text for row in lines
    ]
    points = Column(label=build_points_column(study, [])[0].label, format="number")
    grid = Grid(
        columns=[Column(label=_("Bin"), wide=True), points],
        rows=[[text, card.format_points(row.points)] for text, row in zip(texts, rows, strict=True)],
    )
    if study.is_regression:
        headline = _("The price list: add up a row's amounts to predict {target}", target=study.terms.target_label)
    else:
        headline = _("The scorecard: the more points, the lower the {rate}", rate=study.terms.rate)
    caption = _("A row is in one bin of each field, and gets each bonus line that it meets.")
    return Card(
        headline=headline,
        grid=grid,
        caption=join_sentences(caption, scorecard.describe_scaling(study)),
        group_numbers=list(accumulate(int(bool(row.title)) for row in rows)),
    )


def build_scorecard_findings(study: Study) -> ScorecardFindings:
    view, card = BandView(study), _build_card(study)
    if not is_useful(study):
        return ScorecardFindings(card=card)
    tally = view.judged
    caption = view.describe_basis()
    if view.holdout:
        caption = join_sentences(
            _("On {count:,} rows that the model never saw.", count=study.evidence.holdout.row_count), caption
        )
    indices = [index for index, value in enumerate(tally.values) if not isnan(value)]
    chart = ChartData(
        title=view.chart_title,
        labels=[view.labels[index] for index in indices],
        series={study.terms.rate_title: tally.values[indices].tolist()},
        format=study.scale.format,
        highlighted=np.flatnonzero(tally.values[indices] > tally.overall).tolist(),
    )
    headline = _(
        "{count} of {total} score bands {count:is|are} above the overall {rate} of {base}",
        count=len(chart.highlighted),
        total=len(indices),
        rate=study.terms.rate,
        base=study.scale.format_value(tally.overall),
    )
    return ScorecardFindings(
        card=card,
        band_chart=ChartFinding(headline=headline, chart=chart, caption=caption),
        band_table=TableFinding(
            headline=view.describe_cutoff() or _("Score bands"), grid=view.build_grid(is_full=False), caption=caption
        ),
    )


def build_plan(study: Study) -> TableFinding:
    """Return the actions in order."""
    if not is_useful(study):
        return actions.complete_plan(
            study, _("Improve the model before using its scores"), [actions.suggest_improvement()]
        )
    view = BandView(study)
    text = _("Each row of the table of score bands is one possible cut-off.")
    if example := view.describe_cutoff():
        text = join_sentences(_("{text}.", text=example), text)
    rows: list[list[Cell]] = [[_("Choose a cut-off"), text]]
    if (best := view.describe_cutoff(at_best_ks=True)) not in ("", example):
        rows.append([_("Cut-off with the highest KS"), _("{text}.", text=best)])
    if view.is_lending:
        rows.append([_("Explain each decision"), _("Every scored row has its points and up to three reasons.")])
        notes = [_("The rates are those of the rows in the table. Applicants that it lacks may behave differently.")]
        return actions.complete_plan(study, _("Choose the cut-off that balances approvals against risk"), rows, notes)
    advice_rows, notes = actions.build_advice(study)
    headline = _("Start with the score band {band}", band=view.labels[0])
    return actions.complete_plan(study, headline, rows + advice_rows, notes)
