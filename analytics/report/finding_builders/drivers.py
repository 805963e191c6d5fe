"""The fields that say most about the target."""

from ...messages import Listing, _
from ...stats.profile import Driver
from ...study.study import Study
from ..findings import ChartData, ChartFinding
from ..profile_report import describe_extremes
from ..verdict import join_sentences

NAMED_DRIVER_COUNT, DETAILED_DRIVER_COUNT = 3, 2
MAX_GROUPS, MIN_GROUP_ROWS = 12, 20


def _list_trusted_drivers(study: Study) -> list[Driver]:
    return [driver for driver in study.drivers if not driver.suspicious]


def _describe_ranking(study: Study) -> str:
    labels = [study.terms.get_label(driver.field) for driver in _list_trusted_drivers(study)[:NAMED_DRIVER_COUNT]]
    *others, last = labels
    names = _("{others} and {last}", others=Listing(others), last=last) if others else last
    return _("The {rate} varies most with {names}", rate=study.terms.rate, names=names)


def describe_drivers(study: Study) -> str:
    """Return a sentence that names the leading drivers, or an empty string if there are none."""
    return _("{text}.", text=_describe_ranking(study)) if _list_trusted_drivers(study) else ""


def build_drivers(study: Study) -> list[ChartFinding]:
    """Return the ranking of the drivers, then the target by group for the first of them. Empty if there are none."""
    if not (trusted := _list_trusted_drivers(study)):
        return []
    details = [_build_detail(study, driver) for driver in trusted[:DETAILED_DRIVER_COUNT]]
    return [_build_ranking(study), *details] if len(study.drivers) > 1 else details


def _build_ranking(study: Study) -> ChartFinding:
    drivers = study.drivers
    labels = [study.terms.get_label(driver.field) for driver in drivers]
    chart = ChartData(
        title=_("Strength of the link with {target}, from 0 to 1", target=study.terms.target_label),
        labels=[
            _("⚠ Possible leak: {name}", name=label) if driver.suspicious else label
            for driver, label in zip(drivers, labels, strict=True)
        ],
        series={_("Effect"): [driver.effect for driver in drivers]},
        format="amount",
        highlighted=[index for index, driver in enumerate(drivers) if not driver.suspicious][:NAMED_DRIVER_COUNT],
    )
    caption = _("Each field is measured alone, on the training rows. A link does not prove a cause.")
    return ChartFinding(headline=_describe_ranking(study), chart=chart, caption=caption)


def _build_detail(study: Study, driver: Driver) -> ChartFinding:
    profile, terms = driver.profile, study.terms
    extremes = profile.highest, profile.lowest
    others = [group for group in profile.groups if group not in extremes and group.rows >= MIN_GROUP_ROWS]
    shown = [*extremes, *sorted(others, key=lambda group: -group.rows)][:MAX_GROUPS]
    groups = [group for group in profile.groups if group in shown]
    chart = ChartData(
        title=_("{rate} by {field}", rate=terms.rate_title, field=terms.get_label(driver.field)),
        labels=[str(group.label) for group in groups],
        series={terms.rate_title: [group.value for group in groups]},
        format=study.scale.format,
        highlighted=[index for index, group in enumerate(groups) if group.low > profile.overall],
    )
    caption = _("On the {count:,} training rows. Coloured bars are clearly above the average.", count=profile.rows)
    if omitted_count := len(profile.groups) - len(groups):
        omission = _("{count:,} smaller {count:group is|groups are} not shown.", count=omitted_count)
        caption = join_sentences(caption, omission)
    return ChartFinding(headline=describe_extremes(profile, terms).rstrip(".。"), chart=chart, caption=caption)
