import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from analytics import C50Classifier, DataError, Study, load_model
from analytics.evaluation.field_checks import FieldMonitor, FieldStatus, _compute_p_value
from analytics.export.model_file import parse_model, serialize_model
from analytics.messages import speaking
from analytics.models.distribution import measure_distributions
from analytics.models.encoding import encode_inputs
from analytics.report.sections import score
from analytics.scoring import score_file
from analytics.tables.schema import Field

NUMBER = Field(name="x", kind="number")
FLAG = Field(name="x", kind="category", categories=("是",))
GENERATORS = {
    "uniform": lambda random, count: random.uniform(1000, 9000, count),
    "fraction": lambda random, count: random.random(count),
    "count": lambda random, count: random.poisson(3, count).astype(float),
    "centered": lambda random, count: random.normal(0, 1, count),
    "skewed": lambda random, count: random.lognormal(8, 2, count),
    "mostly zero": lambda random, count: random.lognormal(8, 1, count) * (random.random(count) < 0.1),
    "mostly blank": lambda random, count: np.where(random.random(count) < 0.8, np.nan, random.normal(35, 8, count)),
}


def generate_customers(row_count, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.uniform(1000, 9000, row_count).round(2),
            "plan": random.choice(["basic", "gold", "family"], row_count),
            "branch": "main",
        }
    )
    return frame.assign(y=np.where((frame["income"] > 5000) & (frame["plan"] != "gold"), "yes", "no"))


@pytest.fixture(scope="module")
def model():
    frame = generate_customers(1000, 0)
    return parse_model(serialize_model(C50Classifier().fit(frame.drop(columns="y"), frame["y"]).model_))


@pytest.fixture
def score_frame(tmp_path):
    def score_frame(model, frame, output_name="out.csv", **options):
        frame.to_csv(tmp_path / "new.csv", index=False)
        return score_file(model, tmp_path / "new.csv", tmp_path / output_name, **options)

    return score_frame


def measure_column(values, field):
    return measure_distributions(encode_inputs(pd.DataFrame({"x": values}), [field]), [0])[0]


def check_column(distribution, values, field):
    monitor, frame = FieldMonitor(field, distribution), pd.DataFrame({"x": values})
    monitor.add_batch(frame["x"], encode_inputs(frame, [field]).get_column(0))
    return monitor.check_field().status


@pytest.mark.parametrize("output_name", ["out.csv", "out.parquet", "out.xlsx"])
@pytest.mark.parametrize(
    ("changes", "status", "expected"),
    [
        ({"income": None}, FieldStatus.EMPTY, "income is empty in 100.0% of rows, against 0.0%"),
        ({"plan": "N/A "}, None, "plan"),
        ({"plan": " "}, FieldStatus.EMPTY, "plan is empty"),
        ({"plan": lambda frame: "P-" + frame["plan"]}, FieldStatus.UNSEEN, "plan has values .* row 1: P-"),
        ({"income": lambda frame: frame["income"] * 100}, FieldStatus.RESCALED, "about 500,000, against 5,000"),
        ({"income": lambda frame: frame["income"] / 10_000}, FieldStatus.RESCALED, "income seems"),
    ],
)
def test_a_broken_field_stops_the_run_unless_forced(
    model, score_frame, tmp_path, changes, status, expected, output_name
):
    frame = generate_customers(300, 1).assign(**changes)
    with pytest.raises(DataError, match=expected):
        score_frame(model, frame, output_name)
    assert [path.name for path in tmp_path.iterdir()] == ["new.csv"]
    summary = score_frame(model, frame, output_name, force=True)
    [fault] = summary.faults
    assert fault.field.name in changes and status in (fault.status, None) and (tmp_path / output_name).exists()
    assert (
        "unreliable" in score.build_conclusion(summary).text
        and "much as in training" not in score.build_conclusion(summary).text
    )


def test_every_fault_is_named_in_the_reader_s_language(model, score_frame):
    with pytest.raises(DataError) as caught:
        score_frame(model, generate_customers(50, 1).assign(income=None, plan="other"))
    with speaking("zh_CN"):
        assert "income 的缺失率为 100.0%" in str(caught.value) and "plan 有 100%" in str(caught.value)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"income": lambda frame: frame["income"].mask(frame.index % 4 == 0)}, "income is empty in 25.0% of rows"),
        ({"income": lambda frame: frame["income"] * 1.5}, "The values of income have shifted"),
        ({"plan": lambda frame: frame["plan"].mask(frame.index >= 450, "new")}, "25% of rows, first in data row 451"),
    ],
)
def test_a_lesser_shift_is_listed(model, score_frame, changes, expected):
    summary = score_frame(model, generate_customers(600, 1).assign(**changes))
    [remark] = score.build_notes(summary)
    assert expected in remark.text and not summary.faults
    assert f"have shifted since training: {next(iter(changes))}." in score.build_conclusion(summary).text
    assert "much as in training" not in score.build_conclusion(summary).text
    assert score.tabulate_fields(summary).rows[0][:2] == [*changes, "Shifted"]


@pytest.mark.parametrize("row_count", [1, 2, 3, 20, 6000])
def test_ordinary_rows_raise_no_warning(model, score_frame, row_count):
    frame = generate_customers(row_count, 2)
    summary = score_frame(model, frame.drop(columns="branch"))
    assert score.build_notes(summary) == [] and summary.correct >= 0.99 * row_count


