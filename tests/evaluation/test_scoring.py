import csv
import datetime
import decimal
import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook
from sklearn.metrics import mean_absolute_error, r2_score

from analytics import DataError, scoring
from analytics.evaluation import score_tallies
from analytics.evaluation.drift import compute_psi
from analytics.evaluation.rule_evidence import Mark
from analytics.report.sections import score
from analytics.scoring import score_file
from analytics.tables.readers.batches import Batch
from analytics.tables.settings import FieldChange, Preparation
from analytics.tables.writers import table_files
from analytics.tables.writers.csv_file import to_csv_bytes

SPECIAL_TEXTS = ["=1+2", "+cmd", "-2+3", "@SUM(A1)", '客户, "甲"', "<b>"]


@pytest.fixture
def score_frame(tmp_path):
    def score_frame(model, frame, out="out.csv"):
        frame.to_csv(tmp_path / "new.csv", index=False)
        return score_file(model, tmp_path / "new.csv", tmp_path / out)

    return score_frame


@pytest.fixture
def small_batches(monkeypatch):
    read_batches = scoring.read_batches

    def read_small_batches(*arguments):
        for rows, inputs, columns in read_batches(*arguments):
            for start in range(0, len(rows), 700):
                yield Batch(rows[start : start + 700], inputs[start : start + 700], columns)

    monkeypatch.setattr(scoring, "read_batches", read_small_batches)


def read_output(path):
    if path.suffix == ".xlsx":
        header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
        return pd.DataFrame(rows, columns=header).replace("", None)
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype={"id": str, "zip": str})


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.XLSX"])
@pytest.mark.usefixtures("small_batches")
def test_rows_keep_their_order_and_ids(credit, score_frame, tmp_path, out):
    rows = credit.prepared.frame.sample(2000, random_state=0).reset_index(drop=True)
    new_rows = rows[rows.columns[::-1]].assign(id=[str(9 * 10**18 + row) for row in rows.index], zip="007")
    summary, expected = score_frame(credit.model, new_rows, out), credit.model.score(rows)
    result = read_output((tmp_path / out).rename(tmp_path / out.lower()))
    assert list(result.columns) == [*new_rows.columns, "prediction", "confidence", "rule", "probability"]
    assert result["id"].tolist() == new_rows["id"].tolist() and set(result["zip"]) == {"007"}
    assert result["Amount"].tolist() == new_rows["Amount"].tolist()
    assert result["prediction"].tolist() == expected["prediction"].tolist()
    assert result["confidence"].to_numpy() == pytest.approx(expected["confidence"].to_numpy())
    assert result["rule"].astype("Float64").equals(expected["rule"].astype("Float64"))
    assert summary.predicted == expected["prediction"].value_counts().to_dict()
    assert summary.correct == (expected["prediction"].astype(str) == rows["Status"].astype(str)).sum()


def test_csv_escapes_formulas_but_not_numbers():
    frame = pd.DataFrame(
        {"=name": pd.Categorical(SPECIAL_TEXTS), "text": ["-5", "+1.5e3", "-", " =x", None, "-1,5%"], "n": -1e12}
    )
    data = to_csv_bytes(frame)
    header, *rows = csv.reader(io.StringIO(data.decode("utf-8-sig")))
    names, texts, numbers = zip(*rows, strict=True)
    assert data.startswith(b"\xef\xbb\xbf") and header[0] == "'=name"
    assert list(names) == [f"'{text}" for text in SPECIAL_TEXTS[:4]] + SPECIAL_TEXTS[4:]
    assert texts == ("-5", "+1.5e3", "-", "' =x", "", "-1,5%") and set(numbers) == {"-1000000000000"}


def test_a_workbook_holds_formulas_as_text(credit, score_frame, tmp_path):
    score_frame(
        credit.model, credit.prepared.frame.head(6).assign(remark=SPECIAL_TEXTS, count=range(-3, 3)), "out.xlsx"
    )
    result = read_output(tmp_path / "out.xlsx")
    assert result["remark"].tolist() == SPECIAL_TEXTS and result["count"].tolist() == list(range(-3, 3))


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.xlsx"])
def test_typed_columns_pass_through(classroom, tmp_path, out):
    extras = {
        "big": [2**62 + 1, None],
        "day": [datetime.date(2024, 1, 31), None],
        "flag": [True, None],
        "price": [decimal.Decimal("1.50"), None],
        "nothing": [None, None],
        "tags": [["a"], None],
    }
    table = pa.Table.from_pandas(classroom.prepared.frame.head(2), preserve_index=False)
    for name, values in extras.items():
        table = table.append_column(name, pa.array(values))
    pq.write_table(table, tmp_path / "new.parquet")
    score_file(classroom.model, tmp_path / "new.parquet", tmp_path / out)
    if out.endswith("parquet"):
        assert pq.read_table(tmp_path / out, columns=list(extras)).to_pydict() == extras | {"nothing": [None, None]}
    else:
        result = pd.read_csv(tmp_path / out, dtype=str) if out.endswith("csv") else read_output(tmp_path / out)
        assert (result["big"][0], str(result["day"][0]), float(result["price"][0])) == (
            str(2**62 + 1),
            "2024-01-31",
            1.5,
        )
        assert result[list(extras)].iloc[1].isna().all()


