"""The values that a user can change for one row. A formula's field is not one of them: it follows its sources."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ..tables.prepare import PreparedTable
from ..tables.schema import Field


class RowInputs:
    """The inputs behind the fields `tested_names` of `prepared`."""

    def __init__(self, prepared: PreparedTable, tested_names: Sequence[str]) -> None:
        self.prepared, self.tested_names = prepared, tested_names
        self.derivation = prepared.derivation.restrict(tested_names)
        self._source_names = [field.name for field in self.derivation.sources]

    def list_fields(self) -> list[Field]:
        """Return the tested columns and those that formulas read. The latter list their categories before merges."""
        columns, fields = self.prepared.columns, []
        for name in dict.fromkeys([*self.tested_names, *self._source_names]):
            if name in self._source_names and name in columns.merged:
                fields.append(columns.fields[name].but(categories=tuple(columns.get_source(name).cat.categories)))
            elif name not in self.derivation.names:
                fields.append(columns.fields[name])
        return fields

    def get_values(self, index: int) -> dict[str, object]:
        """Return the value of each of `list_fields` in the prepared row `index`."""
        columns, row = self.prepared.columns, self.prepared.rows[index]
        return {
            name: (columns.get_source(name) if name in self._source_names else columns.frame[name]).iloc[row]
            for name in (field.name for field in self.list_fields())
        }

    def compute_formulas(self, values: Mapping[str, object]) -> dict[str, object]:
        """Return the result of each formula for `values`, keyed by field name. An absent field is a missing value."""
        frame = pd.DataFrame([{name: values.get(name) for name in self._source_names}], index=[0])
        return {name: column.iloc[0] for name, column in self.derivation.compute_columns(frame).items()}
