"""Keys, relations, appending and the counts that are reported."""

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.tables.duckdb_connection import connect_duckdb
from analytics.tables.related.edits import add_table
from analytics.tables.related.keys import KeyIndex
from analytics.tables.related.settings import Recipe
from analytics.tables.settings import ReadOptions

IDS = np.arange(1, 101)
MAIN = pd.DataFrame({"customer_id": IDS, "age": IDS % 37 + 20, "plan": np.array(["a", "b", "c"])[IDS % 3]})
LABELLED = MAIN.assign(churn=np.where(IDS % 4, "no", "yes"))
LONG = "62220212345678901"


@pytest.mark.parametrize(
    ("main", "related", "expected"),
    [
        (
            [7, 0, 12],
            ["007", "7.0", " 12\u3000", "000", "", None, "0x7", "7.5", '="7"'],
            [0, 0, 2, 1, -1, -1, -1, -1, 0],
        ),
        (["007", "A1", None], [7.0, np.nan, 1.0], [0, -1, -1]),
        (["007", "7", "008"], ["7", "007 ", "07", "8", None], [1, 0, -1, 2, -1]),
        ([f"{LONG}0", f"{LONG}1"], [f"{LONG}1", f"0{LONG}0", f"{LONG}2"], [1, 0, -1]),
        ([f"{LONG}000", f"{LONG}001"], [f"{LONG}001.0", f"{LONG}002"], [1, -1]),
        ([f"{LONG}0", f"{LONG}1"], [int(f"{LONG}1")], [1]),
        (["", "A", "?"], ["", "a", "A ", "?"], [-1, -1, 0, -1]),
        ([None, None], ["1", ""], [-1, -1]),
    ],
)
def test_keys_match_by_their_normal_form(main, related, expected):
    assert KeyIndex(pd.Series(main)).find_codes(pd.Series(related)).tolist() == expected


@pytest.mark.parametrize("key", ["customer_id", "CUST_NO", "客户编号", "owner"])
def test_key_is_proposed_over_row_numbers_and_quantities(key, create_study):
    rows = np.arange(300)
    calls = {"id": rows + 1, "items": rows % 9 + 1, key: [f"{number:05}" for number in rows % 90 + 1], "fee": rows / 8}
    main = LABELLED if key != "CUST_NO" else LABELLED.rename(columns={"customer_id": "id"})
    (report,) = (study := create_study(main, {"calls": calls})).join_reports
    assert (report.key, report.main_key, report.relation) == (key, main.columns[0], "summary")
    assert {field.summary.column for field in study.recipe_plan.tables[0].fields} == {None, "items", "fee"}


@pytest.mark.parametrize(
    ("main_keys", "keys"),
    [(["0007", "7", "8"], ["0007", "8.0"]), ([f"{LONG}{end}" for end in "123"], [f"{LONG}1.0", f"{LONG}3.0"])],
)
def test_keys_that_are_read_as_numbers_keep_their_spelling(main_keys, keys, create_study):
    choices = {"fees": {"key": "customer_id", "main_key": "customer_id"}}
    study = create_study({"customer_id": main_keys}, {"fees": {"customer_id": keys, "fee": [1, 2]}}, choices)
    np.testing.assert_array_equal(study.table.frame["fee"], [1, np.nan, 2])


def test_lookup_by_a_code_keeps_every_row_and_renames_a_taken_column(create_study):
    study = create_study(LABELLED, {"plans": {"plan": ["a", "b", "z"], "price": [5, 9, 1], "Age": [1, 2, 3]}})
    frame, (report,) = study.table.frame, study.join_reports
    assert list(frame.columns) == [*LABELLED.columns, "price", "plans: Age"]
    np.testing.assert_array_equal(frame["price"], LABELLED["plan"].map({"a": 5, "b": 9}))
    assert (report.relation, report.unmatched_examples, report.unmatched_main_examples) == ("lookup", ("z",), ("c",))
    assert (report.match_rate, report.coverage) == (pytest.approx(2 / 3), 0.67)


def test_duplicate_keys_of_a_lookup_are_reported_and_multiply_nothing(create_study):
    study = create_study(LABELLED, {"bureau": {"customer_id": [*IDS, 1, 2], "score": [*IDS * 3, 3, 99]}})
    (report,) = study.join_reports
    assert (report.relation, report.duplicate_key_count, report.duplicate_examples) == ("lookup", 2, ("1", "2"))
    np.testing.assert_array_equal(study.table.frame["score"], [3, np.nan, *IDS[2:] * 3])


