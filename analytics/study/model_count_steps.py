"""The part of `Study` that finds the model's counts on all rows of a sampled table, and what they cover."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from ..all_rows.engine import CountRequest
from ..all_rows.stored import Counted
from ..errors import DataError
from ..evaluation.rule_settings import ColumnTotal, Statistic
from .all_rows_steps import AllRowsSteps
from .model_steps import ModelSteps
from .step import step
lazy from ..all_rows.model_counts import count_model
lazy from ..all_rows.model_evidence import CountedModel
lazy from ..all_rows.sampled_model import ModelCounts, SampledModel
lazy from ..explain.node_statistics import HistogramBins, choose_bins

_COUNT_NAME = "model"


class ModelCountSteps(ModelSteps, AllRowsSteps):
    @property
    def summable_columns(self) -> list[str]:
        """The numeric columns that can be totalled, whether inputs or not. An ID or a private field cannot."""
        columns, private = self.columns, self.private_fields
        numeric = (name for name, field in columns.fields.items() if field.kind == "number")
        return [name for name in numeric if columns.roles[name] != "id" and name not in private]

    @property
    def total_statistics(self) -> tuple[Statistic, ...]:
        """The statistics that the type of the target allows."""
        return ("sum", "mean") if self.is_regression else ("sum", "mean", "event_sum", "expected_sum")

    @property
    def active_totals(self) -> tuple[ColumnTotal, ...]:
        """The mean of a banded target, then those of `rules.totals` that apply to the table and the target."""
        totals = self.analysis.rules.totals
        if self.prepared.target.cuts:
            totals = (ColumnTotal(column=self.target, statistic="mean"), *totals)
        return tuple(
            total
            for total in dict.fromkeys(totals)
            if total.column in self.summable_columns and total.statistic in self.total_statistics
        )

    @step(uses=["training"])
    def _target_bins(self) -> HistogramBins | None:
        return choose_bins(self.training.labels) if self.is_regression else None

    @property
    def _sampled_model(self) -> SampledModel:
        assert self.row_source
        tree, partitions = None if self.model.scorecard else self.tree, (self.training, self.holdout)
        return SampledModel(self.model, tree, self.row_source, partitions, self._target_bins, self.active_totals)

    @step(uses=["row_source", "model", "holdout", "_target_bins", "active_totals"])
    def _model_request(self) -> CountRequest[ModelCounts] | None:
        if self.row_source is None:
            return None
        sampled = self._sampled_model
        return CountRequest(
            _COUNT_NAME, ModelCounts, sampled.source, partial(count_model, sampled), sampled.list_inputs()
        )

    @property
    def model_count_request(self) -> CountRequest[ModelCounts] | None:
        """The request for the model's evidence and evaluation on all rows; None if the table is no sample."""
        return self._model_request if self.is_sample else None

    def iter_count_requests(self) -> Iterator[CountRequest]:
        yield from super().iter_count_requests()
        with suppress(DataError):  # a policy and the audit need no model
            yield from filter(None, [self.model_count_request])

    @step("all_rows", uses=["_model_request"])
    def _stored_model_counts(self) -> Counted[ModelCounts] | None:
        return self.get_count(self._model_request)

    @property
    def model_counts(self) -> Counted[ModelCounts] | None:
        """The current counts behind `evidence` and `tree_view`. With None, those are of the study's own rows."""
        return self._stored_model_counts if any(item.name == _COUNT_NAME for item in self.analysis.all_rows) else None

    @property
    def evaluation_counts(self) -> Counted[ModelCounts] | None:
        """The same for `assessment`. Folds have none, since each has a model of its own."""
        return None if self.analysis.partition.scheme == "folds" else self.model_counts

    @property
    def counted_model(self) -> CountedModel | None:
        return CountedModel(self._sampled_model, counted.result) if (counted := self.model_counts) else None
