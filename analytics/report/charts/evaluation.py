"""The charts of the Evaluation step. Each needs rows both in and out of the class of interest."""

from typing import Any

from numpy.typing import ArrayLike

from ...evaluation import curves
from ...evaluation.profit import Payoff, ProfitPlan
from ...evaluation.ranking import Ranking
from ...evaluation.settings import ProfitKind
from ...explain.palette import BLUE, GREY, ORANGE
from ...messages import _
from ...models.terminology import Terminology
from ...stats.intervals import compute_wilson_interval
from ..blocks import Chart
from .base import build_chart, escape_label

HEIGHT = 290
PERCENT_FORMAT = frozendict(tickformat=".1~%", hoverformat=".1%")


def build_axis(title: str, **options: Any) -> dict[str, Any]:
    return {"title": {"text": escape_label(title)}} | options


def build_amount_axis(title: str, **options: Any) -> dict[str, Any]:
    """Return an axis whose numbers have thousands separators, and no exponent or SI prefix."""
    return build_axis(title, tickformat=",.12~r", hoverformat=",.6~r", **options)


def build_share_axis(title: str) -> dict[str, Any]:
    return build_axis(title, **PERCENT_FORMAT, range=[-0.01, 1.02])


def build_line_trace(
    name: str, x: ArrayLike, y: ArrayLike, colour: str = ORANGE, dash: str = "solid"
) -> dict[str, Any]:
    line = {"color": colour, "dash": dash, "width": 2.5 if dash == "solid" else 1.5}
    return {"type": "scatter", "mode": "lines", "name": escape_label(name), "x": x, "y": y, "line": line}


def build_chance_trace(y: tuple[float, float] = (0, 1)) -> dict[str, Any]:
    return build_line_trace(_("At random"), (0, 1), y, GREY, "dash")


def _build_point_trace(name: str, x: float, y: float, symbol: str = "circle") -> dict[str, Any]:
    marker = {"color": BLUE, "size": 11, "symbol": symbol}
    return {"type": "scatter", "mode": "markers", "name": escape_label(name), "x": [x], "y": [y], "marker": marker}


def build_depth_axis() -> dict[str, Any]:
    return build_share_axis(_("Share of rows, highest predictions first"))


def plot_gains(ranking: Ranking) -> Chart:
    steps = curves.select_plot_steps(ranking)
    traces = [
        build_line_trace(_("Model"), ranking.flagged[steps] / ranking.rows, ranking.true_positive_rates[steps]),
        build_line_trace(_("Best possible"), (0, ranking.positives / ranking.rows, 1), (0, 1, 1), BLUE, "dot"),
        build_chance_trace(),
    ]
    return build_chart(
        traces,
        _("Gains: how much of the class the top rows hold"),
        HEIGHT,
        xaxis=build_depth_axis(),
        yaxis=build_share_axis(_("Caught so far")),
    )


def plot_lift(ranking: Ranking) -> Chart:
    depths, true_positives = curves.compute_gains_curve(ranking)
    traces = [
        build_line_trace(_("Model"), depths, true_positives / ranking.positives / depths),
        build_chance_trace((1, 1)),
    ]
    lift_axis = build_axis(_("Cumulative lift"), rangemode="tozero", hoverformat=".2f")
    return build_chart(
        traces, _("Lift: how many times better than chance"), HEIGHT, xaxis=build_depth_axis(), yaxis=lift_axis
    )


def plot_roc(ranking: Ranking) -> Chart:
    steps, false_rate = (
        curves.select_plot_steps(ranking, ranking.ks_step),
        ranking.false_positive_rates[ranking.ks_step],
    )
    traces = [
        build_line_trace(_("Model"), ranking.false_positive_rates[steps], ranking.true_positive_rates[steps]),
        build_line_trace(
            "KS", (false_rate, false_rate), (false_rate, ranking.true_positive_rates[ranking.ks_step]), BLUE, "dot"
        ),
        build_chance_trace(),
    ]
    return build_chart(
        traces,
        _("ROC: hits against false alarms, at every cut-off"),
        HEIGHT,
        xaxis=build_share_axis(_("Share of the other rows wrongly flagged")),
        yaxis=build_share_axis(_("Recall")),
    )


def plot_calibration(ranking: Ranking, terms: Terminology) -> Chart:
    groups = curves.compute_calibration(ranking)
    rows, positives, scores = (groups[name].to_numpy() for name in ("rows", "positives", "score"))
    rates, (low, high) = positives / rows, compute_wilson_interval(positives, rows)
    axis_max = min(1.0, 1.1 * max(scores.max(), high.max()))
    observed = build_line_trace(_("Groups of rows, with 95% intervals"), scores, rates) | {
        "mode": "markers",
        "marker": {"color": ORANGE, "size": 9},
        "error_y": {"array": high - rates, "arrayminus": rates - low, "thickness": 1.2},
    }
    return build_chart(
        [observed, build_line_trace(_("Exactly as predicted"), (0, axis_max), (0, axis_max), GREY, "dash")],
        _("Calibration: whether the probabilities come true"),
        HEIGHT,
        xaxis=build_axis(_("Predicted probability"), **PERCENT_FORMAT),
        yaxis=build_axis(_("Actual {target}", target=terms.rate), **PERCENT_FORMAT),
    )


def plot_profit(ranking: Ranking, payoff: Payoff, plan: ProfitPlan, kind: ProfitKind) -> Chart:
    """Return the profit by the share of rows contacted, or for lending approved, with `plan` marked."""
    profits = payoff.compute_curve(ranking)
    steps = curves.select_plot_steps(ranking, int(profits.argmax()))
    shares, plan_share = ranking.flagged[steps] / ranking.rows, plan.flagged / ranking.rows
    if kind == "lending":
        shares, plan_share = 1 - shares, 1 - plan_share
        title, share_axis = _("Profit by approval rate"), build_share_axis(_("Approval rate"))
        reference = build_line_trace(_("Approve everyone"), (0, 1), (profits[0], profits[0]), GREY, "dash")
    else:
        title, share_axis = _("Profit by how many rows are contacted"), build_depth_axis()
        reference = build_chance_trace((0, profits[-1]))
    traces = [
        build_line_trace(_("Model"), shares, profits[steps]),
        reference,
        _build_point_trace(_("Recommended cut-off"), plan_share, plan.profit, "diamond"),
    ]
    return build_chart(traces, title, HEIGHT, xaxis=share_axis, yaxis=build_amount_axis(_("Profit")))
