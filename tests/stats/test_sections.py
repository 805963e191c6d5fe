import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure
from scipy import stats

from analytics import Analysis, Study
from analytics.messages import speaking
from analytics.models.naming import EventName, FieldLabel, Naming
from analytics.report.blocks import Chart, Figures, Grid, Text
from analytics.report.sections import importance, quality, tests
from analytics.stats.settings import PairTestSettings
from analytics.tables.settings import Preparation
from dashboard.views.panels.screening_blocks import build_exception_blocks


@pytest.fixture
def create_study(tmp_path):
    def create_study(frame, **settings):
        frame.to_parquet(tmp_path / "table.parquet")
        return Study(tmp_path / "table.parquet", Analysis(**{"target": "left"} | settings))

    return create_study


def build_all_blocks(study):
    return [block for section in (quality, importance, tests) for block in section.build_blocks(study)]


def serialize_blocks(blocks):
    return "\n".join(block.model_dump_json() for block in blocks)


@pytest.mark.parametrize("language", ["en", "zh_CN"])
def test_each_section_starts_with_its_conclusion_and_has_valid_charts(create_study, churn, language):
    study = create_study(
        churn, target="churn", test=PairTestSettings(first="total_day_minutes", second="total_eve_calls")
    )
    with speaking(language):
        for section in (quality, importance, tests):
            first, *others = section.build_blocks(study)
            assert first.style == "lead"
            assert bool(re.search("[一-鿿]", first.text)) == (language == "zh_CN")
            assert all(Figure(block.figure).data for block in others if isinstance(block, Chart))


def test_default_pair_has_the_most_important_field_and_the_test_matches_the_types(create_study, customers):
    study = create_study(customers.assign(gone=customers["left"]))
    assert tests.get_selected_pair(study) == ("spend", "left")
    for pair, name in {("plan", "region"): "chi-square", ("plan", "age"): "ANOVA", ("age", "spend"): "r = "}.items():
        assert name in tests.build_pair_rows(study, *pair)[0][0].text
    leads = [block.text for block in tests.build_blocks(study) if isinstance(block, Text) and block.style == "lead"]
    assert len(leads) == tests.MAX_REPORTED_FIELDS
    assert "where plan is basic" in leads[1]


def list_pair_blocks(study, first, second):
    return [block for block_row in tests.build_pair_rows(study, first, second) for block in block_row]


def get_figures(blocks):
    return {item.label: item.value for block in blocks if isinstance(block, Figures) for item in block.items}


def test_rates_come_before_the_classroom_tables(create_study, churn):
    blocks = list_pair_blocks(create_study(churn, target="churn"), "international_plan", "churn")
    assert blocks[0].text == (
        "Churn rate is 42.1% where international_plan is yes, and 11.2% where it is no, against 14.1% overall."
    )
    assert isinstance(blocks[1], Chart)
    rates, observed, expected = (block for block in blocks if isinstance(block, Grid))
    counts = pd.crosstab(churn["international_plan"], churn["churn"])
    assert rates.rows[0][:3] == ["yes", counts.loc["yes"].sum(), counts.loc["yes", "yes"]]
    assert [row[1:3] for row in observed.rows[:2]] == counts.to_numpy().tolist()
    assert np.allclose([row[1:3] for row in expected.rows[:2]], stats.contingency.expected_freq(counts))


