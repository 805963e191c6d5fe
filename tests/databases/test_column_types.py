"""Each engine's column types and odd names give usable fields, on which its SQL agrees with the snapshot."""

import hashlib

import pandas as pd
import pytest

from analytics import Analysis, DataError, read_database
from analytics.all_rows.query import ROWS, RowsQuery
from analytics.tables.schema import format_label
from tests.databases.customers import create_customers

UUIDS = ("123e4567-e89b-12d3-a456-426614174000", "00000000-0000-0000-0000-000000000007")
LONG_IDS = ("12345678901234567891", "12345678901234567892")
TIMES = pd.to_datetime(["2024-01-01 00:30", "2024-06-30 12:00"]).tolist()
# Per engine: a SQL type, two literals, and the values of the field. None stands for the engine's own text.
COMMON = [("DECIMAL(12, 2)", "0.10", "-7.00", [0.1, -7])]
LONG_DECIMAL = "DECIMAL(20, 0)", *LONG_IDS, list(LONG_IDS)
BOOLEAN = "BOOLEAN", "TRUE", "FALSE", ["True", "False"]
ZONED = "'2024-01-01 08:30:00+08:00'", "'2024-06-30 12:00:00+00:00'", TIMES
LOCAL_TEXT = "TEXT", *ZONED[:2], [pd.Timestamp("2024-01-01 08:30"), TIMES[1]]  # text keeps its offset
JSON = """'{"a": true}'""", "'[1, null]'", None
TYPES = {
    "DuckDB": [
        *(LONG_DECIMAL, BOOLEAN, ("TIMESTAMPTZ", *ZONED), ("JSON", *JSON), ("HUGEINT", *LONG_IDS, list(LONG_IDS))),
        ("UUID", *map(repr, UUIDS), list(UUIDS)),
        ("ENUM('b', 'a')", "'a'", "'b'", ["a", "b"]),
        ("INTERVAL", "'90 minutes'", "'2 days'", None),
        ("TEXT[]", "['a', 'b']", "[]", None),
        ("DATE", "'2024-06-30'", "'infinity'", [pd.Timestamp("2024-06-30"), None]),
        ("FLOAT", "0.5", "'nan'", [0.5, None]),
    ],
    "SQLite": [("BOOLEAN", "TRUE", "FALSE", [1, 0]), LOCAL_TEXT, ("", "7", "'seven'", ["7", "seven"])],
    "PostgreSQL": [
        *(LONG_DECIMAL, BOOLEAN, ("TIMESTAMPTZ", *ZONED), ("JSONB", *JSON), ("CHAR(5)", "'a'", "'b'", ["a", "b"])),
        ("UUID", *map(repr, UUIDS), list(UUIDS)),
        ("INTERVAL", "'90 minutes'", "'2 days'", None),
        ("TEXT[]", "'{a,b}'", "'{}'", None),
        ("DATE", "'2024-06-30'", "'infinity'", [pd.Timestamp("2024-06-30"), None]),
        ("REAL", "0.1", "'NaN'", [0.1, None]),
        ("MONEY", "1234.5", "7", [1234.5, 7]),
    ],
    "MariaDB": [
        *(LONG_DECIMAL, ("BOOLEAN", "TRUE", "FALSE", [1, 0]), ("JSON", *JSON), ("BIT(1)", "1", "0", [1, 0])),
        ("BIGINT UNSIGNED", *LONG_IDS, list(LONG_IDS)),
        ("DATE", "'2024-06-30'", "'0000-00-00'", [pd.Timestamp("2024-06-30"), None]),
        ("DATETIME", "'2024-06-30 12:00:00'", "'0000-00-00 00:00:00'", [TIMES[1], None]),
        ("TIME", "'01:30:00'", "'48:00:00'", None),
        ("VARBINARY(9)", "'ab'", "'cd'", ["ab", "cd"]),
    ],
    "Spark": [LONG_DECIMAL, BOOLEAN, ("TIMESTAMP", *ZONED), ("ARRAY<STRING>", "ARRAY('a', 'b')", "ARRAY()", None)],
}


