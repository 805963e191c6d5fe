"""The check in SQL, as in `key_case.py`, that case-sensitive keys were not converted to one letter case."""

from collections.abc import Callable

from ...messages import _
from ...sql.dialects import Dialect
from ...sql.expressions import build_case
from ...sql.functions import get_functions
from ...sql.query import DOUBLE, build_select_list
from ...tables.formulas.primitives import cast_to_double, convert_case
from ...tables.inference.letter_case import MAX_EXCEPTION_SHARE


def define_conversion_check(
    define_table: Callable[..., str], dialect: Dialect, key: str, rows: str, customers: str
) -> str:
    """Define a table of one row, whose column `error_` is NULL or stops the query, and return its name.

    Args:
        define_table: Adds a common table expression from a name hint and lines, and returns its name.
        dialect: The dialect of the query.
        key: The name of the related table's key, for the message.
        rows: The related table, with the column `key_`.
        customers: The main table's keys, in the column `customer_key_`.
    """
    functions = get_functions(dialect)

    lower, upper = (functions.to_join_key(convert_case(dialect, "spelling_", to_upper)) for to_upper in (False, True))
    is_single_case = build_case([(f"spelling_ = {lower} OR spelling_ = {upper}", "1")], "0")

    def define_spellings(table: str, column: str) -> str:
        # The groups come first: in a merged query, MariaDB finds any computed key equal to its own REPLACE.
        groups = f"SELECT {column} AS spelling_, COUNT(*) AS count_ FROM {table} GROUP BY {column}"
        select = build_select_list("spelling_, count_", [("lower_", lower), ("is_single_", is_single_case)])
        return define_table("spellings", select, f"FROM ({groups}) g", f"WHERE {lower} <> {upper}")

    related, main = define_spellings(rows, "key_"), define_spellings(customers, "customer_key_")
    is_single = cast_to_double(dialect, "is_single_")
    columns = [("count_", "COUNT(*)"), ("singles_", f"SUM({is_single})"), ("example_", "MAX(spelling_)")]
    forms = define_table("forms", build_select_list("lower_", columns), f"FROM {main}", "GROUP BY lower_")
    variants = (
        f"FROM {related} r JOIN {forms} f ON f.lower_ = r.lower_",
        f"LEFT JOIN {main} m ON m.spelling_ = r.spelling_ WHERE m.spelling_ IS NULL",
    )
    variant_share = f"SUM(r.count_ * {cast_to_double(dialect, 'r.is_single_')}) / SUM(r.count_)"
    shares = [("variant_", variant_share), ("varied_", "AVG(f.singles_ / f.count_)"), ("example_", "MAX(r.spelling_)")]
    variant_shares = define_table("variants", build_select_list("", shares), *variants)
    main_share = f"SELECT AVG({is_single}) AS main_ FROM {main}"
    collisions = f"SELECT AVG(singles_) AS singles_, MAX(example_) AS example_ FROM {forms} WHERE count_ > 1"
    is_converted = (
        f"2 * v.variant_ >= 1 + s.main_ OR 2 * v.varied_ >= 1 + v.variant_ OR c.singles_ >= {1 - MAX_EXCEPTION_SHARE}"
    )
    message = _("{key} differs from a key of the main table only in letter case, such as", key=key)
    error = functions.build_error(f"Ponkan: {message}: ", "COALESCE(v.example_, c.example_)", DOUBLE)
    return define_table(
        "key check",
        build_select_list("", [("error_", build_case([(is_converted, error)]))]),
        f"FROM {variant_shares} v CROSS JOIN ({main_share}) s CROSS JOIN ({collisions}) c",
    )