def test_a_flag_gets_chi_square(create_study, customers):
    frame = customers.assign(senior=(customers["age"] > 65).astype(int))
    study = create_study(frame)
    expected = stats.chi2_contingency(pd.crosstab(frame["senior"], frame["left"]), correction=False)
    figures = get_figures(list_pair_blocks(study, "senior", "left"))
    assert (figures["Chi-square χ²"], figures["p"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert study.screening.fields.loc["senior", "test"] == "chi-square"


def test_a_field_with_one_value_and_blanks_gets_its_rates(create_study, customers):
    study = create_study(customers.assign(offer=customers["plan"].where(customers["plan"] == "basic")))
    blocks = list_pair_blocks(study, "offer", "left")
    assert " is missing, " in blocks[0].text
    assert blocks[-1].text.startswith("Not testable")


@pytest.mark.parametrize("language", ["en", "zh_CN"])
@pytest.mark.parametrize("target", ["churn", "total_day_minutes"])
def test_no_sentence_has_an_exponent_and_no_lead_has_a_p_value(create_study, churn, target, language):
    with speaking(language):
        blocks = build_all_blocks(create_study(churn, target=target))
    texts = [block for block in blocks if isinstance(block, Text)]
    assert not [block for block in texts if re.search(r"\de-\d", block.text)]
    assert not [block for block in texts if block.style == "lead" and re.search(r"\bp [=<]", block.text)]
    assert all(Figure(block.figure).data for block in blocks if isinstance(block, Chart))


def test_a_numeric_target_opens_with_means_and_a_curve_is_reported(create_study, customers, rng):
    age = np.tile(np.arange(20, 70), 40)
    frame = customers.assign(age=age, fee=100 + (age - 44.5) ** 2 / 10 + rng.normal(0, 10, 2000))
    study = create_study(frame, target="fee")
    assert tests.get_selected_pair(study) == ("age", "fee")
    blocks = list_pair_blocks(study, "age", "fee")
    assert blocks[0].text.startswith("Mean fee is 1")
    assert "other conclusion" in blocks[3].text
    assert get_figures(blocks)["Pearson's r"] == pytest.approx(stats.pearsonr(age, frame["fee"]).statistic)
    assert "does not clearly differ by region" in list_pair_blocks(study, "fee", "region")[0].text


def test_drivers_are_the_important_fields_on_the_training_rows(create_study, customers):
    study = create_study(customers.assign(gone=customers["left"]), positive="yes")
    study = study.under(study.analysis.with_setting("screening.overrules", (("gone", True),)))
    assert [driver.field for driver in study.drivers] == ["spend", "plan"]
    training_rows = customers.iloc[study.split.train]
    rates = (training_rows["left"] == "yes").groupby(training_rows["plan"]).mean()
    profile = study.drivers[1].profile
    assert (profile.highest.label, profile.highest.value) == (rates.idxmax(), pytest.approx(rates.max()))
    assert (profile.lowest.label, profile.lowest.value) == (rates.idxmin(), pytest.approx(rates.min()))


def test_labels_and_the_event_name_replace_column_names(create_study, churn):
    labels = [FieldLabel(field=name, label=name.upper().replace("_", " ")) for name in churn]
    naming = Naming(labels=labels, events=[EventName(target="churn", value="yes", name="attrition")])
    study = create_study(churn, target="churn", naming=naming)
    text = serialize_blocks(build_all_blocks(study))
    assert not [name for name in churn if re.search(rf"\b{name}\b", text)]
    assert "The attrition rate is" in text
    naming = Naming(labels=[FieldLabel(field=name, label="same") for name in churn])
    assert "same, same, same" in serialize_blocks(build_all_blocks(create_study(churn, target="churn", naming=naming)))


def test_no_id_value_reaches_any_block(create_study, customers, rng):
    frame = customers.assign(
        customer_id=[f"SECRET{row}" for row in range(2000)],
        phone=13_977_700_000 + rng.permutation(9000)[:2000],
        household=[f"SECRET{row // 3}" for row in range(2000)],
    )
    preparation = Preparation().changing("phone", role="input")
    for name in ("customer_id", "phone", "household"):
        study = create_study(frame, preparation=preparation, test=PairTestSettings(first=name, second="age"))
        assert not re.search(r"SECRET|13,?977,?7", serialize_blocks(build_all_blocks(study)))


def test_fields_that_never_reach_screening_are_listed_with_a_reason(create_study, customers):
    frame = customers.assign(customer_id=range(2000))
    study = create_study(frame, preparation=Preparation().changing("age", role="ignored"))
    reasons = {row[0]: row[-1] for row in build_exception_blocks(study)[0].rows}
    assert reasons["customer_id"].startswith("An ID")
    assert reasons["age"].startswith("Ignored")
    assert importance.build_conclusion(study).text.startswith("3 of 5 fields")


def test_screening_is_independent_of_holdout_rows(create_study, customers, rng):
    before = create_study(customers)
    table, holdout_rows = before.screening.table, before.split.holdout
    customers.loc[holdout_rows, "spend"] = rng.random(len(holdout_rows))
    pd.testing.assert_frame_equal(create_study(customers).screening.table, table)


def test_large_tables_are_summarised(create_study, rng):
    columns = {"shop": rng.integers(0, 1500, 30_000).astype(str), "item": rng.integers(0, 900, 30_000).astype(str)}
    frame = pd.DataFrame(columns).radd("x").assign(a=rng.random(30_000), b=rng.random(30_000))
    study = create_study(frame.assign(left=rng.choice(["y", "n"], 30_000)))
    for pair in [("shop", "item"), ("shop", "left"), ("a", "shop"), ("a", "b")]:
        blocks = [block for line in tests.build_pair_rows(study, *pair) for block in line]
        assert any(isinstance(block, Chart) for block in blocks)
        assert all(len(block.rows) <= 21 for block in blocks if isinstance(block, Grid))
        assert len(serialize_blocks(blocks)) < 40_000


@pytest.mark.filterwarnings("error")
def test_every_pair_of_edge_case_fields_gets_a_report(create_study):
    frame = pd.DataFrame(
        {
            "<b>day</b>": pd.to_datetime(["2024-03-01", "2024-05-09", None, "2025-01-01"] * 3),
            "same": 1.5,
            "empty": np.nan,
            "ratio": [np.inf, 0.1, 0.2, 0.2, 5, 7] * 2,
            "plan": ["<i>a</i>"] * 6 + ["$b$"] * 5 + ["%{x}"],
            "left": ["y", "n", "n"] * 4,
        }
    )
    study = create_study(frame)
    charts = [block for block in build_all_blocks(study) if isinstance(block, Chart)]
    for pair in permutations(frame, 2):
        lines = tests.build_pair_rows(study, *pair)
        assert lines[0][0].text.startswith("Not testable") == bool({"same", "empty"} & set(pair))
        charts += [block for line in lines for block in line if isinstance(block, Chart)]
    assert not re.search(r"<[bi]>|\$b\$|%\{x\}", str([chart.figure for chart in charts]))
