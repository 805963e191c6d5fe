"""The steps from a table to screened fields."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Indices
from ..errors import DataError
from ..evaluation.partition import Split, encode_labels, split_rows, suggest_customer_column
from ..messages import Message
from ..models.terminology import Terminology
from ..stats.screening import Measures, Screening, judge, measure
from ..tables.inference.target_type import resolve_target_type
from ..tables.inference.targets import suggest_positive, suggest_positive_band, suggest_target
from ..tables.preparation.column_cache import ColumnCache
from ..tables.preparation.columns import PreparedColumns
from ..tables.preparation.fields import find_frequent_labels, preview_values
from ..tables.preparation.merges import find_category
from ..tables.preparation.private_fields import find_private_fields
from ..tables.prepare import PreparedTable, find_distinct_numbers, prepare_columns, prepare_rows
from ..tables.related.column_roles import find_outcome_column
from ..tables.related.roles import get_default_roles, list_outcome_fields
from ..tables.settings import TargetType
from ..tables.values.encoding import encode_numbers
from .sample_filters import check_sample_filters
from .step import step
from .table_steps import TableSteps
lazy from ..stats.audit import Audit, audit
lazy from ..stats.pair import PairTest, run_pair_test
lazy from ..stats.profile import MAX_DRIVERS, Driver, Outcome, Profile, compute_profile
lazy from ..stats.redundancy import MAX_ASSOCIATION_ROWS, compute_associations
lazy from ..stats.variables import map_fields, sample_rows

MAX_FREQUENT_LABELS = 200


@dataclass(frozen=True, eq=False)
class DataSteps(TableSteps):
    """The part of `Study` that needs no model."""

    @property
    def _formula_inputs(self) -> tuple:
        return self.get_step_key("columns") if self.analysis.preparation.formulas else ()

    @step(uses=["table", "_formula_inputs"], capacity=0)
    def _raw_frame(self) -> pd.DataFrame:
        """`table` and the formulas' results. The table's values are needed to repair a preparation that fails."""
        with suppress(DataError):
            if self.analysis.preparation.formulas:
                return self.columns.raw
        return self.table.frame

    @step(uses=["_raw_frame"])
    def first_values(self) -> list[str]:
        """A preview of the raw values of each of `columns`."""
        return preview_values(self._raw_frame)

    @step(uses=["_raw_frame"]).as_method
    def list_frequent_labels(self, column: str, /) -> list[str]:
        """Return the most frequent raw values of `column` in `columns`, as text."""
        return find_frequent_labels(self._raw_frame[column], MAX_FREQUENT_LABELS)

    # Preparation

    @step(uses=["table"])
    def suggested_target(self) -> str | None:
        frame = self.table.frame
        if self.recipe_target:
            return self.recipe_target
        summaries = [field.name for table in self.recipe_plan.all_tables for field in table.fields if field.summary]
        allow_quantities = self.analysis.reading.detection_version > 1
        if not self.analysis.recipe.is_empty and (outcome := find_outcome_column(self.source_table.frame)) in frame:
            return outcome
        return suggest_target(frame.drop(columns=summaries), allow_quantities)

    @property
    def optional_target(self) -> str | None:
        return self.analysis.target or self.suggested_target

    @property
    def target(self) -> str:
        if (target := self.optional_target) is None:
            raise DataError(
                "No column suits as a target: a target is a number, or has a few classes, such as yes and no. "
                "Choose one yourself."
            )
        return target

    @step(uses=["table"])
    def _column_cache(self) -> ColumnCache:
        return ColumnCache()

    @step(
        "preparation.changes",
        "preparation.formulas",
        "recipe.as_of",
        "recipe.as_of_column",
        "preparation.merge_target_spellings",
        "preparation.extended_id_detection",
        uses=["_column_cache", "optional_target"],
        stage=Message("Preparing the table"),
    )
    def columns(self) -> PreparedColumns:
        """Every row of the table, with types, missing codes, formulas and merges applied. It needs no target."""
        recipe, resolved = self.analysis.recipe, self._optional_recipe
        return prepare_columns(
            self.table.frame,
            self.optional_target,
            self.analysis.preparation,
            recipe.as_of_column or recipe.as_of,
            self._column_cache,
            get_default_roles(resolved.plan) if resolved else {},
            list_outcome_fields(resolved) if resolved else (),
        )

    @step(uses=["columns"])
    def private_fields(self) -> frozenset[str]:
        """The columns whose values are counted, and not quoted, in reports, links and model files."""
        return find_private_fields(self.columns, self.optional_target)

    @step(uses=["columns", "private_fields"])
    def audit(self) -> Audit:
        """The data quality audit of `columns`."""
        return audit(self.columns.frame, self.private_fields)

    @step(uses=["columns"])
    def distinct_target_values(self) -> Floats:
        """The distinct numbers in the target's column; none if it is not numeric."""
        target = self.columns.fields.get(self.optional_target or "")
        if target is None or target.kind != "number":
            return np.empty(0)
        return find_distinct_numbers(self.columns.frame[target.name], target)

    @step("preparation.target_type", "preparation.amount_detection", uses=["distinct_target_values"])
    def target_type(self) -> TargetType:
        """How the numeric target is predicted, unless it is banded."""
        column, field = self.columns.frame[self.target], self.columns.fields[self.target]
        return resolve_target_type(column, field, self.distinct_target_values, self.analysis.preparation)

    @property
    def own_names(self) -> frozenset[str]:
        """The fields that are columns of the main file, and not results of the recipe."""
        return frozenset(() if self.analysis.recipe.collapse else self.source_table.frame)

    @step("preparation", uses=["columns", "target"], stage=Message("Preparing the table"))
    def prepared(self) -> PreparedTable:
        if (origin := self.source_table.origin) and origin.row_filters:
            check_sample_filters(origin.row_filters, self.analysis, self.columns, self.own_names)
        return prepare_rows(self.columns, self.target, self.analysis.preparation)

    @step(uses=["prepared"])
    def labels(self) -> np.ndarray:
        """The class index of each prepared row, or its float64 value of a numeric target."""
        return encode_labels(self.prepared)

    @step(uses=["prepared"])
    def target_values(self) -> Floats | None:
        """The number behind each prepared row's label, if the target is numeric or banded."""
        if not self.prepared.target.cuts:
            return self.labels if self.is_regression else None
        column, field = self.columns.frame[self.target], self.columns.fields[self.target]
        return encode_numbers(column, field)[self.prepared.rows]

    @step(uses=["prepared"])
    def _suggested_positive(self) -> str:
        if self.is_regression:
            return ""
        resolved = self._optional_recipe
        if resolved and self.target in resolved.event_flags and "1" in self.prepared.target.categories:
            return "1"
        if self.prepared.target.cuts and self.analysis.reading.detection_version > 1:
            return suggest_positive_band(self.prepared.frame[self.target])
        return suggest_positive(self.prepared.frame[self.target])

    @cached_property
    def positive(self) -> int:
        """The index of the class of interest; 0 for a numeric target."""
        if self.is_regression:
            return 0
        category = find_category(self.prepared.target, self.analysis.positive)
        return self.prepared.target.categories.index(self._suggested_positive if category is None else category)

    @property
    def is_regression(self) -> bool:
        """Whether the target is a number, and not a set of classes."""
        return not self.prepared.target.is_categorical

    @step("naming", uses=["prepared", "positive"], capacity=0)
    def terms(self) -> Terminology:
        """The names of the event, its rate and the fields."""
        return Terminology(self.prepared.target, self.positive, self.analysis.naming)

    # Partition

    @step(uses=["prepared"])
    def suggested_customer_column(self) -> str | None:
        return suggest_customer_column(self.prepared)

    @step("partition", uses=["prepared"])
    def split(self) -> Split:
        return split_rows(self.prepared, self.analysis.partition, self.table.hashes)

    @property
    def _candidate_fields(self) -> list[str]:
        """The inputs, without the columns that the partition reserves."""
        return [name for name in self.prepared.inputs if name not in self.analysis.partition.reserved_columns]

    def _get_case_weights(self, rows: Indices) -> Floats | None:
        prepared = self.prepared
        return prepared.frame[prepared.weight].to_numpy(np.float64)[rows] if prepared.weight else None

    # Screening and tests

    def _measure_fields(self, rows: Indices) -> Measures:
        frame = self.prepared.frame[[*self._candidate_fields, self.target]].take(rows)
        # Preparation has already excluded repeated IDs, unless the settings keep them.
        return measure(frame, self.target, self.split.get_groups(rows), extended_id_detection=False)

    def _screen_fields(self, measures: Measures) -> Screening:
        private = self.private_fields if self.analysis.preparation.extended_id_detection else frozenset()
        return judge(measures, self.analysis.screening, self.analysis.missing_tests, private)

    @step(uses=["split"], stage=Message("Screening the fields"))
    def _field_measures(self) -> Measures:
        return self._measure_fields(self.split.train)

    @step("screening", "missing_tests", uses=["_field_measures"])
    def screening(self) -> Screening:
        return self._screen_fields(self._field_measures)

    @step(uses=["split"]).as_method
    def compute_associations(self, names: tuple[str, ...], /) -> pd.DataFrame:
        """Return the association matrix of the fields `names`, on a sample of the training rows."""
        rows = self.split.train[sample_rows(len(self.split.train), MAX_ASSOCIATION_ROWS)]
        return compute_associations(self.prepared.frame[list(names)].take(rows))

    @step("test.significance", "naming.labels", uses=["prepared"], capacity=12).as_method
    def run_pair_test(self, first: str, second: str, /) -> PairTest:
        """Return the test of the fields `first` and `second` on all prepared rows."""
        return run_pair_test(self.prepared.frame, first, second, self.analysis.test.significance, self.terms.get_label)

    def _create_outcome(self, rows: Indices) -> Outcome:
        labels = self.labels[rows]
        return Outcome(labels if self.is_regression else labels == self.positive, self.split.get_groups(rows))

    @step(uses=["split", "positive"], capacity=12).as_method
    def compute_profile(self, name: str, /) -> Profile:
        """Return the target's rate or mean by the field `name`, on all prepared rows."""
        return compute_profile(self.prepared.frame[name], self._create_outcome(np.arange(len(self.labels))))

    @step(uses=["screening", "positive"])
    def drivers(self) -> tuple[Driver, ...]:
        """The strongest kept fields, with their profiles on the training rows. Leaks and private fields are omitted."""
        fields, rows = self.screening.fields, self.split.train
        fields = fields[fields["keep"] & fields["important"] & (fields["status"] != "leak")]
        outcome, frame = self._create_outcome(rows), self.prepared.frame
        fields = fields[~fields.index.isin(self.private_fields)].head(MAX_DRIVERS)
        profiles = map_fields(lambda name: compute_profile(frame[name].take(rows), outcome), fields.index, len(rows))
        return tuple(map(Driver, fields.index, fields["effect"], fields["suspicious"], profiles, strict=True))
