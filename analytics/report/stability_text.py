"""Sentences on stability by period: what changed, when, and how."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ..evaluation.drift import MODERATE_PSI
from ..evaluation.stability.distributions import SMALL_PERIOD_ROWS
from ..evaluation.stability.result import Stability
from ..evaluation.stability.windows import Change, ValueGroup
from ..messages import Listing, _
from ..models.formatting import attach_unit, format_threshold
from ..models.terminology import capitalize_first
from ..policy.settings import Policy
from ..study.study import Study
from .numbers import format_amount, format_number, format_percent
from .segments import format_rule_title, get_note

MAX_NAMED_CHANGES = 4  # in the conclusion


def format_psi(psi: float) -> str:
    return f"{psi:.3f}"


class StabilityText:
    """The wording of the stability of `policy`, or of the study's model if that is None."""

    def __init__(self, study: Study, policy: Policy | None = None) -> None:
        self.study, self.policy, self.terms, self.scale = study, policy, study.terms, study.policy_scale
        self.result: Stability = study.measure_policy_stability(policy) if policy else study.stability

    @property
    def period_title(self) -> str:
        return " + ".join(map(self.terms.get_label, self.result.periods.field_names))

    @property
    def rate_title(self) -> str:
        title = self.terms.rate_title
        return self.terms.append_unit(title, self.study.target) if self.study.is_regression else title

    @property
    def unseen_title(self) -> str:
        return _("All folds together") if self.study.assessment.basis == "folds" else _("Holdout set")

    def _format_period(self, label: str) -> str:
        """Return `label`, and before a plain number the field's name: "vintage 7"."""
        return f"{self.period_title} {label}" if label.isdecimal() and not self.result.periods.unit else label

    def format_periods(self, labels: Sequence[str], is_open_ended: bool = True) -> str:
        """Return `labels` as ranges. With `is_open_ended`, one that reaches the last period is "from 2024-07 on"."""
        all_labels, texts = self.result.periods.labels, []
        for is_selected, group in groupby(all_labels, set(labels).__contains__):
            if not is_selected:
                continue
            first, *others = map(self._format_period, run := list(group))
            if not others:
                texts.append(first)
            elif is_open_ended and run[-1] == all_labels[-1]:
                texts.append(_("from {period} on", period=first))
            else:
                texts.append(_("{first} to {last}", first=first, last=others[-1]))
        return str(Listing(texts, 4))

    def format_rule_title(self, number: int) -> str:
        if self.policy:
            return self.policy.rules[number - 1].name
        return format_rule_title(number, get_note(self.study, self.study.model.rule(number)).name)

    def format_rule(self, number: int) -> str:
        """Return the title of the rule, and for a model's rule its conditions."""
        if self.policy:
            return self.format_rule_title(number)
        conditions = self.study.wording.format_conditions(self.study.model.rule(number).conditions)
        return _("{rule} ({conditions})", rule=self.format_rule_title(number), conditions=conditions)

    def format_subject(self, change: Change, with_conditions: bool = False) -> str:
        """Return what changed, as a noun."""
        if isinstance(change.name, int):
            rule = (self.format_rule if with_conditions else self.format_rule_title)(change.name)
            if change.kind == "hit_rate":
                return _("the hit rate of “{rule}”", rule=rule)
            return _("the {rate} under “{rule}”", rate=self.terms.rate, rule=rule)
        if change.name is not None:
            return self.terms.get_label(change.name)
        if change.kind == "performance":
            return _("the model's average error") if self.study.is_regression else _("the model's AUC")
        return _("the model's score") if change.kind == "score" else _("the overall {rate}", rate=self.terms.rate)

    def _format_threshold(self, value: float, name: str | int | None) -> str:
        if not isinstance(name, str):
            return self.scale.format_value(value)
        field = self.study.columns.fields[name]
        if field.kind == "date" or field.specification.clock:
            return format_threshold(value, field)
        return attach_unit(format_number(value), self.terms.get_unit(name))

    def _format_group(self, group: ValueGroup, name: str | int | None) -> str:
        if isinstance(group.value, float):
            return _("values above {value}", value=self._format_threshold(group.value, name))
        if group.kind == "category":
            return f"“{group.value}”"
        return _("missing values") if group.kind == "missing" else _("rare categories")

    def _describe_shift(self, change: Change, group: ValueGroup) -> str:
        values = {"psi": format_psi(change.psi or 0), "periods": self.format_periods(change.measured_periods, False)}
        if change.name in self.study.private_fields and group.kind != "missing":
            return _("PSI is {psi} in {periods}. The field's values are private.", **values)
        return _(
            "PSI is {psi} in {periods}: the share of {group} is {after}, against {before} in the baseline.",
            group=self._format_group(group, change.name),
            after=format_percent(change.after),
            before=format_percent(change.before),
            **values,
        )

    def describe_change(self, change: Change) -> str:
        """Return how the subject of `change` changed."""
        if change.group:
            return self._describe_shift(change, change.group)
        formatter = format_percent if change.kind == "hit_rate" else self.scale.format_value
        if change.kind == "performance":
            formatter = format_amount
        values = {"after": formatter(change.after), "before": formatter(change.before)}
        is_model_rate = change.kind == "rule_rate" and not self.policy
        if is_model_rate and change.name in self.study.dated_rules:
            return _(
                "Without its test of the period: {after}, against {before} in the other periods, on the holdout.",
                **values,
            )
        if change.kind == "performance" or (is_model_rate and self.study.analysis.partition.is_by_column):
            return _("{after}, against {before} in the other periods, on rows that the model never saw.", **values)
        if is_model_rate:
            return _("{after}, against {before} in the other periods, training rows included.", **values)
        return _("{after}, against {before} in the other periods.", **values)

    @property
    def _typical_row_count(self) -> int:
        return int(np.median(self.result.periods.row_counts))

    def _describe_span(self) -> str:
        labels = self.result.periods.labels
        return _(
            "{count} periods of {field}, {span}",
            count=len(labels),
            field=self.period_title,
            span=self.format_periods(labels, False),
        )

    def describe_conclusion(self, changes: Sequence[Change], max_count: int = MAX_NAMED_CHANGES) -> str:
        """Return a sentence, without its full stop, that names `changes`."""
        if not changes and self._typical_row_count < SMALL_PERIOD_ROWS:
            return _(
                "No drift was found in {span}, though they are too small to show a slight one",
                span=self._describe_span(),
            )
        if not changes:
            return _("No drift was found in {span}", span=self._describe_span())
        items = [
            _("{subject} ({periods})", subject=self.format_subject(change), periods=self.format_periods(change.periods))
            for change in changes
        ]
        return _("Changed over time: {changes}", changes=Listing(items, max_count))

    def describe_immaturity(self) -> str:
        if (immaturity := self.result.immaturity) is None:
            return ""
        periods = self.format_periods(immaturity.periods, False)
        if immaturity.is_unlabelled:
            return _(
                "The outcomes of {periods} look incomplete: {after} of the rows have none, against {before} earlier. "
                "Those that have one may not be typical, so consider filtering these periods out.",
                periods=periods,
                after=format_percent(immaturity.after),
                before=format_percent(immaturity.before),
            )
        return _(
            "The outcomes of {periods} may be immature: the {rate} is {after}, against {before} earlier. If these "
            "rows have not been observed for as long as the others, filter them out, since they distort every rate.",
            periods=periods,
            rate=self.terms.rate,
            after=self.scale.format_value(immaturity.after),
            before=self.scale.format_value(immaturity.before),
        )

    def list_warnings(self) -> list[str]:
        warnings = [self.describe_immaturity()]
        if not self.policy and (names := self.study.dated_model_fields):
            warnings.append(
                _(
                    "The model tests the period, through {names}. What it learned about past periods "
                    "may not hold in later ones.",
                    names=Listing(map(self.terms.get_label, names)),
                )
            )
        return list(filter(None, warnings))

    def describe_baseline(self) -> str:
        return _(
            "{span}. PSI compares each with the baseline, {baseline}.",
            span=capitalize_first(self._describe_span()),
            baseline=self.format_periods(self.result.baseline, False),
        )

    def describe_basis(self) -> str:
        """Return which rows the model's metrics, or the policy's rates, are measured on."""
        if self.policy:
            return _(
                "Rates are of all rows with an outcome. Rules that were found in the training rows look better there "
                "than they are, so check those against the holdout's figures."
            )
        if self.study.assessment.basis == "training":
            return _("No row is held out, so the model is measured on its training rows, which flatter it.")
        return _("The model is measured on rows that it never saw. Its training rows, shown apart, flatter it.")

    def describe_method(self) -> list[str]:
        """Return notes on what counts as a finding, and on what limits the findings."""
        result = self.result
        notes = [
            _(
                "A change is named only if it is large (for PSI, {psi} or more) and beyond chance, allowing for the "
                "size of each period and the number of comparisons.",
                psi=MODERATE_PSI,
            )
        ]
        if self._typical_row_count < SMALL_PERIOD_ROWS:
            text = _(
                "A typical period has only {count:,} {count:row|rows}, so only large or lasting changes can be found, "
                "and chance alone gives a high PSI.",
                count=self._typical_row_count,
            )
            notes.append(text)
        if not self.policy and any(change.kind == "score" for change in result.changes):
            training_shares = result.table["training_rows"] / result.table["rows"]
            if training_shares.iloc[0] - training_shares.min() > 0.5:
                text = _(
                    "The baseline holds training rows, and later periods do not. An overfitted model scores those "
                    "differently, which also raises the score's PSI."
                )
                notes.append(text)
        return notes
