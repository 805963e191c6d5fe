"""The seeded hash of each row's customer, which decides both the sample and the partition.

It is the first 13 hexadecimal digits of MD5("seed:key"), so every engine draws the same customers. The key is in a
canonical form that is coarser than `KeyIndex`: keys that match in a join have one hash, in whichever table they are.
"""

import pyarrow as pa
import pyarrow.compute as pc

from ..sql.dialects import Dialect, get_dialect
from ..sql.expressions import LINE_BREAK, build_case, build_in_test
from ..sql.functions import get_functions
from ..tables.formulas.primitives import convert_case
from ..tables.snapshot import HASH_COLUMN, TableOrigin

# Each row with one of these keys is a customer of its own, as in `encode_customers`.
_PLACEHOLDER_KEYS = (
    *("", "-", "?", "-1", *("9" * length for length in range(5, 12))),
    *("unknown", "none", "null", "na", "n/a", "missing", "guest", "anonymous", "无", "未知", "不详", "匿名"),
)
_HEX_TO_INTEGER = frozendict(
    duckdb="CAST('0x' || {} AS BIGINT)",
    sqlite="PARSE_HEX({})",  # `SQLiteConnection` defines it, and MD5
    postgres="CAST(CAST('x' || {} AS BIT(52)) AS BIGINT)",
    mysql="CAST(CONV({}, 16, 10) AS SIGNED)",
    spark="CAST(CONV({}, 16, 10) AS BIGINT)",
)
_DIGEST_COLUMN = "ponkan_digest_"
_PADDING = " \t\r\n\u00a0\u3000\u200b\ufeff'=\""  # whitespace, and the marks of text in a spreadsheet
_KEY_AFFIXES = f"^[{_PADDING}0]+|[.]0+[{_PADDING}]*$|[{_PADDING}]+$"
_INTEGER_TYPES = ("integer", "int", "bigint")


def _build_hash(dialect: Dialect, seed: int, *texts: str) -> str:
    text = get_functions(dialect).concat_texts(f"'{seed:d}:'", *texts)
    return _HEX_TO_INTEGER[dialect.name].format(f"SUBSTR(MD5({text}), 1, 13)")


def _build_text(dialect: Dialect, name: str) -> str:
    return f"COALESCE({get_functions(dialect).to_text(f't.{dialect.quote_identifier(name)}')}, '')"


def canonicalize_keys(texts: pa.Array) -> pa.Array:
    """Return what `build_canonical_key` gives for `texts`."""
    return pc.ascii_lower(pc.replace_substring_regex(texts, _KEY_AFFIXES, ""))


def build_key_text(dialect: Dialect, key: str) -> str:
    """Return the column `key` of the table `t` as text, without padding, leading zeros, or decimals that are 0."""
    text, functions = _build_text(dialect, key), get_functions(dialect)
    if dialect.name == "sqlite":
        text = functions.trim_characters(text, _PADDING)
        whole = f"RTRIM({text}, '0')"
        has_decimals = f"{text} LIKE '%0' AND {whole} LIKE '%.'"
        text = f"CASE WHEN {has_decimals} THEN SUBSTR({whole}, 1, LENGTH({whole}) - 1) ELSE {text} END"
        return f"LTRIM({text}, {dialect.quote_string(f'{_PADDING}0')})"

    def strip_affixes(value: str) -> str:
        flags = ", 'g'" if dialect.name in ("duckdb", "postgres") else ""
        return f"REGEXP_REPLACE({value}, {dialect.quote_string(_KEY_AFFIXES)}, ''{flags})"

    if dialect.name in ("postgres", "mysql"):
        return strip_affixes(text)
    # The planner folds a test of the type. Spark writes a double of 8 digits with an exponent.
    column_type = f"LOWER(TYPEOF(t.{dialect.quote_identifier(key)}))"
    decimal = f"COALESCE({functions.to_text(f'TRY_CAST({text} AS DECIMAL(38, 1))')}, '')"
    branches = [
        (build_in_test(column_type, list(map(dialect.quote_string, _INTEGER_TYPES))), f"LTRIM({text}, '0')"),
        (f"{column_type} = 'double' AND {text} LIKE '%E%'", strip_affixes(decimal)),
    ]
    if dialect.name == "spark":
        branches[0] = branches[0][0], f"TRIM(LEADING '0' FROM {text})"
    return " ".join(build_case(branches, strip_affixes(text)).split(LINE_BREAK))


