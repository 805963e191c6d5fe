"""The names of a policy's figures: in terms of approval, or for a campaign in terms of contact."""

from dataclasses import dataclass
from typing import Any

from ....messages import _
from ....models.terminology import capitalize_first
from ....policy.evidence import PartitionEvidence
from ....policy.settings import CAMPAIGN_ACTIONS
from ....policy.totals import Part, Population, Totals
from ....study.policy_edits import suggest_action
from ....study.policy_steps import PolicySteps
from ...blocks import Column, Figure
from ...numbers import format_intervals


@dataclass(frozen=True)
class PolicyWording:
    """Words the figures of the active policy on the rows of `part`.

    The selected rows are those that the figures lead with: the approved rows, or in a campaign the contacted ones.
    """

    study: PolicySteps
    part: Part

    @classmethod
    def create(cls, study: PolicySteps, part: Part | None = None) -> PolicyWording:
        """`part` defaults to the holdout. Without a holdout, it is always all rows."""
        return cls(study, (part or "holdout") if len(study.split.holdout) else "all")

    @property
    def is_campaign(self) -> bool:
        policy = self.study.active_policy
        return policy.is_campaign if policy.rules else suggest_action(self.study) in CAMPAIGN_ACTIONS

    @property
    def population(self) -> Population:
        return self.evidence.population if self.study.policy_counts else self.study.policy_populations[self.part]

    @property
    def evidence(self) -> PartitionEvidence:
        return self.study.policy_evidence.select_part(self.part)

    def select_rows(self, flagged: Totals) -> Totals:
        """Return the selected rows, given the `flagged` ones."""
        return flagged if self.is_campaign else self.population.total - flagged

    # Text

    @property
    def part_title(self) -> str:
        all_title = _("Whole sample") if self.is_sample else _("All rows")
        return {"training": _("Training set"), "holdout": _("Holdout set"), "all": all_title}[self.part]

    @property
    def is_sample(self) -> bool:
        return self.study.is_sample and not self.study.policy_counts

    @property
    def scope(self) -> str:
        """The rows of `part`, within a sentence."""
        return _("{rows} of the sample", rows=self._describe_rows()) if self.is_sample else self._describe_rows()

    def _describe_rows(self) -> str:
        count = int(self.population.total.rows)
        if self.part == "all":
            return _("all {count:,} rows", count=count)
        if self.part == "holdout":
            return _("the {count:,} holdout rows", count=count)
        return _("the {count:,} training rows", count=count)

    def format_rate(self, totals: Totals) -> str:
        return self.study.policy_scale.format_value(totals.rate) if totals.rows else "–"

    def format_intervals(self, groups: Totals) -> list[str]:
        tally, format = self.population.compute_tally(groups), self.study.policy_scale.format
        return format_intervals(tally.low, tally.high, format)

    # Headers

    def _build_rate_column(self, label: str, help: str = "") -> Column:
        return Column(label=capitalize_first(label), format=self.study.policy_scale.format, help=help)

    @property
    def hit_rate_column(self) -> Column:
        return Column(label=_("Hit rate"), format="percent", help=_("The share of all rows that meet the rule."))

    @property
    def rate_column(self) -> Column:
        return self._build_rate_column(self.study.terms.rate)

    @property
    def interval_column(self) -> Column:
        help = _("Where the true value probably lies. It allows for customers who have several rows.")
        return Column(label=_("95% interval"), format="interval", help=help)

    @property
    def selected_share_column(self) -> Column:
        if self.is_campaign:
            help = _("The share of the rows that get a call or an offer.")
            return Column(label=_("Contact rate"), format="percent", help=help)
        help = _("The share of the rows that are approved automatically. A row sent to review is not approved.")
        return Column(label=_("Approval rate"), format="percent", help=help)

    @property
    def selected_rate_column(self) -> Column:
        rate = self.study.terms.rate
        if self.is_campaign:
            return self._build_rate_column(_("{rate} among the contacted", rate=rate))
        return self._build_rate_column(_("{rate} among the approved", rate=rate))

    @property
    def other_rate_column(self) -> Column:
        rate = self.study.terms.rate
        if self.is_campaign:
            return self._build_rate_column(_("{rate} among the rest", rate=rate))
        help = _("The flagged rows are all that are not approved.")
        return self._build_rate_column(_("{rate} among the flagged", rate=rate), help)

    @property
    def caught_column(self) -> Column:
        if self.study.is_regression:
            help = _("The flagged rows' share of the total of {field}.", field=self.study.terms.target_label)
            return Column(label=_("Share of the total"), format="percent", help=help)
        help = _("The share of all {cases} that the policy flags.", cases=self.study.terms.cases)
        label = capitalize_first(_("{cases} caught", cases=self.study.terms.cases))
        return Column(label=label, format="percent", help=help)

    def list_value_columns(self, totals: Totals, are_selected: bool = False) -> list[tuple[Column, Any]]:
        """Return the sums of the value column in `totals`, if one is set. `are_selected` says so in the headers."""
        if not (name := self.study.policy_value_column):
            return []
        terms, field = self.study.terms, self.study.terms.get_label(name)
        if not are_selected:
            label = _("Total {field}", field=field)
        else:
            label = _("Contacted {field}", field=field) if self.is_campaign else _("Approved {field}", field=field)
        sums = {label: totals.values}
        if not self.study.is_regression:
            sums[_("{label}: {cases}", label=label, cases=terms.cases)] = totals.event_values
        return [(Column(label=terms.append_unit(title, name), format="amount"), value) for title, value in sums.items()]

    def list_selected_values(self, selected: Totals) -> list[tuple[Column, Any]]:
        return self.list_value_columns(selected, are_selected=True)

    def list_group_columns(self, groups: Totals) -> list[tuple[Column, Any]]:
        """Return the size, the rate or mean, and the money of each of `groups`."""
        return [
            (Column(label=_("Rows"), format="integer"), groups.rows),
            (Column(label=_("Share of rows"), format="percent"), self.population.compute_share(groups)),
            (self.rate_column, groups.rate),
            (self.interval_column, self.format_intervals(groups)),
            *self.list_value_columns(groups),
        ]


def build_figure(column: Column, value: Any, detail: str = "") -> Figure:
    """Return the headline number `value` under the header `column`. NaN is shown as a dash."""
    number = None if value != value else float(value)
    return Figure(label=column.label, value=number, format=column.format, detail=detail, help=column.help)
