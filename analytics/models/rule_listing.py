"""A model's rules as a table, computed from the model alone."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..messages import _
from ..stats.intervals import compute_rate
from .conditions import Rule
from .formatting import RuleFormatter, join_rule
from .scorecard import Scorecard
from .tree import MIN_NODE_WEIGHT


def tabulate_rules(all_rules: Sequence[Rule], class_totals: Floats, formatter: RuleFormatter) -> pd.DataFrame:
    """Return the table of `Model.rules`. `all_rules` are in the order of their numbers."""
    numbered = {number: rule for number, rule in enumerate(all_rules, 1) if rule.counts.sum() >= MIN_NODE_WEIGHT}
    rules = list(numbered.values())
    rows = np.array([rule.counts.sum() for rule in rules])
    if formatter.target.is_categorical:
        predictions: list[float] = [rule.label for rule in rules]
        confidence = compute_rate([rule.counts[rule.label] for rule in rules], rows)
        columns = {
            "prediction": [formatter.target.categories[rule.label] for rule in rules],
            "rows": rows,
            "confidence": confidence,
            "lift": compute_rate(confidence, [class_totals[rule.label] / class_totals.sum() for rule in rules]),
        }
    else:
        predictions = [rule.mean for rule in rules]
        base = rows @ predictions / rows.sum() if rules and min(predictions) >= 0 else np.nan
        columns = {"prediction": predictions, "rows": rows, "lift": compute_rate(predictions, base)}
    conditions = [rule.conditions for rule in rules]
    return pd.DataFrame(
        {"rule": list(numbered), "conditions": list(map(formatter.format_conditions, conditions))}
        | columns
        | {"text": list(map(formatter.format_rule, conditions, predictions, strict=True))}
    )


def describe_points(scorecard: Scorecard, points: int) -> str:
    """Return what a line with these `points` concludes: "+14 points", or an amount such as "+2,500"."""
    text = scorecard.format_points(points, "+")
    return text if scorecard.is_regression else _("{points} {count:point|points}", points=text, count=abs(points))


def tabulate_lines(scorecard: Scorecard, formatter: RuleFormatter) -> pd.DataFrame:
    """Return the table of `Model.rules` for a scorecard. A row's score is the sum over the lines that it matches."""
    conditions = [(), *(line.conditions for line in scorecard.lines)]
    points = [scorecard.base_points, *scorecard.line_points.tolist()]
    counts = np.vstack([scorecard.totals, scorecard.rule_counts])
    rows = counts.sum(axis=1)
    if scorecard.is_regression:
        outcomes = {"mean": np.where(rows, [scorecard.mean, *(line.mean for line in scorecard.lines)], np.nan)}
    else:
        outcomes = {"rate": compute_rate(counts[:, scorecard.event], rows)}
    texts = [
        join_rule(map(formatter.format_condition, line_conditions), describe_points(scorecard, line_points))
        for line_conditions, line_points in zip(conditions, points, strict=True)
    ]
    return pd.DataFrame(
        {"rule": range(len(points)), "conditions": list(map(formatter.format_conditions, conditions))}
        | {"points": scorecard.to_units(points), "rows": rows}
        | outcomes
        | {"text": texts}
    )