def test_type_conversion_keeps_dates_and_missing_codes(make_study, score_frame, tmp_path):
    days = pd.date_range("2024-01-01", periods=100).as_unit("us")
    frame = pd.DataFrame({"day": days.repeat(2), "x": [999, 1, 2, 3] * 50, "y": ["a"] * 100 + ["b"] * 100})
    study = make_study(frame, preparation=Preparation(changes=(FieldChange(name="x", missing_codes=("999",)),)))
    assert len(study.fields) == 2
    score_frame(study.model, frame, "out.parquet")
    result = read_output(tmp_path / "out.parquet")
    assert result["day"].tolist() == frame["day"].tolist() and result["x"].tolist() == frame["x"].tolist()


def test_columns_of_the_same_name_are_kept(credit, score_frame, tmp_path):
    summary = score_frame(credit.model, credit.prepared.frame.head(5).assign(Rule="mine", prediction_2="old"))
    assert summary.columns == ("prediction_3", "confidence_3", "rule_3", "probability_3")
    assert set(read_output(tmp_path / "out.csv")["Rule"]) == {"mine"}
    assert "prediction_3" in score.build_notes(summary)[0].text


@pytest.mark.usefixtures("small_batches")
def test_unseen_categories_are_counted_and_empty_cells_are_not(credit, score_frame):
    new_rows = credit.prepared.frame.drop(columns="Status").astype({"Home": object})
    new_rows.loc[::100, "Home"] = "boat"
    new_rows.loc[1, "Home"] = None
    summary = score_frame(credit.model, new_rows)
    assert {name: (unseen.rows, unseen.examples) for name, unseen in summary.unseen.items()} == {
        "Home": (45, {"boat": 45})
    }
    assert summary.rows == len(new_rows) and summary.outcome_rows == 0
    assert "decayed" not in score.build_conclusion(summary).text


def test_a_failure_keeps_the_old_output_and_no_temporary_file(credit, score_frame, tmp_path, small_batches):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(DataError, match="Seniority"):
        score_frame(credit.model, credit.prepared.frame.drop(columns="Seniority"))
    spoiled = credit.prepared.frame.astype({"Seniority": object})
    spoiled.loc[4000, "Seniority"] = "ten"
    with pytest.raises(DataError, match="ten, first in data row 4,001"):
        score_frame(credit.model, spoiled)
    assert (tmp_path / "out.csv").read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("new.csv", "would replace"),
        ("out.doc", "must end in"),
        ("out.xlsx", "at most 9 rows"),
        ("no/out.csv", "cannot be written"),
    ],
)
def test_invalid_outputs_are_rejected(classroom, score_frame, monkeypatch, out, message):
    monkeypatch.setattr(table_files, "MAX_EXCEL_ROWS", 9)
    with pytest.raises(DataError, match=message):
        score_frame(classroom.model, classroom.prepared.frame, out)


def test_psi_formula():
    assert compute_psi(np.array([50, 50]), np.array([140, 60])) == pytest.approx(
        0.2 * np.log(0.7 / 0.5) - 0.2 * np.log(0.3 / 0.5)
    )
    assert np.isfinite(compute_psi(np.array([50, 50]), np.array([100, 0])))


@pytest.mark.parametrize("model", [{}, {"rules": True}, {"trials": 3}, {"method": "chaid"}], ids=str)
def test_the_training_rows_show_no_drift(credit, score_frame, model):
    study = credit.under(credit.analysis.but(model=credit.analysis.model.but(**model)))
    summary = score_frame(study.model, study.prepared.frame.take(study.split.train))
    table = summary.drift.table
    assert summary.drift.psi < 1e-4
    assert table["share"].to_numpy() == pytest.approx(table["training_share"].to_numpy(), abs=1e-3)
    assert len(score.build_rule_blocks(summary, study.model, study.wording)[0].rows) == min(len(table), score.MAX_RULES)


def test_drift_is_distinguished_from_sampling_noise(churn, score_frame):
    rows = churn.prepared.frame.take(churn.split.holdout)
    assert "much as in training" in score.build_conclusion(score_frame(churn.model, rows)).text
    assert "too few rows to tell whether" in score.build_conclusion(score_frame(churn.model, rows.head(12))).text
    assert "a lot" in score.build_conclusion(score_frame(churn.model, rows[rows["international_plan"] == "yes"])).text


