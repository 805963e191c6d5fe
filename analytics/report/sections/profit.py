"""The profit of a campaign or of lending. Amounts appear only once the user has entered them."""

from functools import reduce

import numpy as np

from ...evaluation.assessment import assess
from ...evaluation.curves import GROUP_COUNT
from ...evaluation.profit import Payoff, ProfitPlan, plan_profit, resolve_profit_kind
from ...evaluation.ranking import Ranking
from ...evaluation.settings import ProfitKind
from ...messages import _
from ...stats.intervals import compute_rate
from ...study.study import Study
from ...tables.inference.events import suggest_event
from ..blocks import Block, Column, Figure, Grid, Text
from ..charts.evaluation import plot_profit
from ..cutoff import format_cutoff
from ..numbers import format_amount, format_interval, format_number, format_percent
from ..verdict import join_sentences

_LENDING_EVENTS = ("default", "bad debt", "delinquency")


def get_profit_kind(study: Study) -> ProfitKind:
    """Return the chosen kind of profit, or else the one that suits the event."""
    classes = study.prepared.target.categories
    event = suggest_event(study.target, classes[study.positive], len(classes))
    suggested_kind: ProfitKind = "lending" if event and event.template in _LENDING_EVENTS else "campaign"
    return resolve_profit_kind(study.analysis.evaluation, suggested_kind)


def _get_payoff(study: Study) -> Payoff | None:
    """Return the user's payoff, if there is one and the judged rows can measure it."""
    payoff = None if study.is_regression else Payoff.from_settings(study.analysis.evaluation)
    return payoff if payoff and assess(study).judged.is_rankable else None


def find_plan(study: Study) -> ProfitPlan | None:
    """Return the most profitable cut-off and its result, or None without amounts."""
    payoff = _get_payoff(study)
    return plan_profit(assess(study), payoff) if payoff else None


def describe_profit(study: Study) -> str | None:
    """Return the recommended cut-off and its profit on the judged rows, or None without amounts."""
    if not (payoff := _get_payoff(study)):
        return None
    assessment, is_lending = assess(study), get_profit_kind(study) == "lending"
    ranking, plan = assessment.judged.ranking, plan_profit(assessment, payoff)
    if plan.cutoff is None:
        if not is_lending:
            return _("No depth pays: even among the highest probabilities, contacts cost at least what they save.")
        return _(
            "No cut-off beats approving everyone, which gives a profit of {profit} on these {rows:,} rows.",
            profit=format_amount(plan.profit - plan.gain.value),
            rows=ranking.rows,
        )
    text = (_describe_lending if is_lending else _describe_campaign)(study, payoff, plan, format_cutoff(plan.cutoff))
    if assessment.basis == "training":
        return join_sentences(text, _("The cut-off was chosen on these same rows, so the profit is optimistic."))
    if plan.gain.low > 0:
        return text
    doubt = (
        _("That is not clearly better than approving everyone.")
        if is_lending
        else _("That is not clearly better than contacting no one.")
    )
    return join_sentences(text, doubt)


def _describe_campaign(study: Study, payoff: Payoff, plan: ProfitPlan, cutoff: str) -> str:
    ranking = assess(study).judged.ranking
    return _(
        "Contact from a probability of {cutoff} up: the top {depth}, or {contacts:,} of these {rows:,} rows, for a "
        "profit of {profit}. Contacting everyone gives {everyone}.",
        cutoff=cutoff,
        depth=format_percent(plan.flagged / ranking.rows),
        contacts=plan.flagged,
        rows=ranking.rows,
        profit=format_amount(plan.profit),
        everyone=format_amount(float(payoff.compute_profit(ranking, ranking.rows, ranking.positives))),
    )


def _describe_lending(study: Study, payoff: Payoff, plan: ProfitPlan, cutoff: str) -> str:
    ranking = assess(study).judged.ranking
    everyone = format_amount(float(payoff.compute_profit(ranking, 0, 0)))
    if not (approved_count := ranking.rows - plan.flagged):
        return _(
            "No approval pays: approving all of these {rows:,} rows gives {everyone}.",
            rows=ranking.rows,
            everyone=everyone,
        )
    return _(
        "Decline from a probability of {cutoff} up: {approval} of these {rows:,} rows are approved, and the {rate} "
        "among them is {approved_rate}, against {overall_rate} overall. The profit is {profit}, against {everyone} "
        "for approving everyone.",
        cutoff=cutoff,
        approval=format_percent(approved_count / ranking.rows),
        rows=ranking.rows,
        rate=study.terms.rate,
        approved_rate=format_percent((ranking.positives - plan.true_positives) / approved_count),
        overall_rate=format_percent(ranking.mean),
        profit=format_amount(plan.profit),
        everyone=everyone,
    )


