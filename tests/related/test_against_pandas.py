"""Joins and summaries of random tables equal a naive version, in training and on new files."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics.tables.related.application import apply_recipe_plan
from analytics.tables.related.settings import Summary
from analytics.tables.related.sources import RelatedFile
from analytics.tables.settings import ReadOptions

SPELLINGS = ("{}", "{:05}", "{}.0", " {} ")
ADDED = [
    *(Summary(statistic=name, column="amount", window=2) for name in ("min", "max", "count", "latest", "trend")),
    Summary(statistic="distinct", column="channel", window=40),
    Summary(statistic="mean", column="amount", window=4),
    Summary(statistic="days_since_first"),
    Summary(statistic="change", window=2),
]


def generate_tables(generator, is_monthly, prefix):
    def spell_keys(numbers):
        spellings = [prefix + "{}", prefix + "{} "] if prefix else SPELLINGS
        return ["" if number < 0 else generator.choice(spellings).format(number) for number in numbers]

    def blank_some(values):
        return pd.Series(values).mask(generator.random(len(values)) < 0.1)

    numbers = np.append(generator.permutation(40), [3, 3, -1])  # a repeated key and a blank one
    main = pd.DataFrame({"number": numbers, "customer_id": spell_keys(numbers) if prefix else numbers})
    main.loc[main["number"] < 0, "customer_id"] = None
    main["observed"] = pd.Timestamp("2024-08-20") + pd.to_timedelta(generator.integers(0, 45, len(main)), "D")
    main["churn"] = generator.choice(["yes", "no"], len(main))
    numbers = np.floor(generator.random(2_500) ** 4 * 45).astype(int)
    numbers = np.where(numbers % 11 == 5, -1, numbers)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(generator.integers(0, 330 * 3, len(numbers)) * 8, "h")
    events = pd.DataFrame({"number": numbers, "customer_id": spell_keys(numbers), "date": times})
    events["date"] = (times.to_period("M").to_timestamp() if is_monthly else times).where(
        np.arange(len(times)) % 50 > 0
    )
    events["amount"] = blank_some(generator.integers(-500, 5_000, len(events)) / 100)
    events["channel"] = blank_some(generator.choice(["shop", "web", "app", "none"], len(events)))
    numbers = generator.integers(0, 45, 45)
    profiles = pd.DataFrame({"number": numbers, "customer_id": spell_keys(numbers)})
    profiles["score"] = blank_some(generator.integers(1, 4, len(numbers)) + 0.5)
    numbers = generator.integers(-1, 45, 15)
    members = pd.DataFrame({"number": numbers, "customer_id": spell_keys(numbers)})
    return main, {"events": events, "profiles": profiles, "members": members}


def compute_ages(dates, as_of, is_monthly):
    if not is_monthly:
        return (as_of - dates.dt.normalize()).dt.days
    last_month = as_of.year * 12 + as_of.month - (not as_of.is_month_end)
    return last_month - (dates.dt.year * 12 + dates.dt.month)


def summarise_naively(rows, summary, is_monthly):
    window = summary.window or np.inf
    all_values = rows[summary.column] if summary.column else pd.Series(1, rows.index)
    values = all_values[rows["age"] < window].dropna()
    ages = rows["age"][values.index]
    match summary.statistic:
        case "distinct":
            return values.nunique()
        case "latest":
            return max(values[rows["date"][values.index] == rows["date"].max()], default=np.nan)
        case "days_since_latest":
            return ages.min()
        case "days_since_first":
            return ages.max()
        case "trend":
            return np.polyfit(-ages / (1 if is_monthly else 30), values, 1)[0] if ages.nunique() > 1 else np.nan
        case "change":
            earlier = all_values[rows["age"].between(window, 2 * window - 1)].sum()
            return values.sum() / earlier if earlier > 0 else np.nan
    return values.agg(summary.statistic)


def join_naively(main, tables, summaries, as_of, is_monthly):
    records = []
    for customer in main.itertuples():
        events, profiles, members = (
            table[(table["number"] == customer.number) & (customer.number >= 0)] for table in tables.values()
        )
        events = events.assign(age=compute_ages(events["date"], pd.Timestamp(as_of or customer.observed), is_monthly))
        events, scores = events[events["age"] >= 0], profiles["score"].dropna().unique()
        record = {field.name: summarise_naively(events, field.summary, is_monthly) for field in summaries}
        records.append(record | {"score": scores[0] if len(scores) == 1 else np.nan, "members": int(len(members) > 0)})
    return pd.DataFrame(records)


def assert_same_values(actual, expected):
    for name, column in expected.items():
        if pd.api.types.is_numeric_dtype(column):
            np.testing.assert_allclose(actual[name], column, rtol=0, atol=1e-6, err_msg=name)
        else:
            assert actual[name].astype(object).fillna("").tolist() == column.fillna("").tolist(), name


@pytest.mark.parametrize("seed", range(6))
def test_fields_equal_a_naive_version(seed, create_study, write_table, request):
    generator, is_monthly, prefix = np.random.default_rng(seed), seed % 2 == 1, "C" * (seed % 3 == 2)
    as_of = [date(2024, 9, 30), date(2024, 9, 15), None, None, date(2024, 10, 2), date(2024, 9, 30)][seed]
    if seed >= 3:
        request.getfixturevalue("small_batches")
    main, tables = generate_tables(generator, is_monthly, prefix)
    study = create_study(
        main.drop(columns="number"),
        {name: table.drop(columns="number") for name, table in tables.items()},
        {"events": {"added": ADDED}, "profiles": {"relation": "lookup"}, "members": {"relation": "flag"}},
        as_of=as_of,
        as_of_column=None if as_of else "observed",
    )
    summaries, report = study.recipe_plan.tables[0].fields, study.join_reports[0]
    assert {*ADDED} < {field.summary for field in summaries}
    assert (report.time_unit == "month", report.sample.is_truncated) == (is_monthly, seed >= 3)
    assert report.unmatched_row_count == (~tables["events"]["number"].between(0, 39)).sum()
    assert len(study.table.frame) == len(main)
    assert_same_values(study.table.frame, join_naively(main, tables, summaries, as_of, is_monthly))

    main, tables = generate_tables(generator, is_monthly, prefix)
    files = {
        name: [RelatedFile(write_table(f"new_{name}", table.drop(columns="number").rename(columns=str.upper)))]
        for name, table in tables.items()
    }
    as_of = as_of and date(2024, 10, 31)
    applied = apply_recipe_plan(study.recipe_plan, write_table("new", main), ReadOptions(), files, as_of)
    assert_same_values(applied.frame, join_naively(main, tables, summaries, as_of, is_monthly))