def test_the_rule_that_decayed_is_found(make_study, score_frame):
    random = np.random.default_rng(0)
    plan = random.choice(["a", "b", "c"], 3000)

    def create_table(**rates):
        return pd.DataFrame({"plan": plan, "y": np.where(random.random(3000) < [rates[p] for p in plan], "yes", "no")})

    study = make_study(create_table(a=0.9, b=0.7, c=0.1), model={"method": "chaid"})
    summary = score_frame(study.model, create_table(a=0.9, b=0.3, c=0.1))
    marks = {
        study.wording.format_conditions(study.model.rule(number).conditions): mark
        for number, mark in summary.drift.table["mark"].items()
    }
    assert marks == {"plan is a": Mark.HOLDS, "plan is b": Mark.FAILS, "plan is c": Mark.HOLDS}
    assert "2 holding, 1 decayed" in score.build_conclusion(summary).text


def test_a_small_rule_has_not_decayed_within_its_training_error(make_study, score_frame):
    def create_table(hit_count, row_count):
        outcomes = ["yes"] * hit_count + ["no"] * (row_count - hit_count) + ["yes", "no", "no"] * 200
        return pd.DataFrame({"plan": ["a"] * row_count + ["b"] * 600, "y": outcomes})

    # 11 of 14 against 60% of 5,000: Fisher's exact test gives p = 0.18.
    study = make_study(
        create_table(11, 14),
        model={"method": "chaid", "min_cases": 5},
        partition={"scheme": "folds"},
        presets=False,
        screening={"overrules": [("plan", True)]},
    )
    table = score_frame(study.model, create_table(3_000, 5_000)).drift.table.sort_values("training_share")
    assert table["mark"].tolist() == [Mark.UNCONFIRMED, Mark.HOLDS]


@pytest.mark.parametrize("rules", [False, True])
def test_a_model_without_any_split(make_study, score_frame, rules):
    frame = pd.DataFrame({"x": np.arange(200) % 2, "y": ["a", "a", "a", "a", "b", "b"] * 33 + ["a", "a"]})
    study = make_study(frame, model={"rules": rules}, presets=False)
    summary = score_frame(study.model, frame)
    assert study.model.size <= 1 and summary.predicted == {"a": 200, "b": 0} and summary.drift.psi == 0
    assert score.build_rule_blocks(summary, study.model, study.wording) and score.build_shift_chart(
        summary, study.model
    )


def test_a_totals_row_is_left_out_with_a_note(classroom, tmp_path):
    (tmp_path / "new.csv").write_text(classroom.table.frame.to_csv(index=False) + "合计,,,,14\n", "utf-8")
    summary = score_file(classroom.model, tmp_path / "new.csv", tmp_path / "out.csv")
    assert summary.rows == 14
    assert any("totals" in block.text for block in score.build_notes(summary))


@pytest.mark.parametrize(("rate", "expected"), [(0.03, Mark.HOLDS), (0.28, Mark.HOLDS), (0.7, Mark.FAILS)])
def test_only_a_rule_that_got_worse_has_decayed(make_study, score_frame, rate, expected):
    def create_table(rate):
        rows = np.arange(4000)
        is_churned = rows // 2 % 100 < np.where(rows % 2, 100 * rate, 5)
        return pd.DataFrame({"plan": np.where(rows % 2, "a", "b"), "y": np.where(is_churned, "yes", "no")})

    # The rule for plan a predicts "no" at 72%, which is below the overall rate of "no".
    study = make_study(create_table(0.28), model={"method": "chaid"}, presets=False)
    table = score_frame(study.model, create_table(rate)).drift.table.sort_values("training_confidence")
    assert table["training_confidence"].iloc[0] == pytest.approx(0.72, abs=0.03)
    assert table["confidence"].iloc[0] == pytest.approx(1 - rate, abs=0.011)
    assert table["mark"].tolist() == [expected, Mark.HOLDS]


def test_probability_is_of_the_class_of_interest(credit, score_frame, tmp_path):
    score_frame(credit.model, credit.prepared.frame)
    result = read_output(tmp_path / "out.csv")
    expected = result["confidence"].where(result["prediction"] == "bad", 1 - result["confidence"])
    assert result["probability"].to_numpy() == pytest.approx(expected.to_numpy())
    assert result["probability"].mean() == pytest.approx((result["Status"] == "bad").mean(), abs=0.02)


