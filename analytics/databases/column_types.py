"""Reading the column types that a driver would give otherwise than the generated SQL reads them.

A structure, such as JSON or an array, is the engine's own text. An infinite date is missing.
"""

from datetime import UTC, datetime, tzinfo
from typing import Any

import pyarrow as pa
lazy import duckdb

_SPARK_TEXT_TYPES = ("array", "struct", "map", "variant", "interval")
_DUCKDB_TEXT_TYPES = ("list", "array", "struct", "map", "union", "interval", "bit", "bignum", "time with time zone")


def set_time_zone(table: pa.Table, zone: tzinfo | str) -> pa.Table:
    """Return `table` with `zone` in the type of each column that has a time zone. The instants stay the same."""
    zoned_type = pa.timestamp("us", zone)
    columns = [column.cast(zoned_type) if getattr(column.type, "tz", None) else column for column in table.columns]
    return pa.table(columns, table.column_names)


def convert_duckdb_columns(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    def convert_column(column: str, type_name: str) -> str:
        if type_name.startswith(("date", "timestamp")):
            return f"CASE WHEN ISFINITE({column}) THEN {column} END"
        return f"CAST({column} AS TEXT)" if type_name in _DUCKDB_TEXT_TYPES else column

    values = (convert_column(f"#{number}", item.id) for number, item in enumerate(relation.types, 1))
    return relation.select(
        *(duckdb.SQLExpression(value).alias(name) for value, name in zip(values, relation.columns, strict=True))
    )


def register_postgresql_loaders(driver: Any) -> None:
    from psycopg.adapt import Loader
    from psycopg.pq import Format
    from psycopg.types.string import TextLoader

    adapters = driver.adapters
    date_oids = [adapters.types[name].oid for name in ("date", "timestamp", "timestamptz")]
    date_loaders = {oid: adapters.get_loader(oid, Format.TEXT)(oid, driver) for oid in date_oids}

    class FiniteDateLoader(Loader):
        def load(self, data: Any) -> object:
            return None if data[-8:] == b"infinity" else date_loaders[self.oid].load(data)

    for oid in date_oids:
        adapters.register_loader(oid, FiniteDateLoader)
    for info in adapters.types:
        is_structure = info.name in ("json", "jsonb", "inet", "interval", "record") or info.name.endswith("range")
        for oid in filter(None, (info.array_oid, info.oid * is_structure)):
            adapters.register_loader(oid, TextLoader)


def register_mysql_decoders(driver: Any) -> None:
    from pymysql.constants import FIELD_TYPE
    from pymysql.converters import convert_datetime

    def decode_timestamp(text: str) -> object:
        value = convert_datetime(text)  # a zero date stays text
        return value.replace(tzinfo=UTC) if isinstance(value, datetime) else value

    driver.decoders[FIELD_TYPE.TIMESTAMP] = decode_timestamp
    driver.decoders[FIELD_TYPE.BIT] = int.from_bytes
    driver.decoders[FIELD_TYPE.TIME] = str


def convert_spark_columns(frame: Any) -> Any:
    """Return the Spark DataFrame `frame` with each structure as text."""
    types = [column_type for _name, column_type in frame.dtypes]
    if not any(column_type.startswith(_SPARK_TEXT_TYPES) for column_type in types):
        return frame
    numbered = frame.toDF(*(f"c{index}" for index in range(len(types))))  # a name with a dot would be read as a path
    columns = [
        f"CAST({name} AS STRING)" if column_type.startswith(_SPARK_TEXT_TYPES) else name
        for name, column_type in zip(numbered.columns, types, strict=True)
    ]
    return numbered.selectExpr(*columns).toDF(*frame.columns)
