"""A scorecard's bins and points alone, which fit one page."""

from math import isinf

from ...evaluation.rule_evidence import Mark
from ...messages import Listing, _
from ...models.conditions import Condition, find_open_bound
from ...models.formatting import RuleFormatter, join_conditions
from ...study.study import Study
from ..blocks import CardGroup, CardLine, PointsCard

MAX_CATEGORIES_OF_LARGEST_GROUP = 3  # a field's group with the most categories is otherwise only counted


def _format_condition(study: Study, wording: RuleFormatter, condition: Condition) -> str:
    """Return the text of `condition`, with the name of a special code."""
    field, text = study.fields[condition.field], wording.format_condition(condition)
    values: list[float | str] = [field.categories[code] for code in condition.categories or ()]
    if find_open_bound(condition.low) == condition.high:
        values.append(condition.high)
    codes = study.analysis.bins.get_field_bins(field.name).special_codes
    name = next((code.name for code in codes if [code.value] == values), "")
    return _("{label} ({unit})", label=text, unit=name) if name else text


def format_line(study: Study, number: int, exact: bool = False) -> str:
    """Return the conditions of the line with this `number`. With `exact`, they list every category."""
    wording = study.wording.exact if exact else study.wording
    assert study.model.scorecard
    conditions = study.model.scorecard.lines[number - 1].conditions
    return join_conditions(_format_condition(study, wording, condition) for condition in conditions)


def _format_bin(study: Study, number: int, condition: Condition, is_largest: bool) -> str:
    """Return the text of line `number`, without its field's name if it is plain.

    `is_largest` says that it is the field's bin with the most categories.
    """
    field, wording = study.fields[condition.field], study.wording
    if condition.or_missing:
        return _("(missing or new)") if field.is_categorical else _("(missing)")
    if condition.categories is not None:
        if is_largest and len(condition.categories) > MAX_CATEGORIES_OF_LARGEST_GROUP:
            return _("the other {count:,} categories", count=len(condition.categories))
        return str(Listing([field.categories[code] for code in sorted(condition.categories)], wording.max_listed))
    bounds = {sign: bound for sign, bound in ((">", condition.low), ("≤", condition.high)) if not isinf(bound)}
    has_special_bound = any(find_open_bound(bound) is not None for bound in bounds.values())
    if not bounds or has_special_bound or condition.field in wording.flags:
        return format_line(study, number)
    if value := wording.format_only_value(condition):
        return f"= {value}"
    return ", ".join(f"{sign} {wording.format_value(bound, field)}" for sign, bound in bounds.items())


def build_points_card(study: Study) -> PointsCard:
    """Return the card of `study`. A missing-value bin without training rows is in its group's `detail`."""
    card, marks = study.model.scorecard, study.evidence.table["mark"]
    assert card
    failed_numbers = set(marks.index[marks == Mark.FAILS])

    def build_line(index: int, text: str) -> CardLine:
        points = card.format_points(int(card.line_points[index]), "+")
        return CardLine(text=text, points=points, is_alert=index + 1 in failed_numbers)

    groups, bonus_lines = [], []
    for item, part in zip(card.characteristics, card.line_slices, strict=True):
        if item.is_bonus:
            bonus_lines.append(build_line(part.start, format_line(study, part.start + 1)))
            continue
        bins = [line.conditions[0] for line in item.lines]
        largest = max(bins, key=lambda condition: len(condition.categories or ()))
        lines = [
            build_line(index, _format_bin(study, index + 1, condition, condition is largest))
            for index, condition in enumerate(bins, part.start)
        ]
        detail = "" if item.lines[-1].counts.any() else _("missing {points}", points=lines.pop().points)
        groups.append(
            CardGroup(title=study.terms.get_label(study.fields[item.fields[0]].name), detail=detail, lines=lines)
        )
    base_title = _("Base amount") if card.is_regression else _("Base points")
    return PointsCard(
        base=CardLine(text=base_title, points=card.format_points(card.base_points)),
        groups=groups,
        bonus=CardGroup(title=_("Bonus lines"), lines=bonus_lines),
    )