def describe_assumptions(study: Study) -> str | None:
    """Return the user's amounts in a sentence, or None without them."""
    if not (payoff := _get_payoff(study)):
        return None
    settings = study.analysis.evaluation
    if get_profit_kind(study) == "lending":
        return _(
            "This assumes that each of the approved {cases} loses {loss}, and every other approval earns {margin}.",
            cases=study.terms.cases,
            loss=format_number(-payoff.false_negative),
            margin=format_number(payoff.true_negative),
        )
    return _(
        "This assumes that a contact costs {cost}, a save is worth {value}, and {rate} of the {cases} contacted are "
        "saved.",
        cost=format_number(-payoff.false_positive),
        value=format_number(settings.save_value or 0),
        rate=format_percent(settings.save_rate).replace(".0%", "%"),
        cases=study.terms.cases,
    )


def list_figures(study: Study) -> list[Figure]:
    """Return the profit at the recommended cut-off, or nothing without amounts."""
    if not (plan := find_plan(study)):
        return []
    offset = plan.profit - plan.gain.value
    detail = (
        _("{value} if all approved", value=format_amount(offset))
        if get_profit_kind(study) == "lending"
        else format_interval(plan.gain.low, plan.gain.high, "amount")
    )
    help = _("On the rows judged, at the recommended cut-off and with your amounts.")
    return [Figure(label=_("Profit"), value=plan.profit, format="amount", detail=detail, help=help)]


def _list_notes(study: Study, payoff: Payoff, plan: ProfitPlan) -> list[str]:
    """Return how the cut-off was chosen, and the profit of any other cut-off in use."""
    assessment, cutoff, notes = assess(study), study.model.cutoff, []
    ranking = assessment.judged.ranking
    profits = payoff.compute_curve(ranking)
    if assessment.basis == "holdout":
        notes.append(_("The cut-off was chosen on the training rows, and its profit is measured on the holdout."))
    elif assessment.basis == "folds":
        notes.append(_("Each fold's profit is measured at the cut-off that is best for the other folds."))
    if profits.max() > plan.profit and assessment.basis != "training":
        notes.append(
            _(
                "The curve's peak, {profit}, is known only in hindsight, and overstates what to expect.",
                profit=format_amount(profits.max()),
            )
        )
    if cutoff is not None and cutoff != plan.cutoff:
        notes.append(
            _(
                "The cut-off in use, {cutoff}, gives {profit}, which is optimistic if it was chosen from these "
                "figures.",
                cutoff=format_cutoff(cutoff),
                profit=format_amount(profits[ranking.find_step(cutoff)]),
            )
        )
    return notes


def _select_table_steps(ranking: Ranking) -> np.ndarray:
    """Return the step nearest to each tenth of the rows."""
    depths = np.linspace(0, ranking.rows, GROUP_COUNT + 1)
    return np.unique(np.interp(depths, ranking.flagged, np.arange(len(ranking.flagged))).round().astype(int))


def build_cutoff_grid(study: Study) -> Grid:
    """Return the rows contacted or approved at a range of cut-offs, with their profit if amounts are entered."""
    ranking, terms = assess(study).judged.ranking, study.terms
    is_lending, steps = get_profit_kind(study) == "lending", _select_table_steps(ranking)
    steps = steps[:-1] if is_lending else steps[1:]  # without the step that selects no row
    flagged, true_positives = ranking.flagged[steps], ranking.true_positives[steps]
    cutoffs = [format_cutoff(ranking.find_cutoff(int(step))) if step else _("Approve everyone") for step in steps]
    if is_lending:
        rows, positives = ranking.rows - flagged, ranking.positives - true_positives
        labels = _("Approval rate"), _("{rate} among the approved", rate=terms.rate_title)
    else:
        rows, positives = flagged, true_positives
        labels = _("Share contacted"), _("{rate} among the contacted", rate=terms.rate_title)
    columns = [
        (Column(label=_("Cut-off")), cutoffs),
        (Column(label=labels[0], format="percent"), rows / ranking.rows),
        (Column(label=labels[1], format="percent"), compute_rate(positives, rows)),
        (
            Column(label=_("Share of the {cases} caught", cases=terms.cases), format="percent"),
            true_positives / ranking.positives,
        ),
    ]
    if payoff := _get_payoff(study):
        columns.append((Column(label=_("Profit"), format="amount"), payoff.compute_curve(ranking)[steps]))
    return Grid.from_columns(columns, _("Results at each cut-off"))


def build_blocks(study: Study) -> list[Block]:
    if not (payoff := _get_payoff(study)):
        return []
    assessment = assess(study)
    plan = plan_profit(assessment, payoff)
    note = reduce(join_sentences, _list_notes(study, payoff, plan), str(describe_assumptions(study)))
    return [
        Text(text=str(describe_profit(study))),
        plot_profit(assessment.judged.ranking, payoff, plan, get_profit_kind(study)),
        Text(text=note, style="note"),
        build_cutoff_grid(study),
    ]
