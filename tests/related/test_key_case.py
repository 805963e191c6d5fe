"""Keys that differ in letter case match as the same keys in one case do, unless they are different customers' IDs."""

from itertools import product

import pandas as pd
import pytest

from analytics import DataError
from analytics.tables.inference.customers import encode_customers
from analytics.tables.related.application import apply_recipe_plan
from analytics.tables.related.sources import RelatedFile
from analytics.tables.settings import ReadOptions
from tests.support.cased_keys import (
    CASES,
    CODES,
    SALESFORCE_IDS,
    TOTAL,
    convert_rows,
    create_history,
    create_main,
    create_usage,
    sum_minutes,
)

CUSTOM_CODES = [f"CustID{number}" for number in range(60)]
SHORT_IDS = [f"{letter}{number}" for number, letter in product(range(30), "aA")]
AMBIGUOUS_CASES = {
    "converted IDs": (SALESFORCE_IDS[::23], [key.lower() for key in SALESFORCE_IDS[::23]]),
    "one pattern": (CUSTOM_CODES, [*CUSTOM_CODES[:30], *(key.replace("ID", "Id") for key in CUSTOM_CODES[30:])]),
    "mixed variants": ([f"Ab{number}" for number in range(60)], [f"aB{number}" for number in range(60)]),
    "one of each pair": ([SHORT_IDS[2 * number + number % 2] for number in range(30)], SHORT_IDS),
    "colliding keys": (SHORT_IDS[:31], SHORT_IDS[1::2]),
    "colliding keys of one pattern": ([*CUSTOM_CODES, "CustId7"], CUSTOM_CODES),
    "colliding converted IDs": ([*SALESFORCE_IDS[::23], SALESFORCE_IDS[0].lower()], SALESFORCE_IDS[::23]),
}


def apply_plan(study, write_table, main, usage):
    files = {"usage": [RelatedFile(write_table("new_usage", usage), ReadOptions())]}
    return apply_recipe_plan(study.recipe_plan, write_table("new", main), ReadOptions(), files, None).frame


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("is_streamed", [False, True])
def test_study_and_new_files_equal_pandas(name, is_streamed, create_study, write_table, request):
    if is_streamed:
        request.getfixturevalue("small_batches")
    main, usage, expected = CASES[name]
    study = create_study(main, {"usage": usage})
    assert study.table.frame[TOTAL].tolist() == expected
    assert apply_plan(study, write_table, main, usage)[TOTAL].tolist() == expected


@pytest.mark.parametrize("name", ["codes", "case-sensitive IDs"])
def test_one_new_customer_is_matched_as_in_training(name, create_study, write_table):
    main, usage, expected = CASES[name]
    study = create_study(main, {"usage": usage})
    assert apply_plan(study, write_table, main[:1], usage)[TOTAL].tolist() == expected[:1]


@pytest.mark.parametrize("name", AMBIGUOUS_CASES)
def test_ambiguous_keys_are_an_error_that_the_setting_resolves(name, create_study):
    main_keys, keys = AMBIGUOUS_CASES[name]
    main, usage = create_main(main_keys), create_usage([*keys, main_keys[0]])
    cause = "has values that differ" if name.startswith("colliding") else "differs from a key of the main table"
    with pytest.raises(DataError, match=f"customer_id {cause} only in letter case"):
        create_study(main, {"usage": usage}).table  # noqa: B018
    for key_case in ("ignored", "exact"):
        study = create_study(main, {"usage": usage}, {"usage": {"key_case": key_case}})
        assert study.table.frame[TOTAL].tolist() == sum_minutes(main, usage, ignores_case=key_case == "ignored")


def test_new_files_in_another_case(create_study, write_table):
    main, usage = create_main(CODES), create_usage(CODES)
    lowercase = usage.assign(customer_id=usage["customer_id"].str.lower())
    actual = apply_plan(create_study(main, {"usage": usage}), write_table, main, lowercase)
    assert actual[TOTAL].tolist() == sum_minutes(main, usage, ignores_case=False)

    main, usage, _ = CASES["case-sensitive IDs"]
    lowercase = usage.assign(customer_id=usage["customer_id"].str.lower())
    with pytest.raises(DataError, match="only in letter case"):
        apply_plan(create_study(main, {"usage": usage}), write_table, main, lowercase)


@pytest.mark.parametrize("step", [1, 7])
def test_case_sensitive_keys_converted_in_a_new_main_table_are_an_error(step, create_study, write_table):
    main, usage = create_main(CUSTOM_CODES), create_usage(CUSTOM_CODES)
    with pytest.raises(DataError, match="differs from a key of the main table only in letter case"):
        apply_plan(create_study(main, {"usage": usage}), write_table, convert_rows(main, step), usage)


def test_case_sensitive_keys_converted_in_a_new_history_are_an_error(create_study, write_table):
    history = create_history(CUSTOM_CODES)
    study = create_study(history, collapse={"name": "history"}, as_of="2024-06-30")
    path = write_table("new", convert_rows(history, 13))
    with pytest.raises(DataError, match="has values that differ only in letter case"):
        apply_recipe_plan(study.recipe_plan, path, ReadOptions(), {}, study.analysis.recipe.as_of)


def collapse_history(create_study, history, **choices):
    return create_study(
        history, {"usage": create_usage(CODES)}, collapse={"name": "history", **choices}, as_of="2024-06-30"
    )


def test_a_customer_in_two_cases_is_collapsed_to_one_row(create_study, write_table):
    history = create_history(CODES)
    clean = collapse_history(create_study, history)
    expected = clean.table.frame
    assert len(expected) == len(CODES)
    pd.testing.assert_frame_equal(
        collapse_history(create_study, convert_rows(history, 13)).table.frame, expected, check_categorical=False
    )

    files = {"usage": [RelatedFile(write_table("new_usage", create_usage(CODES)), ReadOptions())]}
    path = write_table("new", convert_rows(history, 2))
    actual = apply_recipe_plan(clean.recipe_plan, path, ReadOptions(), files, clean.analysis.recipe.as_of).frame
    pd.testing.assert_frame_equal(actual, expected[actual.columns], check_dtype=False, check_categorical=False)


def test_many_rows_in_another_case_are_collapsed_as_the_setting_says(create_study):
    history = convert_rows(create_history(CODES), 3)
    with pytest.raises(DataError, match="only in letter case, such as c000, C000"):
        collapse_history(create_study, history).table  # noqa: B018
    study = create_study(history, collapse={"name": "history", "key_case": "ignored"}, as_of="2024-06-30")
    assert study.table.frame["customer_id"].tolist() == CODES
    study = create_study(history, collapse={"name": "history", "key_case": "exact"}, as_of="2024-06-30")
    assert len(study.table.frame) == 2 * len(CODES)


def test_case_sensitive_ids_are_collapsed_apart(create_study):
    study = create_study(create_history(SALESFORCE_IDS[:400]), collapse={"name": "history"}, as_of="2024-06-30")
    assert study.table.frame["customer_id"].tolist() == SALESFORCE_IDS[:400]


@pytest.mark.parametrize(("keys", "customer_count"), [([*CODES, "c007"], 300), (SALESFORCE_IDS, len(SALESFORCE_IDS))])
def test_the_partition_counts_a_customer_in_two_cases_once(keys, customer_count):
    assert encode_customers(pd.Series(keys)).max() + 1 == customer_count
