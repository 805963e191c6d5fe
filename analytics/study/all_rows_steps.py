"""The steps that count on all rows of a sampled database table, and find the counts that are still current."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

from ..all_rows.engine import AllRows, CountRequest
from ..all_rows.source import Holdout, RowSource, Selection, has_other_spellings
from ..all_rows.stored import Counted, add_count, create_count, find_count
from ..core.frozen import Frozen
from ..databases.address import Address
from ..errors import DataError
from ..evaluation.partition import resolve_holdout_start, resolve_holdout_values
from ..tables.preparation.rows import get_filter_values
from .data_steps import DataSteps
from .step import step
lazy from ..all_rows.audit import AuditCounts, count_audit
lazy from ..all_rows.checks import count_table_rows, find_obstacle
lazy from ..all_rows.relations import RelationCounts, count_relations, describe_side
lazy from ..databases.engines import connect_database
lazy from ..stats.pair import PairTest


@dataclass(frozen=True, eq=False)
class AllRowsSteps(DataSteps):
    """The part of `Study` that queries the database."""

    address: Address | None = field(default=None, kw_only=True, repr=False)

    @property
    def is_sample(self) -> bool:
        """Whether the table is a sample of a database table."""
        origin = self.source_table.origin
        return origin is not None and origin.is_sample

    @step(uses=["columns"])
    def table_source(self) -> RowSource | None:
        """Every row of the database table, prepared as `columns` is; None if the table is no sample."""
        origin, columns = self.source_table.origin, self.columns
        if origin is None or not origin.is_sample:
            return None
        related = {
            report.name: report.sample.origin for report in self.join_reports if report.sample and report.sample.origin
        }
        resolved, target = self._optional_recipe, columns.merged.get(self.optional_target or "")
        merges_spellings = self.analysis.preparation.merge_target_spellings
        return RowSource(
            origin=origin,
            related=related,
            appended_names=tuple(report.name for report in self.join_reports if report.relation == "append"),
            plan=self.recipe_plan,
            outcome_rules=resolved.outcome_rules if resolved else {},
            derivation=columns.derivation,
            fields=columns.fields,
            source_categories={
                name: tuple(merged.source.cat.categories)
                for name, merged in columns.merged.items()
                if has_other_spellings(columns.raw[name], merged.source.cat.categories)
            },
            spellings={target.field.name: tuple(target.source.cat.categories)} if target and merges_spellings else {},
        )

    def _describe_holdout(self) -> Holdout:
        partition, prepared = self.analysis.partition, self.prepared
        if self.split.hash_partition:
            return Holdout(kind="hash", hash_partition=self.split.hash_partition)
        if partition.scheme != "column" or partition.column is None:
            return Holdout(kind="unrepeatable" if len(self.split.holdout) else "none")
        holdout, column = Holdout(kind="column", column=partition.column), prepared.fields[partition.column]
        if column.is_categorical:
            return holdout.but(values=resolve_holdout_values(column, partition))
        return holdout.but(start=resolve_holdout_start(prepared.frame[column.name], column, partition))

    @step(uses=["table_source", "split"])
    def row_source(self) -> RowSource | None:
        """The rows of `table_source` that the preparation keeps, with their target and partition."""
        if self.table_source is None:
            return None
        preparation, customers = self.analysis.preparation, self.split.customers
        selection = Selection(
            target=self.prepared.target,
            filters=tuple(item.but(categories=get_filter_values(item, self.columns)) for item in preparation.filters),
            drop_duplicates=preparation.drop_duplicates,
            most_missing=preparation.most_missing,
            weight=self.prepared.weight,
            holdout=self._describe_holdout(),
            customer_column=customers.column if customers else None,
        )
        return replace(self.table_source, selection=selection)

    @cached_property
    def _private_names(self) -> list[str]:
        return self.audit.table.index[self.audit.table["private"]].tolist()

    @cached_property
    def audit_request(self) -> CountRequest[AuditCounts] | None:
        """The request for the counts of `audit`; None if the table is no sample."""
        if not self.is_sample or (source := self.table_source) is None:
            return None
        count = partial(count_audit, self.columns.frame, self.audit)
        return CountRequest("audit", AuditCounts, source, count, self._private_names)

    @cached_property
    def relation_request(self) -> CountRequest[RelationCounts] | None:
        """The request for each field's test against the target; None if the table is no sample."""
        if not self.is_sample or (source := self.row_source) is None:
            return None
        measures = self._field_measures.table
        skipped_names = {self.target, *self._private_names} - set(measures.index[~measures["is_id"]])
        names = [name for name in self.prepared.fields if name not in skipped_names]
        count = partial(count_relations, self.prepared.frame, names, self._private_names)
        return CountRequest("relations", RelationCounts, source, count, (names, self._private_names))

    def get_counted_test(self, first: str, second: str) -> PairTest | None:
        """Return `run_pair_test` on all rows, if one of the fields is the target and its details are stored."""
        name, counted = second if first == self.target else first, self.get_count(self.relation_request)
        if counted is None or self.target not in (first, second) or name not in counted.result.tests:
            return None
        field_side, target_side = (
            describe_side(self.prepared.frame[item], self.prepared.fields[item])._replace(
                name=self.terms.get_label(item)
            )
            for item in (name, self.target)
        )
        significance = self.analysis.test.significance
        return counted.result.tests[name].create_test(field_side, target_side, significance, first == self.target)

    def iter_count_requests(self) -> Iterator[CountRequest]:
        """Yield what `count_all_rows` counts by default. A subclass adds its own requests."""
        yield from filter(None, (self.audit_request, self.relation_request))

    def get_count[Result: Frozen](self, request: CountRequest[Result] | None) -> Counted[Result] | None:
        """Return the stored result of `request`, or None if there is none for the present table and settings."""
        if request is None or not self.analysis.all_rows:
            return None
        return find_count(self.analysis.all_rows, request.name, request.digest, request.result_type)

    def count_all_rows(self, *requests: CountRequest) -> Self:
        """Count on all rows in the database at `address`, and return a study whose analysis stores the results.

        Args:
            requests: What to count. The default is every result that can be counted.

        Raises:
            DataError: The table is not a sample, `address` is None, or the database fails.
        """
        source, counts = self.table_source, self.analysis.all_rows
        if source is None:
            raise DataError("This table is not a sample of a database table, so every figure is from all rows.")
        if self.address is None:
            raise DataError("Connect to {connection} to count on all rows.", connection=source.origin.connection)
        if obstacle := find_obstacle(source):
            raise obstacle
        with connect_database(self.address) as connection:
            row_counts = tuple(count_table_rows(connection, origin) for origin in source.origins)
            for request in requests or list(self.iter_count_requests()):
                result = request.count(AllRows(connection, request.source))
                count = create_count(request.name, request.digest, result, row_counts)
                counts = add_count(counts, count, request.capacity)
        return self.under(self.analysis.but(all_rows=counts))
