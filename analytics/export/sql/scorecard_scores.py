"""`Scorecard` in SQL: a CASE per characteristic, their sum, and the lines with the largest impacts."""

from collections.abc import Callable, Iterator, Mapping

from ...models.scorecard import REASON_COUNT, Scorecard
from ...sql.expressions import build_case, build_maximum, build_sum
from ...sql.query import DOUBLE, INTEGER
from ...tables.formulas.primitives import cast_to_double, format_number
from ..scorecard_classes import find_class_boundary
from .scores import NO_RULE, SUM_STEP, ScoreBuilder

_TOTAL_STEP = SUM_STEP + 1


class ScorecardScoreWriter:
    """The `ScoreWriter` of a scorecard."""

    def __init__(self, builder: ScoreBuilder, scorecard: Scorecard) -> None:
        self._builder = builder
        self._scorecard = scorecard
        self._dialect = builder.dialect

    def write_scores(self) -> list[str]:
        builder, scorecard = self._builder, self._scorecard
        line_points = dict(enumerate(scorecard.line_points.tolist()))
        # A price list's points can exceed an INTEGER. They are exact in a double.
        format_points, sql_type = (builder.format_double, DOUBLE) if scorecard.is_regression else (str, INTEGER)
        terms = self._define_lookups("points", line_points, format_points, sql_type)
        total = build_sum([format_points(scorecard.base_points), *terms])
        points = builder.define_helper(_TOTAL_STEP, "total points", total, sql_type)
        if not scorecard.is_regression:
            prediction, confidence, probability = self._write_class(points)
            return [prediction, confidence, NO_RULE, probability, points, *self._write_reasons()]
        amount = cast_to_double(self._dialect, points)
        if decimals := scorecard.decimals:
            amount += f" {'/' if decimals > 0 else '*'} {format_number(self._dialect, 10.0 ** abs(decimals))}"
        return [amount, NO_RULE, amount, *self._write_reasons()]

    def _define_lookups(
        self, suffix: str, outcome_values: Mapping[int, int], format_value: Callable[[int], str], sql_type: str
    ) -> list[str]:
        """Define, per characteristic with an outcome in `outcome_values`, the value of a row's outcome, or 0."""
        builder, scorecard, names = self._builder, self._scorecard, []
        pairs = zip(scorecard.characteristics, scorecard.line_slices, strict=True)
        for unmet_index, (characteristic, part) in enumerate(pairs, len(scorecard.lines)):
            branches = [
                (builder.conditions.write_conjunction(line.conditions), format_value(outcome_values[index]))
                for index, line in enumerate(characteristic.lines, part.start)
                if index in outcome_values
            ]
            if unmet_value := outcome_values.get(unmet_index):  # then the bonus line itself has no value
                branches = [(builder.conditions.write_conjunction(characteristic.lines[0].conditions), "0")]
            if branches:
                name_hint = " ".join([*(builder.model.fields[index].name for index in characteristic.fields), suffix])
                default = "0" if characteristic.is_bonus or len(branches) < len(characteristic.lines) else "NULL"
                default = format_value(unmet_value) if unmet_value else default
                names.append(builder.define_helper(SUM_STEP, name_hint, build_case(branches, default), sql_type))
        return names

    def _write_class(self, points: str) -> tuple[str, str, str]:
        """Return the prediction, the confidence, and the probability of the class of interest."""
        builder, scorecard = self._builder, self._scorecard
        base_score, odds, points_to_double = (format_number(self._dialect, float(item)) for item in scorecard.scaling)
        formula = f"1 / (1 + {odds} * POWER(2, ({points} - {base_score}) / {points_to_double}))"
        event_rate = builder.define_helper(_TOTAL_STEP + 1, "event probability", formula)
        rates = [event_rate if label == scorecard.event else f"1 - {event_rate}" for label in range(2)]
        max_points, low_label, high_label = find_class_boundary(builder.model, scorecard)

        def select_by_class(results: list[str]) -> str:
            branches = [(f"{points} <= {max_points}", results[low_label])] if low_label != high_label else []
            return build_case(branches, results[high_label])

        return select_by_class(builder.class_literals), select_by_class(rates), rates[builder.model.positive]

    def _write_reasons(self) -> Iterator[str]:
        """Each line that can be a reason has a distinct priority, which rises with its impact; 0 is no reason."""
        builder, scorecard = self._builder, self._scorecard
        texts, order = scorecard.format_reasons(builder.model.fields, builder.model.target), scorecard.reason_order
        priorities = dict(zip(order.tolist(), range(len(order), 0, -1), strict=True))
        candidates = columns = self._define_lookups("priority", priorities, str, INTEGER)
        branches = [(str(priority), self._dialect.quote_string(texts[index])) for index, priority in priorities.items()]
        for index in range(REASON_COUNT):
            if index >= len(columns):
                yield "NULLIF('', '')"  # a text NULL
                continue
            maximum = build_maximum(candidates, self._dialect)
            best = builder.define_helper(_TOTAL_STEP + index, f"reason{index + 1} priority", maximum, INTEGER)
            yield build_case(branches, subject=best)
            candidates = [build_case([(f"{column} < {best}", column)], "0") for column in columns]