@pytest.mark.usefixtures("small_batches")
def test_a_workbook_keeps_distinct_numerals_distinct(credit, score_frame, tmp_path):
    columns = {
        "clause": ["1.1"] * 700 + ["1.10"] * 100,
        "version": ["1", "1.0"] * 400,
        "price": ["12.50", "3.00"] * 400,
        "rate": ["12.0", "0.25"] * 400,
        "charge": ["20", " "] * 400,
    }
    score_frame(credit.model, credit.prepared.frame.head(800).assign(**columns), "out.xlsx")
    result = read_output(tmp_path / "out.xlsx")
    assert [result[name].tolist() for name in ("clause", "version")] == [columns["clause"], columns["version"]]
    assert result[["price", "rate", "charge"]].iloc[0].tolist() == [12.5, 12, 20]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets[0]
    assert sheet.cell(2, list(result).index("price") + 1).number_format == "0.00"


def test_a_workbook_keeps_dates_before_1900(classroom, tmp_path):
    days = [datetime.date(1899, 12, 31), datetime.date(1900, 1, 1), datetime.date(1900, 3, 1), None]
    table = pa.Table.from_pandas(classroom.prepared.frame.head(4), preserve_index=False)
    table = table.append_column("day", pa.array(days))
    table = table.append_column("time", pa.array([datetime.datetime(1850, 6, 1, 12, 30)] * 4))
    pq.write_table(table, tmp_path / "new.parquet")
    score_file(classroom.model, tmp_path / "new.parquet", tmp_path / "out.xlsx")
    result = read_output(tmp_path / "out.xlsx")
    assert result["day"].tolist() == ["1899-12-31", "1900-01-01", *days[2:]]
    assert set(result["time"]) == {"1850-06-01 12:30:00"}


def test_an_oversized_excel_cell_error_names_its_row(classroom, score_frame):
    with pytest.raises(DataError, match="note is longer than Excel allows in data row 2"):
        score_frame(classroom.model, classroom.prepared.frame.head(2).assign(note=["a", "b" * 40_000]), "out.xlsx")


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.xlsx"])
def test_the_header_and_untested_cells_stay_as_written(make_study, score_frame, tmp_path, out):
    calls = np.arange(200) % 10
    frame = pd.DataFrame({"calls": calls, "fee": np.arange(200) // 10 % 7, "y": np.where(calls > 4, "yes", "no")})
    study = make_study(frame)
    assert [field.name for field in study.fields] == ["calls", "fee"]
    summary = score_frame(study.model, pd.DataFrame({"CALLS": [1, 8], "fee": ["waived", "1.10"]}), out)
    result = read_output(tmp_path / out)
    assert result.iloc[:, :3].to_dict("list") == {
        "CALLS": [1, 8],
        "fee": ["waived", "1.10"],
        "prediction": ["no", "yes"],
    }
    assert list(summary.fields) == ["calls"]


@pytest.fixture
def spend_study(make_study):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"plan": generator.choice(["a", "b", "c"], 3000)})
    frame["y"] = 1e9 + frame["plan"].map({"a": 10, "b": 50, "c": 120}) + generator.normal(0, 8, 3000)
    return make_study(frame)


def test_a_numeric_target_is_measured_and_a_moved_mean_decays(spend_study, score_frame):
    model, frame = spend_study.model, spend_study.table.frame.copy()
    frame.loc[frame["plan"] == "c", "y"] -= 40
    summary = score_frame(model, frame.assign(y=frame["y"].astype(str).mask(frame.index < 5, "pending")))
    scores, known = model.score(frame), frame[5:]
    assert summary.columns == ("prediction", "rule") and (summary.rows, summary.outcome_rows) == (3000, 2995)
    assert summary.metrics.mae.value == pytest.approx(mean_absolute_error(known["y"], scores["prediction"][5:]))
    assert summary.metrics.r2.value == pytest.approx(r2_score(known["y"], scores["prediction"][5:]))
    means = known["y"].groupby(scores["rule"]).mean()
    np.testing.assert_allclose(summary.drift.table["mean"], means, rtol=1e-13)
    assert set(summary.drift.decayed.index) == set(scores["rule"][frame["plan"] == "c"])
    assert "2 holding, 1 decayed" in score.build_conclusion(summary).text
    assert len(score.build_rule_blocks(summary, model, spend_study.wording)[0].rows) == 3
    assert [figure.label for figure in score.build_figures(summary).items][2:5] == ["MAE", "RMSE", "R²"]


def test_a_numeric_target_needs_no_outcomes_and_many_are_sampled(spend_study, score_frame, monkeypatch):
    model, frame = spend_study.model, spend_study.table.frame
    summary = score_frame(model, frame.assign(id=frame.index).drop(columns="y"))
    assert summary.metrics is None and summary.drift.psi < 0.01
    assert summary.mean_prediction == pytest.approx(model.score(frame)["prediction"].mean(), abs=1e-4)
    monkeypatch.setattr(score_tallies, "MAX_METRIC_ROWS", 1000)
    summary = score_frame(model, frame)
    assert summary.outcome_rows == 3000 and 500 < summary.metrics.rows <= 1000
    assert summary.metrics.rmse.low < 8 < summary.metrics.rmse.high
