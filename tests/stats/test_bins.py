"""A field's bins: their figures, the automatic choice, and edits."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from analytics import DataError
from analytics.stats.bins import edits
from analytics.stats.bins.segmentation import MIN_BIN_ROWS, MIN_CHI_SQUARE, Criterion, find_boundaries
from analytics.stats.bins.settings import FieldBins
from analytics.study.field_references import forget_fields, rename_fields
from analytics.study.preparation_edits import merge_categories
from analytics.study.target_settings import replace_target
from analytics.tables.schema import Field
from tests.support.applicants import create_study, make_applicants, with_bins

AGE = FieldBins(field="age", cuts=(25, 40, 55))
MONTHS = FieldBins(field="months", cuts=(12, 36), special_codes=[{"value": -999, "name": "no record"}, {"value": 0}])
JOB = FieldBins(
    field="job", groups=[["nurse", "teacher"], ["clerk", "driver"], ["trader"]], special_codes=[{"value": "=1+2"}]
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return create_study(tmp_path_factory.mktemp("bins"))


def apply_edit(study, name, edit, *arguments):
    table = study.compute_bins(name)
    return with_bins(study, edit(table.settings, table.layout, *arguments)).compute_bins(name)


@pytest.mark.parametrize(
    ("bins", "expected_woe", "expected_information_value"),
    [
        (AGE, [-0.8846887579, -0.5579977170, 0.2272443747, 1.0886555332, 0.0494098013], 0.4572037863),
        (MONTHS, [0.5926168346, 0.1691225257, -0.2629760463, -0.6468609463, 0.4489502200], 0.1404615152),
        (JOB, [0.7594123208, 0.1399070206, -0.8040970009, -0.6108423591, -0.1842050499], 0.3434770289),
    ],
)
def test_woe_and_information_value_equal_those_of_optbinning(study, bins, expected_woe, expected_information_value):
    """The expected values are from optbinning 1.1.0, on the same training rows and bins."""
    table = with_bins(study, bins).compute_bins(bins.field)
    assert table.to_frame()["woe"].tolist() == pytest.approx(expected_woe, abs=1e-9)
    assert table.strength == pytest.approx(expected_information_value, abs=1e-9)


def test_holdout_figures_equal_a_pandas_crosstab(study):
    frame = with_bins(study, MONTHS).compute_bins("months").to_frame()
    rows = make_applicants().take(study.split.holdout)
    keys = pd.cut(rows["months"], [-np.inf, 12, 36, np.inf], labels=False).mask(rows["months"] == -999, 3)
    counts = pd.crosstab(keys.mask(rows["months"] == 0, 4), rows["status"])
    shares = counts / counts.sum()
    assert frame["bin"].tolist() == ["≤ 12", "> 12, ≤ 36", "> 36", "= -999 (no record)", "= 0 (special code)"]
    assert frame["holdout_events"].tolist() == counts["bad"].tolist()
    assert frame["holdout_woe"].tolist() == pytest.approx(np.log(shares["good"] / shares["bad"]).tolist())


def test_an_empty_bin_has_no_woe_and_a_pure_bin_is_adjusted_and_flagged(tmp_path):
    frame = pd.DataFrame({"x": [1] * 20 + [5] * 10, "status": ["bad", "good"] * 10 + ["good"] * 10})
    table = with_bins(create_study(tmp_path, frame), FieldBins(field="x", cuts=(2, 3))).compute_bins("x")
    result = table.to_frame()
    assert result["rows"].tolist() == [20, 0, 10] and result["is_pure"].tolist() == [False, False, True]
    assert result["woe"].tolist() == pytest.approx([np.log(0.5), np.nan, np.log(10.5 / 20 / 0.05)], nan_ok=True)
    assert table.strength == pytest.approx(result["information_value"].sum())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("trend", ["auto", "rising", "falling", "free"])
def test_segments_are_the_best_that_enumeration_finds(seed, trend):
    generator = np.random.default_rng(seed)
    rows = generator.integers(15, 90, 7).astype(float)
    events = generator.binomial(rows.astype(int), generator.uniform(0.1, 0.7, 7)).astype(float)

    def score(boundaries):
        sizes, hits = (np.add.reduceat(values, [0, *boundaries]) for values in (rows, events))
        steps = np.diff(hits / sizes)
        is_rising, is_falling = (steps > 0).all(), (steps < 0).all()
        is_allowed = {"auto": is_rising or is_falling, "rising": is_rising, "falling": is_falling, "free": True}[trend]
        if not is_allowed or sizes.min() < min(MIN_BIN_ROWS, rows.sum() // 10):
            return -np.inf
        test = chi2_contingency([hits, sizes - hits], correction=False, lambda_="log-likelihood")
        return test.statistic - MIN_CHI_SQUARE * len(sizes)

    candidates = (subset for size in range(7) for subset in itertools.combinations(range(1, 7), size))
    assert score(find_boundaries(rows, events, Criterion(True, 1), trend)) == pytest.approx(max(map(score, candidates)))


def test_automatic_bins_follow_the_trend(study):
    def list_steps(name, trend):
        table = with_bins(study, FieldBins(field=name, trend=trend)).compute_bins(name)
        return np.sign(np.diff(table.training.values[: table.layout.regular_count])).tolist()

    assert set(list_steps("age", "auto")) == {-1} and list_steps("age", "rising") == []
    assert set(list_steps("amount", "rising")) == {1} and set(list_steps("amount", "falling")) == {-1}
    assert list_steps("amount", "free")[0] == -1 and list_steps("amount", "free")[-1] == 1
    assert set(list_steps("job", "falling")) == {1}  # unordered categories are sorted by their rate
    assert study.compute_bins("job").list_labels()[-2:] == ["=1+2, trader", "(missing)"]
    assert next(iter(study.bin_tables)) == "age" and list(study.bin_tables)[-1] == "noise"


def test_holdout_rows_choose_no_bin(tmp_path):
    frame = make_applicants().assign(part=["train"] * 3000 + ["test"] * 1000)
    changed = pd.concat([frame[:3000], make_applicants(1000, seed=1).assign(part="test", age=99, status="bad")])
    changed.iloc[-500:, changed.columns.get_loc("status")] = "good"
    partition = {"scheme": "column", "column": "part", "held_values": ("test",)}
    first, second = (
        {
            name: table.list_labels()
            for name, table in create_study(tmp_path, rows, partition=partition).bin_tables.items()
        }
        for rows in (frame, changed)
    )
    assert first == second and "part" not in first


def test_a_rare_flag_keeps_its_bin_and_many_noisy_categories_do_not(tmp_path):
    generator, frame = np.random.default_rng(0), make_applicants()
    frame["flag"] = ((frame["status"] == "bad") & (generator.random(4000) < 0.06)).astype(int)
    frame["branch"] = [f"branch {number}" for number in generator.integers(0, 60, 4000)]
    tables = create_study(tmp_path, frame).bin_tables
    assert (tables["flag"].layout.regular_count, tables["branch"].layout.regular_count) == (2, 1)


def test_repeated_rows_of_a_customer_are_no_evidence(tmp_path):
    frame = make_applicants(300)[["noise", "status"]].assign(customer_id=[f"C{index}" for index in range(300)])
    repeated = frame.loc[frame.index.repeat(12)]
    free = FieldBins(field="noise", trend="free")
    counts = [
        with_bins(create_study(tmp_path, rows), free).compute_bins("noise").layout.regular_count
        for rows in (repeated, repeated.drop(columns="customer_id"))
    ]
    assert counts[0] <= 3 < counts[1]


def test_a_numeric_target_has_means_and_explained_variance(tmp_path):
    study = with_bins(create_study(tmp_path, target="loss"), AGE)
    table, frame = study.compute_bins("age"), make_applicants()
    keys = pd.cut(frame["age"], [-np.inf, 25, 40, 55, np.inf], labels=False).fillna(4)
    means = frame["loss"].take(study.split.train).groupby(keys).mean()
    actual = frame["loss"].take(study.split.holdout)
    errors = actual - keys.take(study.split.holdout).map(means)
    assert table.to_frame()["mean"].tolist() == pytest.approx(means.tolist()) and "woe" not in table.to_frame()
    assert table.holdout_strength == pytest.approx(1 - (errors**2).mean() / actual.var(ddof=0))


def test_more_classes_compare_the_class_of_interest_with_the_rest(study, tmp_path):
    frame = make_applicants()
    frame["status"] = frame["status"].mask((frame["status"] == "good") & (frame["noise"] > 0), "fair")
    three = with_bins(create_study(tmp_path, frame, positive="bad"), AGE).compute_bins("age")
    two = with_bins(study, AGE).compute_bins("age")
    assert (three.training.sums + three.holdout.sums).tolist() == (two.training.sums + two.holdout.sums).tolist()


def test_ranges_are_merged_and_split(study):
    study = with_bins(study, AGE)
    assert apply_edit(study, "age", edits.merge_bins, [1, 2]).layout.cuts == (25, 55)
    split = apply_edit(study, "age", edits.split_range, 1, study.encode_field("age")[study.split.train])
    assert split.layout.cuts[:1] + split.layout.cuts[2:] == AGE.cuts
    assert split.training.rows[1] / split.training.rows[1:3].sum() == pytest.approx(0.5, abs=0.15)
    with pytest.raises(DataError, match="neighbouring"):
        apply_edit(study, "age", edits.merge_bins, [0, 2])
    with pytest.raises(DataError, match="cannot be split"):
        apply_edit(study, "age", edits.split_range, 0, np.array([20.0, 20.0, 30.0]))
    with pytest.raises(DataError, match="up to 30 bins"):
        edits.set_cuts(AGE, range(30))


def test_groups_are_merged_split_and_moved(study):
    study = with_bins(study, JOB)
    table = study.compute_bins("job")
    nurse = table.layout.field.categories.index("nurse")
    merged = apply_edit(study, "job", edits.merge_bins, [0, 2])
    assert merged.settings.groups == (("nurse", "teacher", "trader"), ("clerk", "driver"))
    moved = apply_edit(study, "job", edits.move_categories, [nurse], 2)
    assert moved.settings.groups == (("teacher",), ("clerk", "driver"), ("nurse", "trader"))
    assert apply_edit(study, "job", edits.move_categories, [nurse], None).settings.groups[-1] == ("nurse",)
    split = apply_edit(study, "job", edits.split_group, 1, table.categories)
    assert set(split.settings.groups[1:3]) == {("clerk",), ("driver",)}
    with pytest.raises(DataError, match="more than once"):
        JOB.but(groups=[["nurse"], ["nurse"]])


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        ("30，-5 2.5", {"kind": "number"}, (-5, 2.5, 30)),
        ("5% 12.5%", {"kind": "number", "specification": {"percent": "sign"}}, (5, 12.5)),
        ("1:30 0:45", {"kind": "number", "specification": {"clock": "m:s"}}, (45, 90)),
        ("1970-01-03 1970-01-02 12:00:00; 1970-01-05", {"kind": "date"}, (129_600, 172_800, 345_600)),
    ],
)
def test_cuts_are_typed_in_the_notation_of_the_field(text, field, expected):
    assert edits.parse_values(text, Field(name="x", **field), np.empty(0)) == expected
    with pytest.raises(DataError, match="soon"):
        edits.parse_values("soon", Field(name="x", **field), np.empty(0))


def test_bins_follow_changes_of_the_fields_and_the_target(study):
    study = with_bins(study, AGE, JOB.but(groups=[["nurse"], ["clerk", "gone"]], special_codes=()))
    assert study.compute_bins("job").list_labels()[:3] == ["nurse", "clerk", "=1+2, driver, teacher, trader"]
    merged = study.under(merge_categories(study, "job", ["nurse", "teacher"], "public"))
    assert merged.compute_bins("job").list_labels()[0] == "public"
    assert rename_fields(study.analysis, {"age": "years"}, ["age"]).bins.get_field_bins("years").cuts == AGE.cuts
    assert [bins.field for bins in forget_fields(study.analysis, {"age"}).bins.fields] == ["job"]
    assert not replace_target(study.analysis, "job").bins.fields
    with pytest.raises(DataError, match="no field called status"):
        study.compute_bins("status")