def test_list_of_who_left_is_the_target_and_its_columns_stay_out(create_study):
    left = {"customer_id": IDS[:70], "date": ["2024-05-20"] * 2 + ["2024-07-09"] * 68, "refund": IDS[:70] * 1.5}
    study = create_study(MAIN, {"vip": {"customer_id": IDS[::10]}, "left": left}, as_of="2024-06-30")
    assert (study.target, study.prepared.target.categories[study.positive]) == ("left", "1")
    assert study.prepared.inputs == ("age", "plan", "vip")
    np.testing.assert_array_equal(study.table.frame["left"], [np.nan] * 2 + [1] * 68 + [0] * 30)
    assert "no target: 2." in str(study.join_reports[1].notes[-1])

    as_input = study.under(study.analysis.but(target="plan"))
    assert as_input.table.frame["left"].tolist() == [1, 1] + [0] * 98
    with pytest.raises(DataError, match="no outcome to predict"):
        _ = study.under(study.analysis.with_setting("recipe.as_of", "2024-08-01")).table


def test_list_is_an_input_where_the_main_table_has_the_target(create_study):
    study = create_study(LABELLED, {"vip": {"customer_id": IDS[::10]}})
    assert (study.target, study.table.frame["vip"].sum()) == ("churn", 10)


def test_target_is_looked_up_whatever_its_date(create_study):
    labels = LABELLED[["customer_id", "churn"]].assign(date="2024-09-29", reason=np.where(IDS % 4, "", "price"))
    study = create_study(MAIN, {"labels": labels}, as_of="2024-06-30")
    assert study.table.frame[study.target].tolist() == LABELLED["churn"].tolist()
    assert "reason" not in study.table.frame


def test_same_columns_are_appended_by_name(create_study):
    more = LABELLED[60:].assign(plan="d").iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    study = create_study(LABELLED[:62], {"south": more, "vip": {"customer_id": [1, 100]}})
    frame, report = study.table.frame, study.join_reports[0]
    assert (report.relation, report.row_count, report.duplicate_key_count) == ("append", 40, 2)
    assert "extra" in str(report.notes[-1]) and list(frame.columns) == [*LABELLED.columns, "vip"]
    assert frame["age"].tolist() == [*LABELLED["age"][:62], *LABELLED["age"][60:]]
    assert frame["plan"].tolist() == [*LABELLED["plan"][:62], *"d" * 40]
    assert frame["vip"].to_numpy().nonzero()[0].tolist() == [0, 101]


def test_monthly_files_are_appended_to_each_other_but_other_tables_are_not(create_study):
    may, june = ({"customer_id": IDS, "month": month, "minutes": IDS * month % 50} for month in (202405, 202406))
    study = create_study(LABELLED, {"usage_may": may, "usage_june": june, "roaming": june}, as_of="2024-06-30")
    assert [(report.relation, report.append_to) for report in study.join_reports] == [
        ("summary", None),
        ("append", "usage_may"),
        ("lookup", None),
    ]
    np.testing.assert_array_equal(study.table.frame["usage_may: mean minutes"], (may["minutes"] + june["minutes"]) / 2)


def test_sheets_of_the_main_file_are_joined(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        LABELLED.to_excel(book, sheet_name="customers", index=False)
        pd.DataFrame({"customer_id": [1, 1, 2, 2], "fee": [1, 2, 3, 4]}).to_excel(book, sheet_name="fees", index=False)
    recipe = add_table(Recipe(), path.name, None, ReadOptions(sheet="fees"))
    study = Study(path, Analysis(reading={"sheet": "customers"}, recipe=recipe))
    assert study.table.frame["fees: total fee"][:3].tolist() == [3, 7, 0]


def test_text_beyond_the_sample_counts_as_missing_with_a_note(create_study, small_batches):
    study = create_study(LABELLED, {"fees": {"customer_id": np.tile(IDS, 50), "fee": ["2.5"] * 4_999 + ["waived"]}})
    assert study.table.frame["fees: total fee"].tolist() == [125] * 99 + [122.5]
    assert "row 5,000" in str(study.join_reports[0].notes[-1])


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "No column has values in common"),
        ({"key": "code", "main_key": "customer_id"}, "No value of code"),
        ({"key": "absent"}, "lacks these columns: absent"),
        ({"main_key": "absent"}, "no column absent"),
        ({"file": "/etc/passwd"}, "not attached"),
        ({"relation": "append"}, "cannot be appended"),
    ],
)
def test_error_is_reported_and_raised_with_the_table(choices, message, create_study):
    study = create_study(LABELLED, {"other": {"code": ["x1", "x2"]}, "vip": {"customer_id": [1]}}, {"other": choices})
    assert message in str(study.join_reports[0].error) and study.join_reports[1].relation == "flag"
    with pytest.raises(DataError, match=f"In the table other: .*{message}"):
        _ = study.table


def test_connection_reads_no_file(write_table):
    with connect_duckdb(threads=1) as connection, pytest.raises(Exception, match="disabled"):
        connection.read_csv(write_table("customers", MAIN))
