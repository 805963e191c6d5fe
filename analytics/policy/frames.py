"""Rules on a raw DataFrame, without a `Study`."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices, Mask
from ..errors import DataError
from ..messages import Listing
from ..stats.intervals import compute_rate
from ..stats.variables import get_column, get_columns
from ..tables.preparation.merges import find_category
from ..tables.prepare import prepare_columns
from ..tables.schema import Field, format_label
from ..tables.settings import FieldChange, Preparation
from ..tables.values.encoding import encode_categories, encode_numbers
from .matching import RuleMatcher
from .normalization import normalize_condition

_ISO_DATE = r"\d{4}[-/]\d\d?[-/]\d\d?(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"


@dataclass(frozen=True, eq=False)
class RuleFrame:
    """The rows of a table that have a target."""

    matcher: RuleMatcher
    target: str
    outcomes: Floats  # per row: 1 or 0 for the class of interest, or the value of a numeric target

    @property
    def rows(self) -> Indices:
        """The positions of the rows in the table."""
        return self.matcher.rows

    def _match_rule(self, rule: str) -> Mask:
        if not isinstance(rule, str):
            raise DataError("Each of rules must be text; got {value}.", value=repr(rule)[:200])
        try:
            expression = self.matcher.parse_rule(normalize_condition(rule, self.matcher))
        except DataError as error:
            raise DataError("The rule “{rule}” is invalid. {reason}", rule=rule[:200], reason=error.message) from error
        if self.target in expression.list_fields():
            raise DataError("The rule “{rule}” reads the target, which is unknown when it is applied.", rule=rule[:200])
        return self.matcher.match_expression(expression)

    def tabulate_rules(self, rules: Iterable[str], masks: Iterable[Mask] | None = None) -> pd.DataFrame:
        """Return the result of `evaluate_rules`. `masks` has the rows that each of `rules` hits, if they are known."""
        rules, is_covered = list(rules), np.zeros(len(self.outcomes), bool)
        row_counts, added_counts = np.zeros((2, len(rules)), np.int64)
        sums = np.zeros(len(rules))
        for index, mask in enumerate(map(self._match_rule, rules) if masks is None else masks):
            row_counts[index], added_counts[index] = np.count_nonzero(mask), np.count_nonzero(mask & ~is_covered)
            sums[index] = self.outcomes[mask].sum()
            is_covered |= mask
        rates, base = compute_rate(sums, row_counts), self.outcomes.mean()
        return pd.DataFrame(
            {
                "rule": pd.Series(rules, dtype="str"),
                "rows": row_counts,
                "rate": rates,
                "lift": rates / (base if base > 0 else np.nan),
                "added_rows": added_counts,
            }
        )


def _holds_iso_dates(column: pd.Series) -> bool:
    """Return whether `column` holds dates that `pandas.read_csv` left as text."""
    if not pd.api.types.is_string_dtype(column.dtype):
        return False
    values = column.dropna()
    return bool(len(values)) and all(part.astype("str").str.fullmatch(_ISO_DATE).all() for part in (values[:9], values))


def _encode_outcomes(column: pd.Series, field: Field, positive: object) -> Floats:
    """Return each row's outcome; NaN where the target is missing."""
    if positive is None:
        if field.kind != "number":
            raise DataError("The target {name} is not numeric, so name its class of interest.", name=field.name)
        return encode_numbers(column, field)
    names = [positive, int(positive)] if isinstance(positive, bool | np.bool_) else [positive]
    names += [bool(positive)] if format_label(positive) in ("0", "1") else []
    category = next(filter(None, (find_category(field, format_label(name)) for name in names)), None)
    if category is None:
        raise DataError(
            "The target {name} has no class {value}. Choose one of: {names}.",
            name=field.name,
            value=positive,
            names=Listing(field.categories),
        )
    codes = encode_categories(column, field)
    return np.where(codes < 0, np.nan, codes == field.categories.index(category))


def prepare_frame(frame: pd.DataFrame, target: str, positive: object = None) -> RuleFrame:
    """Type the columns of `frame`, and select the rows that have a target. The arguments are `evaluate_rules`'s."""
    if not isinstance(frame, pd.DataFrame):
        raise DataError("frame must be a pandas DataFrame; got {type}.", type=type(frame).__name__)
    columns, target = get_columns(frame.reset_index(drop=True)), str(get_column(frame, target).name)
    if frame.empty:
        raise DataError("The table has no rows. Choose a file that holds data.")
    kinds = {name: "date" for name, column in columns.items() if _holds_iso_dates(column)}
    kinds |= {} if positive is None else {target: "category"}
    changes = tuple(FieldChange.from_values(name=name, kind=kind) for name, kind in kinds.items())
    table = pd.DataFrame(columns, copy=False)
    table.attrs = frame.attrs
    prepared = prepare_columns(table, target, Preparation(changes=changes, merge_target_spellings=False))
    outcomes = _encode_outcomes(prepared.frame[target], prepared.fields[target], positive)
    if not len(rows := np.flatnonzero(~np.isnan(outcomes))):
        raise DataError("The target {name} has no value in any row.", name=target)
    return RuleFrame(RuleMatcher(prepared, rows), target, outcomes[rows])


def evaluate_rules(frame: pd.DataFrame, target: str, positive: object, rules: str | Iterable[str]) -> pd.DataFrame:
    """Measure `rules` on `frame`. A rule does not hit a row in which its condition is unknown.

    Args:
        frame: The table. Rows without a target are left out.
        target: The name of the target column.
        positive: The class of interest, or None for a numeric target.
        rules: Conditions in the formula language, such as "Age <= 24 AND Job = 'partime'".

    Returns:
        A row per rule, in order: `rule`; `rows`, that it hits; `rate`, the share of `positive` among them, or the
        target's mean; `lift`, that rate over the rate in all rows; and `added_rows`, that no rule above it hits.

    Raises:
        DataError: A rule is invalid, names a category that its field lacks, or reads the target.
    """
    return prepare_frame(frame, target, positive).tabulate_rules([rules] if isinstance(rules, str) else rules)
