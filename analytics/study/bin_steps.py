"""The part of `Study` that bins each field, and a scorecard's points."""

from functools import cached_property

import numpy as np

from ..core.progress import get_progress
from ..errors import DataError
from ..messages import Listing, Message
from ..models.formatting import holds_integers
from ..stats.bins.settings import MAX_FIELDS, FieldBins
from ..tables.values.encoding import encode_categories, encode_numbers
from .model_count_steps import ModelCountSteps
from .step import step
lazy from ..all_rows.score_evidence import extend_score_bands
lazy from ..evaluation.bin_table import BinTable
lazy from ..evaluation.score_bands import ScoreBands, compute_score_bands
lazy from ..stats.bins.automatic import BinTarget, resolve_layout
lazy from ..stats.variables import map_fields


class BinSteps(ModelCountSteps):
    @step(uses=["split", "positive"])
    def _bin_targets(self) -> tuple[BinTarget, BinTarget]:
        """The target on the training rows and on the holdout: the class of interest against the rest, or a number."""
        values = self.labels if self.is_regression else (self.labels == self.positive).astype(np.float64)
        training, holdout = (
            BinTarget(values[rows], not self.is_regression, self.split.get_groups(rows))
            for rows in (self.split.train, self.split.holdout)
        )
        return training, holdout

    def encode_field(self, name: str) -> np.ndarray:
        """Return the numbers or category codes of the field `name` in every prepared row."""
        field = self.prepared.fields[name]
        return (encode_categories if field.is_categorical else encode_numbers)(self.prepared.frame[name], field)

    def _build_bin_table(self, bins: FieldBins) -> BinTable:
        get_progress().check_cancelled()
        field, values = self.prepared.fields[bins.field], self.encode_field(bins.field)
        (target, holdout_target), training_values = self._bin_targets, values[self.split.train]
        layout = resolve_layout(field, bins, training_values, target)
        training = target.tally_bins(layout.assign_bins(training_values), layout.bin_count)
        holdout = holdout_target.tally_bins(layout.assign_bins(values[self.split.holdout]), layout.bin_count)
        categories = target.tally_categories(training_values, field) if field.is_categorical else None
        is_integer = holds_integers(field, values)
        return BinTable(bins, layout, training, holdout if len(self.split.holdout) else None, categories, is_integer)

    @step(uses=["_bin_targets"], capacity=MAX_FIELDS + 1).as_method
    def _compute_bin_table(self, bins: FieldBins, /) -> BinTable:
        return self._build_bin_table(bins)

    def compute_bins(self, name: str) -> BinTable:
        """Return the bins of the field `name`, with their figures on the training rows and on the holdout."""
        if name not in (names := [other for other in self.prepared.fields if other != self.target]):
            raise DataError("There is no field called {name}. Use one of: {names}.", name=name, names=Listing(names))
        return self._compute_bin_table(self.analysis.bins.get_field_bins(name))

    @step(uses=["_bin_targets"], stage=Message("Binning the fields"))
    def _automatic_bin_tables(self) -> list[BinTable]:
        names = self._candidate_fields
        return map_fields(lambda name: self._build_bin_table(FieldBins(field=name)), names, len(self.labels))

    @cached_property
    def bin_tables(self) -> dict[str, BinTable]:
        """The bins of every input field by name, strongest on the training rows first."""
        tables = {table.settings.field: table for table in self._automatic_bin_tables}
        tables |= {
            bins.field: self.compute_bins(bins.field) for bins in self.analysis.bins.fields if bins.field in tables
        }
        return dict(sorted(tables.items(), key=lambda item: -np.nan_to_num(item[1].strength)))

    @step(uses=["model", "holdout", "model_counts"])
    def score_bands(self) -> ScoreBands | None:
        """The bands of the points, or None if the model is not a scorecard."""
        if not (scorecard := self.model.scorecard):
            return None
        bands, counted = compute_score_bands(scorecard, self.training, self.holdout), self.counted_model
        return extend_score_bands(counted, bands) if counted else bands