def create_typed_table(database):
    """Create the table `typed`, whose rows take each column's two values in turn. Return the expected fields."""
    engine = type(database).__name__
    types = dict(enumerate([*COMMON, *TYPES[engine]]))
    definitions = ", ".join(f"c{index} {item[0]}" for index, item in types.items())

    def format_row(number):
        values = [item[1 + number % 2] for item in types.values()]
        if engine == "Spark":
            values = [f"CAST({value} AS {item[0]})" for value, item in zip(values, types.values(), strict=True)]
        return f"({number + 1}, {', '.join(values)})"

    database.execute("DROP TABLE IF EXISTS typed")
    database.execute(f"CREATE TABLE typed (customer_id INTEGER, {definitions}){' USING parquet' * (engine == 'Spark')}")
    database.execute(f"INSERT INTO typed VALUES {', '.join(map(format_row, range(400)))}")
    return {f"c{index}": item[3] for index, item in types.items()}


def test_typed_columns_are_read_and_the_engine_agrees(database):
    expected = create_typed_table(database)
    study = read_database(database.url, "typed", Analysis(target="c0"), sample_size=200)
    columns, query = study.columns, RowsQuery(study.table_source)
    rows = [columns.frame["customer_id"].mod(2).eq(remainder).argmax() for remainder in (1, 0)]
    values = {name: query.define_value(name) for name in ("customer_id", *expected)}
    with database.connect() as connection:
        select = f"SELECT * FROM {ROWS} WHERE customer_id <= 2 ORDER BY customer_id"
        computed = connection.fetch_table(query.build_aggregate(values, select), None).to_pydict()
    actual = {
        name: [None if pd.isna(value) else value for value in columns.frame[name].take(rows)] for name in expected
    }
    assert actual == {name: pair or actual[name] for name, pair in expected.items()}

    def format_values(name, pair):
        if columns.fields[name].kind == "date":
            pair = [value and pd.Timestamp(value).tz_localize(None) for value in pair]
        return [value if value is None else format_label(value) for value in pair]

    assert {name: format_values(name, computed[name]) for name in expected} == {
        name: format_values(name, actual[name]) for name in expected
    }


def test_a_view_with_odd_names_is_sampled(database):
    names = {"customer_id": "客户 编号", "tenure": "select", "area": "a  b", "joined": 'it\'s "x"'}
    database.load_frame(create_customers().rename(columns=names))
    with database.connect() as connection:
        view = connection.dialect.quote_identifier("odd_view" if connection.dialect.name == "spark" else "a.b c")
    database.execute(f"DROP VIEW IF EXISTS {view}")
    database.execute(f"CREATE VIEW {view} AS SELECT * FROM customers")
    try:
        study = read_database(database.url, f'"{view[1:-1]}"', sample_size=1_000)
    finally:
        database.execute(f"DROP VIEW {view}")
    assert study.table.origin.key == "客户 编号" and {"select", "a b", 'it\'s "x"'} < set(study.table.frame)


def test_equal_keys_have_one_hash_in_every_type(database):
    keys = pd.Series(range(10_000_000, 10_000_600))
    hashes = keys.map(lambda key: int(hashlib.md5(f"1:{key}".encode()).hexdigest()[:13], 16))
    database.load_frame(
        pd.DataFrame({"whole": keys, "real": keys * 1.0, "padded": keys.map(" 00{}.0 ".format), "y": keys % 2})
    )
    for key in ("whole", "real", "padded"):
        study = read_database(database.url, "customers", Analysis(target="y"), sample_size=200, sample_key=key)
        assert study.table.frame["whole"].tolist() == keys[hashes < 16**13 // 3].tolist()


def test_a_detected_key_that_is_mostly_one_value_gives_way_to_rows(get_database):
    database, frame = get_database("DuckDB"), create_customers(6_000)
    database.load_frame(frame.assign(customer_id=frame["customer_id"].mask(frame.index > 1_000, "WALK-IN")))
    study = read_database(database.url, "customers", sample_size=600)
    assert study.table.origin.key is None and len(study.table.frame) == pytest.approx(600, rel=0.15)


@pytest.mark.parametrize("size", [-5, 0, 99])
def test_a_sample_size_out_of_range_is_refused(get_database, size):
    (database := get_database("DuckDB")).load_frame(create_customers())
    with pytest.raises(DataError, match=f"must be from 100 to .* got {size}"):
        read_database(database.url, "customers", sample_size=size)