def build_canonical_key(dialect: Dialect, key: str) -> str:
    """Return `build_key_text` with its ASCII letters in lower case."""
    return convert_case(dialect, build_key_text(dialect, key), to_upper=False)


def build_key_hash(dialect: Dialect, seed: int, key: str) -> str:
    """Return the hash of the column `key` of the table `t`."""
    return _build_hash(dialect, seed, f"LOWER({build_key_text(dialect, key)})")


def build_blank_key_test(dialect: Dialect, key: str) -> str:
    """Return the condition that the column `key` of the table `t` names no customer."""
    return build_in_test(f"LOWER({build_key_text(dialect, key)})", list(map(dialect.quote_string, _PLACEHOLDER_KEYS)))


def build_has_id_test(dialect: Dialect, key: str) -> str:
    """Return the negation of `build_blank_key_test`, but true for 0 and 99999, which sequential IDs include."""
    placeholders = [dialect.quote_string(text) for text in _PLACEHOLDER_KEYS if not text.isdigit()]
    is_named = build_in_test(f"LOWER({build_key_text(dialect, key)})", placeholders, is_negated=True)
    return f"({is_named} OR {_build_text(dialect, key)} LIKE '0%')"


def _select_hashed_rows(origin: TableOrigin, dialect: Dialect, condition: str) -> str:
    """Hash all of a row's values. Equal rows are numbered, or they would be sampled all or none."""
    functions = get_functions(dialect)
    texts = [part for name in origin.columns for part in (_build_text(dialect, name), "'|'")]
    digests = [f"MD5({functions.concat_texts(*texts[start : start + 100])})" for start in range(0, len(texts), 100)]
    rows = (
        f"SELECT t.*, {functions.concat_texts(*digests)} AS {_DIGEST_COLUMN} FROM {dialect.quote_table(origin.table)} t"
    )
    number = functions.to_text(f"ROW_NUMBER() OVER (PARTITION BY {_DIGEST_COLUMN} ORDER BY {_DIGEST_COLUMN})")
    columns = ", ".join(f"t.{dialect.quote_identifier(name)}" for name in origin.columns)
    row_hash = _build_hash(dialect, origin.seed, _DIGEST_COLUMN, number)
    return f"SELECT {columns}, {row_hash} AS {HASH_COLUMN} FROM ({rows}{condition}) t"


def select_with_hash(origin: TableOrigin) -> str:
    """Return a SELECT of every row of the table of `origin`, with its columns and `HASH_COLUMN`."""
    dialect = get_dialect(origin.dialect)
    if origin.key is None:
        return _select_hashed_rows(origin, dialect, "")
    columns = ", ".join(f"t.{dialect.quote_identifier(name)}" for name in origin.columns)
    key_hash = build_key_hash(dialect, origin.seed, origin.key)
    select = f"SELECT {columns}, {key_hash} AS {HASH_COLUMN} FROM {dialect.quote_table(origin.table)} t"
    if not origin.has_blank_keys:
        return select
    is_blank = build_blank_key_test(dialect, origin.key)
    return f"{select} WHERE NOT ({is_blank}) UNION ALL {_select_hashed_rows(origin, dialect, f' WHERE {is_blank}')}"


def select_sampled_rows(origin: TableOrigin) -> str:
    """Return a SELECT of the rows whose hash is below the limit of `origin`; of every row if it is no sample."""
    if not origin.is_sample:
        return f"SELECT * FROM {get_dialect(origin.dialect).quote_table(origin.table)}"
    return f"SELECT * FROM ({select_with_hash(origin)}) s WHERE {HASH_COLUMN} < {origin.hash_limit}"