def test_short_files(model, score_frame):
    frame = generate_customers(3, 2)
    for changes in ({"income": None}, {"income": [7.5, 8.2, 6.1]}, {"plan": "other"}):
        with pytest.raises(DataError, match=next(iter(changes))):
            score_frame(model, frame.assign(**changes))
        assert not score_frame(model, frame.assign(**changes).head(1)).faults
    assert not score_frame(model, frame.assign(income=[None, 900_000, 5000], plan=["new", None, "gold"])).faults
    assert "income is empty" in score.build_notes(score_frame(model, frame.head(1).assign(income=None)))[0].text


def test_check_covers_every_batch(model, score_frame):
    frame = generate_customers(200_000, 3)
    summary = score_frame(model, frame.assign(income=frame["income"].mask(frame.index < 150_000)))
    assert (summary.fields["income"].status, summary.fields["income"].missing_share) == (FieldStatus.SHIFTED, 0.75)


def test_faults_are_detected_without_distributions(model, score_frame, tmp_path):
    document = json.loads(serialize_model(model))
    for key in ("positive", "cutoff", "decision", "distributions"):
        del document[key]
    (tmp_path / "model.json").write_text(json.dumps(document | {"version": 1}))
    old_model, frame = load_model(tmp_path / "model.json"), generate_customers(100, 1)
    for changes in ({"income": None}, {"plan": "other"}):
        with pytest.raises(DataError, match=next(iter(changes))):
            score_frame(old_model, frame.assign(**changes))
    assert [remark.style for remark in score.build_notes(score_frame(old_model, frame))] == ["note"]
    assert score_frame(old_model, frame.head(2)).correct == 2


@pytest.mark.parametrize("name", GENERATORS)
def test_change_of_unit_is_distinguished_from_sampling_error(name):
    random, generate = np.random.default_rng(0), GENERATORS[name]
    distribution = measure_column(generate(random, 3000), NUMBER)
    statuses = [check_column(distribution, generate(random, count), NUMBER) for count in (2, 3, 5, 30, 1000) * 20]
    assert not any(status.is_fault for status in statuses) and statuses.count(FieldStatus.SHIFTED) <= 1
    for factor in (1e-4, 0.01, 1 / 12, 10, 60, 1000):
        assert check_column(distribution, generate(random, 2000) * factor, NUMBER) == FieldStatus.RESCALED
    assert check_column(distribution, np.full(500, np.nan), NUMBER) == FieldStatus.EMPTY


def test_a_subset_of_customers_is_shifted_and_not_rescaled():
    tenure = np.random.default_rng(0).integers(1, 73, 3000).astype(float)
    distribution = measure_column(tenure, NUMBER)
    for subset in (tenure[tenure <= 3], tenure[tenure > 70]):
        assert check_column(distribution, subset, NUMBER) == FieldStatus.SHIFTED


@pytest.mark.parametrize("row_count", [2, 3, 10, 30, 100])
def test_the_first_rows_of_a_sorted_file_are_no_fault(row_count):
    loans = np.sort(np.random.default_rng(0).gamma(4, 4500, 5000).round(-2))
    loans[2000:3000] = np.nan
    distribution = measure_column(loans, NUMBER)
    for rows in (loans[:row_count], loans[-row_count:], loans[2000:2010]):
        assert not check_column(distribution, rows, NUMBER).is_fault


def test_later_dates_are_no_fault():
    field, days = Field(name="x", kind="date"), pd.date_range("1971-01-01", periods=300)
    assert check_column(measure_column(days, field), days + pd.DateOffset(years=50), field) == FieldStatus.SHIFTED


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None] * 3, FieldStatus.STABLE),
        ([None] * 30, FieldStatus.STABLE),
        ([None] * 950 + ["是"] * 50, FieldStatus.STABLE),
        (["否"] * 950 + ["是"] * 50, FieldStatus.STABLE),
        ([None] * 1000, FieldStatus.EMPTY),
        ([None] * 95 + ["ticked"] * 5, FieldStatus.UNSEEN),
    ],
)
def test_a_flag_that_is_usually_blank(values, expected):
    assert check_column(measure_column([None] * 1900 + ["是"] * 100, FLAG), values, FLAG) == expected


@pytest.mark.parametrize("row_count", [5, 25, 1000, 30_000])
def test_a_distribution_holds_no_individual_s_value(row_count):
    values = np.random.default_rng(0).lognormal(9, 1, row_count).round(2)
    distribution = measure_column(values, NUMBER)
    assert all(edge % 10 == 0 and values.min() < edge < values.max() for edge in distribution.edges)
    assert all(exponent == round(exponent, 1) for exponent in distribution.magnitudes)
    if row_count <= 1000:
        assert list(distribution.counts) == np.histogram(values, [0, *distribution.edges, np.inf])[0].tolist()
    assert distribution.row_count == min(row_count, 10_000)


@pytest.mark.parametrize(
    "values", [[np.nan] * 40, [0.0] * 40, [-1e308, 1e308] * 20, [1.0, np.nextafter(1, 2)] * 20, [0, 5e-324] * 20]
)
def test_extreme_values_are_stable_against_themselves(values):
    assert check_column(measure_column(values, NUMBER), values, NUMBER) == FieldStatus.STABLE


def test_the_p_value_is_scipy_s():
    table = np.array([[50.0, 30, 20], [10, 14, 0]])
    assert _compute_p_value(*table) == pytest.approx(chi2_contingency(table, lambda_="log-likelihood").pvalue)


def test_a_reopened_study_restores_untested_fields(credit):
    study = credit.under(credit.analysis.with_setting("model.max_depth", 1))
    loaded = parse_model(serialize_model(replace(study.model, distributions=())))
    assert loaded.fields != study.fields
    reopened = Study(study.source, study.analysis, stored=(study.analysis, loaded))
    assert reopened.model.predictor is loaded.predictor and reopened.model.fields == study.fields
    assert reopened.model.distributions == study.model.distributions != ()
