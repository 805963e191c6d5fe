"""The as-of date, the default summaries, the targets from later rows, and next month's files."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics import DataError
from analytics.messages import speaking
from analytics.tables.related import edits
from analytics.tables.related.application import apply_recipe_plan
from analytics.tables.related.reports import AsOfRequiredError
from analytics.tables.related.settings import Recipe, Summary
from analytics.tables.related.sources import RelatedFile
from analytics.tables.related.summaries import MAX_DEFAULT_SUMMARIES, propose_summaries
from analytics.tables.settings import ReadOptions

IDS = np.arange(1, 41)
MAIN = pd.DataFrame({"customer_id": IDS, "age": IDS % 7 + 20, "churn": np.where(IDS % 4, "no", "yes")})
USAGE = pd.DataFrame(
    [(number, 202400 + month, number + 10 * month) for month in range(1, 10) for number in IDS],
    columns=["customer_id", "month", "minutes"],
)
AS_OF = date(2024, 6, 30)


def test_planted_downward_trend_is_found_on_defaults(create_study):
    generator, count = np.random.default_rng(0), 1_500
    is_falling = generator.random(count) < 0.2
    is_churned = generator.random(count) < np.where(is_falling, 0.7, 0.05)
    shape = np.where(is_falling[:, None], np.linspace(1.3, 0.7, 12), 1)  # the mean is the same in both groups
    minutes = generator.lognormal(5, 0.6, (count, 1)) * shape * generator.normal(1, 0.08, (count, 12))
    usage = {
        "customer_id": np.arange(count).repeat(12),
        "month": np.tile(np.arange(202401, 202413), count),
        "minutes": minutes.ravel().round(),
        "texts": generator.poisson(20, count * 12),
    }
    main = {"customer_id": range(count), "age": generator.integers(18, 80, count), "churn": is_churned * 1}
    study = create_study(main, {"usage": usage}, as_of="2024-12-31")
    summaries = {field.name: field.summary for field in study.recipe_plan.tables[0].fields}
    strongest = summaries[study.drivers[0].field]
    assert (strongest.column, strongest.statistic in ("trend", "change")) == ("minutes", True)
    is_flagged = study.model.score(study.prepared.frame)["probability"] > 0.4
    assert (is_flagged == is_falling).mean() > 0.95


@pytest.mark.parametrize("notation", ["%Y%m", "%Y-%m", "%Y-%m-01", "%Y%m01", "%Y年%m月", "%Y-%m-15"])
def test_unfinished_month_is_left_out(notation, create_study):
    usage = USAGE.assign(month=pd.to_datetime(USAGE["month"].astype(str), format="%Y%m").dt.strftime(notation))
    study = create_study(MAIN, {"usage": usage}, as_of="2024-07-30")
    (report,), first = study.join_reports, study.table.frame.iloc[0]
    assert (report.time_unit, report.windows, report.later_row_count) == ("month", (1, 3), 120)
    assert (first["usage: latest minutes"], first["usage: total minutes (last 3 months)"]) == (61, 153)
    assert (first["usage: minutes trend per month"], first["usage: months since latest"]) == (10, 0)


def test_as_of_date_is_required_and_the_report_helps_to_choose_it(create_study):
    study = create_study(MAIN, {"usage": USAGE})
    (report,) = study.join_reports
    assert (report.first_date, report.last_date, report.match_rate) == (date(2024, 1, 1), date(2024, 9, 30), 1)
    with pytest.raises(AsOfRequiredError, match="usage has dates in month"):
        _ = study.table
    with pytest.raises(DataError, match="No row is on or before"):
        _ = study.under(study.analysis.with_setting("recipe.as_of", "2024-01-30")).table


def test_later_rows_change_neither_a_value_nor_a_default(create_study):
    earlier = create_study(MAIN, {"usage": USAGE[USAGE["month"] <= 202406]}, as_of=AS_OF)
    frame, plan = earlier.table.frame, earlier.recipe_plan
    later = pd.concat([USAGE, USAGE[USAGE["month"] == 202409][::4].assign(month=202612)])
    study = create_study(MAIN, {"usage": later}, as_of=AS_OF)
    assert study.recipe_plan == plan
    pd.testing.assert_frame_equal(study.table.frame, frame)


def test_ids_and_the_target_are_not_summarised(create_study):
    usage = USAGE.assign(Churn=USAGE["customer_id"] % 2, bill_no=range(len(USAGE)), store_id=USAGE["minutes"] % 5)
    fields = create_study(MAIN, {"usage": usage}, as_of=AS_OF).recipe_plan.tables[0].fields
    assert {field.summary.column for field in fields} == {None, "minutes"}


def test_default_summaries_are_bounded_and_cover_every_column():
    names = [f"x{number}" for number in range(50)]
    summaries = propose_summaries(names, [], (30, 90), "day")
    assert len(summaries) == MAX_DEFAULT_SUMMARIES and {summary.column for summary in summaries} == {None, *names}


@pytest.mark.parametrize("blank", [None, "9999-12-31"])
def test_later_lookup_rows_and_later_dates_are_hidden(blank, create_study):
    accounts = pd.DataFrame({"customer_id": IDS, "opened": "2020-03-05", "limit": IDS * 10, "expires": "2030-01-09"})
    accounts = accounts.assign(
        closed=["2024-06-30", "2024-07-01", *[blank] * 38], closing_reason=["a", "b"] + [""] * 38
    )
    accounts.loc[2, "opened"] = "2024-07-01"
    frame = create_study(MAIN, {"accounts": accounts}, as_of=AS_OF).table.frame
    np.testing.assert_array_equal(frame["limit"][:4], [10, 20, np.nan, 40])
    assert (frame["closed"].count(), frame["expires"].count(), "closing_reason" in frame) == (1, 39, False)
    study = create_study(MAIN, {"accounts": accounts.drop(columns="opened")})
    with pytest.raises(AsOfRequiredError):
        _ = study.table
    assert study.under(study.analysis.with_setting("recipe.as_of", AS_OF)).table.frame["limit"].count() == 40


def test_blank_per_customer_date_needs_a_fixed_one_and_the_column_is_no_input(create_study):
    main = MAIN.assign(observed=np.where(IDS % 4, "", "2024-03-31"))
    study = create_study(main, {"usage": USAGE}, as_of_column="observed")
    with pytest.raises(DataError, match="blank in 30 rows"):
        _ = study.table
    study = study.under(study.analysis.with_setting("recipe.as_of", AS_OF))
    assert study.table.frame["usage: latest minutes"][2:4].tolist() == [63, 34]
    assert "observed" not in study.prepared.inputs


def test_activity_target_covers_exactly_its_period(create_study):
    dates = ["2024-06-30", "2024-07-01 00:00", "2024-07-30 23:59", "2024-07-31"]
    orders = {"customer_id": [*IDS, *IDS, 1, 2, 3, 4], "date": ["2024-01-05"] * 40 + ["2024-02-07"] * 40 + dates}
    study = create_study(MAIN, {"orders": orders}, as_of=AS_OF, activity_target={"table": "orders", "days": 30})
    assert (study.target, study.prepared.target.categories[study.positive]) == ("no orders in next 30 days", "1")
    assert study.table.frame[study.target].tolist() == [1, 0, 0] + [1] * 37
    formulas = [{"name": "copy", "expression": '"no orders in next 30 days" + 1'}]
    other = study.under(study.analysis.but(target="churn", preparation={"formulas": formulas}))
    assert not {study.target, "copy"} & {*other.prepared.inputs}
    with pytest.raises(DataError, match="end on 2024-07-31, before the 32 days"):
        _ = study.under(study.analysis.with_setting("recipe.activity_target.days", 32)).table


def test_monthly_activity_starts_with_the_next_whole_month(create_study):
    usage = USAGE[USAGE["month"] <= 202405 + USAGE["customer_id"]]
    activity = {"table": "usage", "days": 60, "is_inactivity": False}
    study = create_study(MAIN, {"usage": usage}, as_of="2024-07-10", activity_target=activity)
    assert study.table.frame[study.target].tolist() == [0, 0] + [1] * 38


def build_panel():
    """Customers 1 to 9 leave in the month of their number, and customer 40 joins in August."""
    panel = USAGE.assign(month_number=USAGE["month"] % 100, age=USAGE["customer_id"] + 20)
    panel["plan"] = np.where(panel["month_number"] > 6, "later", "basic")
    panel["churn"] = np.where(panel["month_number"] == panel["customer_id"], "yes", "no")
    is_present = (panel["month_number"] <= panel["customer_id"]) & ((panel["age"] < 60) | (panel["month_number"] > 7))
    return panel[is_present].drop(columns="month_number")


def test_collapsed_table_takes_its_target_from_later_rows(create_study, write_table):
    plans = {"plan": ["basic", "later"], "price": [5, 9]}
    study = create_study(build_panel(), {"plans": plans}, as_of=AS_OF, collapse={"name": "history"})
    frame = study.table.frame
    assert (study.suggested_collapse_key, study.target) == ("customer_id", "churn")
    assert frame["customer_id"].tolist() == list(range(1, 40))
    assert "as-of date: 1." in str(study.join_reports[0].notes[-1])
    assert frame["churn"].astype(object).fillna("").tolist() == [""] * 6 + ["yes"] * 3 + ["no"] * 30
    assert (set(frame["plan"]), set(frame["price"]), frame["age"][0]) == ({"basic"}, {5}, 21)
    assert [name for name in frame if "churn" in name or "age" in name] == ["age", "churn"]

    files = {"plans": [RelatedFile(write_table("plans", plans))]}
    applied = apply_recipe_plan(study.recipe_plan, study.source, ReadOptions(), files, AS_OF).frame
    pd.testing.assert_frame_equal(applied.iloc[:, 1:], frame.drop(columns="churn").iloc[:, 1:])
    with pytest.raises(DataError, match="changes over time"):
        _ = study.under(study.analysis.with_setting("recipe.as_of", "2024-09-30")).table


def test_collapsed_table_keeps_a_constant_target_and_takes_the_next_value_of_a_number(create_study):
    study = create_study(USAGE.merge(MAIN), as_of=AS_OF, collapse={"name": "history"})
    assert study.table.frame["churn"].tolist() == MAIN["churn"].tolist()
    frame = study.under(study.analysis.but(target="minutes")).table.frame
    assert frame["minutes"].tolist() == (IDS + 70).tolist()
    assert [name for name in frame if "minutes" in name] == ["minutes"]


def test_names_follow_the_language_of_the_recipe(create_study):
    with speaking("zh_CN"):
        assert edits.add_table(Recipe(), "导出/用量.csv.gz", "key").language == "zh_CN"
    study = create_study(MAIN, {"用量": USAGE.rename(columns={"minutes": "时长"})}, as_of=AS_OF, language="zh_CN")
    assert {"用量_近3个月时长合计", "用量_时长月度趋势"} < {*study.table.frame.columns}


def test_edits_change_the_fields_without_reading_the_file_again(create_study):
    study = create_study(MAIN, {"usage": USAGE}, as_of=AS_OF)
    before, (report,) = {*study.table.frame.columns}, study.join_reports
    study.attachments["usage"].unlink()
    recipe = edits.add_summary(study.analysis.recipe, "usage", Summary(statistic="max", column="minutes", window=2))
    recipe = edits.remove_summary(recipe, "usage", Summary(statistic="mean", column="minutes"))
    after = {*study.under(study.analysis.but(recipe=edits.remove_window(recipe, report, 1))).table.frame.columns}
    assert after - before == {"usage: highest minutes (last 2 months)"}
    assert before - after == {"usage: mean minutes", *(name for name in before if "last 1 month" in name)}
    widened = study.under(study.analysis.but(recipe=edits.add_window(recipe, report, 4)))
    assert widened.table.frame["usage: total minutes (last 4 months)"][0] == 184


def test_table_is_renamed_and_removed_with_what_refers_to_it():
    recipe = edits.add_table(edits.add_table(Recipe(), "usage.csv", "a"), "Usage.xlsx", "b")
    recipe = edits.change_table(recipe, "Usage_2", relation="append", append_to="usage")
    recipe = edits.change_table(recipe.but(activity_target={"table": "usage", "days": 30}), "usage", name="calls")
    assert (recipe.activity_target.table, recipe.tables[1].append_to) == ("calls", "calls")
    recipe = edits.remove_table(recipe, "calls")
    assert (recipe.activity_target, [table.relation for table in recipe.tables]) == (None, [None])


def test_new_files_are_read_by_the_training_conventions_and_checked(create_study, write_table):
    payments = {"customer_id": [1, 1, 2, 2], "date": ["25/01/2024", "13/06/2024"] * 2, "amount": ["1,50", "2,25"] * 2}
    study = create_study(MAIN, {"payments": payments}, {"payments": {"reading": {"decimal": ","}}}, as_of=AS_OF)
    plan = study.recipe_plan.restrict(["payments: total amount"])

    def apply_plan(table, as_of=date(2024, 7, 31)):
        files = {"payments": [RelatedFile(write_table("new", table))]} if table else {}
        return apply_recipe_plan(plan, study.source, ReadOptions(), files, as_of)

    new = {"customer_id": ["01", "01", "99"], "date": ["08/07/2024", "07/08/2024", "01/07/2024"], "amount": "1,500"}
    applied = apply_plan(new)
    assert applied.frame.to_dict("list") == {"payments: total amount": [1.5] + [0] * 39}
    notes = " ".join(map(str, applied.reports[0].notes))
    assert "1 of 3" in notes and "cover 24 days" in notes
    for table, as_of, message in [
        (new, None, "Set the as-of date"),
        (None, AS_OF, "needs the related table payments"),
        (new | {"amount": "many"}, AS_OF, "should hold numbers"),
        ({"customer_id": [1], "date": "08/07/2024"}, AS_OF, "lacks these columns: amount"),
    ]:
        with pytest.raises(DataError, match=message):
            apply_plan(table, as_of)


@pytest.mark.parametrize(
    "periods",
    [
        {"month": [6, 7] * 3},
        {"年": [2024] * 6, "月": [6, 7] * 3},
        {"bill_month": [6, 7] * 3},
        {"quarter": ["Q2", "Q3"] * 3},
    ],
)
@pytest.mark.parametrize("as_of", [None, "2024-06-30"])
def test_periods_that_are_no_dates_cannot_bypass_the_as_of_date(create_study, periods, as_of):
    main = {"customer_id": ["a", "b", "c"], "churn": ["yes", "no", "no"]}
    tables = {"usage": {"customer_id": [*"aabbcc"], **periods, "minutes": [10, 0, 20, 25, 30, 35]}}
    with pytest.raises(DataError, match=f"{list(periods)[-1]} holds periods that are no dates"):
        create_study(main, tables, as_of=as_of).table  # noqa: B018
    undated = create_study(main, tables, {"usage": {"date_column": ""}}, as_of=as_of)
    assert undated.table.frame["usage: total minutes"].tolist() == [10, 45, 65]


def test_a_quantity_per_month_is_no_period(create_study):
    main = {"customer_id": ["a", "b", "c"], "churn": ["yes", "no", "no"]}
    tables = {"lines": {"customer_id": [*"aabbcc"], "calls_per_month": [1, 2, 3, 4, 5, 7]}}
    frame = create_study(main, tables, as_of="2024-06-30").table.frame
    assert frame["lines: total calls_per_month"].tolist() == [3, 7, 12]
