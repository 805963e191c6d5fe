"""The target's rate or mean by a field's categories or bands, as sentences, tables and a chart."""

from collections.abc import Sequence

from ..messages import Message, _
from ..models.terminology import Terminology, capitalize_first
from ..stats.profile import Driver, Group, Profile
from .blocks import Column, Format, Grid, Text
from .charts.statistics import plot_profile
from .numbers import format_cell, format_intervals
from .pair_report import BlockRow


def _get_format(profile: Profile) -> Format:
    return "percent" if profile.is_rate else "amount"


def _get_value_title(profile: Profile, terms: Terminology) -> str:
    return terms.rate_title if profile.is_rate else terms.append_unit(terms.rate_title, terms.target.name)


def is_significant(profile: Profile, significance: float) -> bool:
    return profile.p_value < significance


def _describe_group(group: Group) -> str:
    """Return the label of `group` as it reads after "is" in a sentence."""
    match group.label:
        case Message(template="(missing)"):
            return _("missing")
        case Message(template="({count:,} other categories)", values=values):
            return _("one of {count:,} other categories", **values)
    return str(group.label)


def describe_extremes(profile: Profile, terms: Terminology) -> str:
    """Return a sentence on the highest and the lowest group of `profile`, and the overall rate or mean."""
    format = _get_format(profile)
    return _(
        "{rate} is {high} where {field} is {highest}, and {low} where it is {lowest}, against {overall} overall.",
        rate=_get_value_title(profile, terms),
        field=terms.format_field_title(profile.field),
        highest=_describe_group(profile.highest),
        lowest=_describe_group(profile.lowest),
        high=format_cell(profile.highest.value, format),
        low=format_cell(profile.lowest.value, format),
        overall=format_cell(profile.overall, format),
    )


def _build_conclusion(profile: Profile, terms: Terminology, significance: float) -> Text:
    if is_significant(profile, significance):
        text = describe_extremes(profile, terms)
        if any(group.value > profile.highest.value or group.value < profile.lowest.value for group in profile.groups):
            text = _("{text} Groups with few rows are not compared.", text=text)
        return Text(text=text, style="lead")
    text = _(
        "{rate} does not clearly differ by {field}: the differences could be chance. It is {overall} overall.",
        rate=_get_value_title(profile, terms),
        field=terms.get_label(profile.field),
        overall=format_cell(profile.overall, _get_format(profile)),
    )
    return Text(text=text, style="lead")


def _build_group_grid(profile: Profile, terms: Terminology) -> Grid:
    groups, format = profile.groups, _get_format(profile)
    rows = [*(group.rows for group in groups), profile.rows]
    values = [*(group.value for group in groups), profile.overall]
    intervals = format_intervals([group.low for group in groups], [group.high for group in groups], format)
    interval = Column(
        label=_("{confidence} interval", confidence="95%"),
        help=_("The range that holds the true value, at this level of confidence."),
    )
    events = [count * value for count, value in zip(rows, values, strict=True)]
    return Grid.from_columns(
        [
            (
                Column(label=terms.format_field_title(profile.field)),
                [*(str(group.label) for group in groups), _("Total")],
            ),
            (Column(label=_("Rows"), format="integer"), rows),
            *([(Column(label=capitalize_first(terms.cases), format="integer"), events)] if profile.is_rate else []),
            (Column(label=_get_value_title(profile, terms), format=format), values),
            (interval, [*(text or None for text in intervals), None]),
        ]
    )


def build_profile_rows(profile: Profile, terms: Terminology, significance: float) -> list[BlockRow]:
    """Return the conclusion on `profile` at the level `significance`, then its chart beside its table."""
    title = _("{rate} by {field}", rate=terms.rate_title, field=terms.get_label(profile.field))
    chart = plot_profile(profile, title, _get_value_title(profile, terms), _get_format(profile))
    return [[_build_conclusion(profile, terms, significance)], [chart, _build_group_grid(profile, terms)]]


def build_driver_grid(drivers: Sequence[Driver], terms: Terminology) -> Grid:
    """Return the highest and the lowest group of each of `drivers`, of which there is at least one."""
    profiles = [driver.profile for driver in drivers]
    format, group = _get_format(profiles[0]), Column(label=_("In the group"))
    columns = [
        (Column(label=_("Field")), [terms.format_field_title(profile.field) for profile in profiles]),
        (Column(label=_("Highest {rate}", rate=terms.rate), format=format), [item.highest.value for item in profiles]),
        (group, [str(profile.highest.label) for profile in profiles]),
        (Column(label=_("Lowest {rate}", rate=terms.rate), format=format), [item.lowest.value for item in profiles]),
        (group, [str(profile.lowest.label) for profile in profiles]),
    ]
    overall = format_cell(profiles[0].overall, format)
    return Grid.from_columns(
        columns, _("Leading fields, on the training rows ({rate}: {overall})", rate=terms.rate, overall=overall)
    )
