"""Scoring raw files with a model that tests formulas and related tables."""

from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study, load_model
from analytics.action_list import ActionListSettings, build_action_list
from analytics.export.model_file import parse_model, serialize_model
from analytics.scoring import score_file
from analytics.tables.new_data.files import NewFiles
from analytics.tables.readers.batches import read_batches
from analytics.tables.related.settings import Recipe, RelatedTable

RECENT = "usage: total minutes (last 3 months)"
AS_OF = "2024-07-31"


@pytest.fixture(scope="module")
def model(related_study):
    return parse_model(serialize_model(related_study.annotated_model))


def derive_with_pandas(customers, usage):
    recent = usage[usage["month"].between("2024-05", "2024-07")].groupby("customer_id")["minutes"].sum()
    return pd.DataFrame(
        {
            RECENT: customers["customer_id"].map(recent).fillna(0),
            "load": customers["balance"] / customers["credit_limit"],
        }
    )


def predict_probabilities(model, derived):
    return model.predict(model.encode_inputs(derived)).probabilities[:, model.positive]


def score_july(model, related="export_0731.csv", as_of=AS_OF, source="july.csv", **options):
    summary = score_file(model, source, "scored.csv", related=related, as_of=as_of, **options)
    return summary, pd.read_csv("scored.csv", dtype={"customer_id": str})


def test_the_model_holds_only_what_its_tested_fields_need(model):
    assert model.derivation.names == ("load",)
    assert model.recipe_plan.field_names == (RECENT,)
    assert model.annotations.recipe is None
    assert b"fee * 12" not in serialize_model(model)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_the_output_keeps_the_columns_and_shows_the_derived_fields(model, july, suffix):
    customers, usage = july
    summary = score_file(model, "july.csv", f"scored{suffix}", related=["export_0731.csv"], as_of=date(2024, 7, 31))
    read = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": partial(pd.read_excel, engine="openpyxl")}[
        suffix
    ]
    scored, expected = read(f"scored{suffix}"), derive_with_pandas(customers, usage)
    assert list(scored) == [*customers, RECENT, "load", "prediction", "confidence", "rule", "probability"]
    np.testing.assert_allclose(scored[list(expected)], expected)
    np.testing.assert_allclose(scored["probability"], predict_probabilities(model, expected))
    assert (summary.tables[0].report.match_rate, summary.describe_faults()) == (1, [])
    assert set(summary.fields) == {RECENT, "load"} and summary.drift.psi < 0.1


def test_every_batch_gets_its_own_customers_values(model, july):
    customers, usage = july
    many = customers.sample(100_000, replace=True, random_state=0, ignore_index=True).assign(note="x" * 100)
    many.to_csv("july.csv", index=False)
    assert len(list(read_batches("july.csv", ()))) > 1
    expected = derive_with_pandas(many, usage)
    np.testing.assert_allclose(score_july(model)[1][list(expected)], expected)


def test_frames_score_as_files_do(model, july):
    customers, usage = july
    expected = predict_probabilities(model, derive_with_pandas(customers, usage))
    frame = customers.set_axis(customers.index[::-1])
    for related in (usage, [usage], {"usage": "export_0731.csv"}, {"usage": [usage[:3600], usage[3600:]]}):
        scores = model.score(frame, related=related, as_of=pd.Timestamp(AS_OF))
        assert scores.index.equals(frame.index)
        np.testing.assert_array_equal(scores["probability"], expected)
    with pytest.raises(DataError, match="usage ends on 2024-07-31"):
        model.score(frame, related=usage, as_of="2024-09-30")


def test_the_training_files_score_as_the_study_does(related_study, model):
    study = related_study
    expected = predict_probabilities(model, study.columns.frame)
    scored = study.score_new_file(study.training_files)
    np.testing.assert_allclose(pd.read_csv(scored.path)["probability"], expected)
    assert scored.summary.describe_faults() == []
    np.testing.assert_array_equal(model.score(study.table.frame)["probability"], expected)


def test_a_model_without_derived_inputs_needs_no_related_file(related_study, july):
    overrules = [(name, name in ("balance", "credit_limit")) for name in related_study.prepared.inputs]
    model = related_study.under(related_study.analysis.with_setting("screening.overrules", overrules)).model
    assert not model.derivation and not model.recipe_plan.all_tables
    assert score_july(model, (), None)[0].rows == 600
    assert "does not need these files: export_0731.csv" in str(score_july(model)[0].notes)


@pytest.mark.parametrize(("as_of", "message"), [(None, "in training was 2024-06-30"), ("07/08/2024", "such as")])
def test_the_as_of_date_must_be_given(model, july, as_of, message):
    with pytest.raises(DataError, match=message):
        score_july(model, as_of=as_of, force=True)


def test_a_column_named_like_a_derived_field_is_kept_and_not_used(model, july):
    july[0].assign(Load="mine").to_csv("july.csv", index=False)
    summary, scored = score_july(model)
    assert (scored["Load"] == "mine").all() and summary.derived_columns["load"] == "load_2"
    np.testing.assert_allclose(scored["probability"], predict_probabilities(model, derive_with_pandas(*july)))


def test_files_are_matched_by_their_columns(model, july):
    customers, usage = july
    expected = score_july(model)[1]
    customers[:9][["customer_id"]].to_csv("usage.csv", index=False)  # a list of leavers, despite its name
    usage[usage["month"] < "2024-07"].to_csv("calls_06.csv", index=False)
    usage[usage["month"] == "2024-07"].rename(columns=str.upper).to_csv("calls_07.csv", index=False)
    with pd.ExcelWriter("all.xlsx") as writer:
        usage.to_excel(writer, sheet_name="a", index=False)
        customers.to_excel(writer, sheet_name="b", index=False)
    for related in (["usage.csv", "export_0731.csv"], ["calls_06.csv", "calls_07.csv"], {"Usage": "all.xlsx"}):
        assert score_july(model, related)[1].equals(expected)
    pd.testing.assert_frame_equal(score_july(model, (), source="all.xlsx")[1], expected, check_dtype=False)


@pytest.mark.parametrize(
    ("related", "message"),
    [
        ((), "related table usage is needed, with these columns: customer_id, month, minutes"),
        (["other.csv"], "other.csv has the columns of none"),
        (["july.csv"], "has the columns of the main table"),
        (["export_0731.csv", "copy.csv"], "Several files could be the table usage"),
        ({"calls": "copy.csv"}, "no related table calls. Use one of: usage, leavers"),
        ({"usage": "other.csv"}, "usage: The table lacks these columns: minutes"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_a_missing_or_ambiguous_file_is_an_error(model, july, related, message):
    july[1].to_csv("copy.csv", index=False)
    july[1].rename(columns={"minutes": "paid"}).to_csv("other.csv", index=False)
    with pytest.raises(DataError, match=message):
        score_july(model, related, force=True)


def test_tables_with_the_same_columns_are_told_apart_by_name(related_study, training_directory, july):
    analysis = related_study.analysis
    tables = [*analysis.recipe.tables, RelatedTable(name="roaming", file="usage")]
    study = related_study.under(analysis.with_setting("recipe.tables", tables))
    model = related_study.model.with_recipe(study.field_recipe)
    for name in ("roaming_july.csv", "usage_july.csv"):
        july[1].to_csv(name, index=False)
    assert score_july(model, ["roaming_july.csv", "usage_july.csv"])[0].tables[0].file_names == ("usage_july.csv",)
    for name, message in [("roaming_july.csv", "usage is needed"), ("export_0731.csv", "any of these tables")]:
        with pytest.raises(DataError, match=message):
            score_july(model, name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda usage: usage.assign(customer_id="C" + usage["customer_id"]), "Only 0.0% of the rows"),
        (lambda usage: usage[:1200], "Only 16.7% of the rows .* against 100.0% in training"),
        (lambda usage: usage[usage["month"] < "2024-07"], "usage ends on 2024-06-30"),
        (lambda usage: usage[(usage["month"] < "2024-07") | (usage.index == 11)], "usage ends on 2024-06-30"),
        (lambda usage: usage[usage["month"] > "2024-05"], "starts on 2024-06-01, .* from 2024-05-01"),
        (lambda usage: usage[usage["month"] != "2024-06"], "no rows from 2024-06-01 to 2024-06-30"),
        (lambda usage: usage.assign(month=usage["month"].str.replace("202", "203")), "no row on or before"),
    ],
)
def test_a_related_file_that_misses_customers_or_periods_stops_scoring(model, july, change, message):
    change(july[1]).to_csv("export_0731.csv", index=False)
    with pytest.raises(DataError, match=f"(?s){message}.*--force"):
        score_july(model)
    assert not Path("scored.csv").exists()
    with pytest.raises(DataError, match=message):
        build_action_list(model, "july.csv", related="export_0731.csv", as_of=AS_OF)
    summary, scored = score_july(model, force=True)
    assert len(scored) == 600 and summary.tables[0].faults


def test_overlapping_parts_stop_scoring(model, july):
    july[1][july[1]["month"] < "2024-07"].to_csv("export_0630.csv", index=False)
    with pytest.raises(DataError, match="share rows"):
        score_july(model, ["export_0630.csv", "export_0731.csv"])


def test_a_few_customers_and_just_enough_months_are_no_fault(model, july):
    customers, usage = july
    usage[usage["month"] > "2024-04"].to_csv("export_0731.csv", index=False)
    for rows in (customers[:5], customers[:1].assign(customer_id="new")):
        rows.to_csv("july.csv", index=False)
        assert score_july(model)[1][RECENT].tolist() == derive_with_pandas(rows, usage)[RECENT].tolist()


def test_daily_rows_may_end_before_a_weekend_but_not_weeks_earlier(tmp_path, july):
    customers, generator = july[0], np.random.default_rng(0)
    visits = pd.DataFrame({"customer_id": generator.choice(customers["customer_id"], 4000)})
    visits["day"] = generator.choice(pd.bdate_range("2024-01-01", "2024-06-28"), len(visits))
    visits.to_csv("visits.csv", index=False)
    is_active = customers["customer_id"].isin(visits.loc[visits["day"] >= "2024-06-01", "customer_id"])
    customers[["customer_id"]].assign(churn=np.where(is_active, "no", "yes")).to_csv("june.csv", index=False)
    recipe = Recipe(tables=[RelatedTable(name="visits", file="visits")], as_of=date(2024, 6, 28))
    model = Study("june.csv", Analysis(recipe=recipe, presets=False), attachments={"visits": "visits.csv"}).model
    assert score_july(model, "visits.csv", "2024-06-30")[0].describe_faults() == []
    with pytest.raises(DataError, match="visits ends on 2024-06-28"):
        score_july(model, "visits.csv", "2024-07-15")


def test_the_value_column_may_be_derived(related_study, july):
    customers, usage = july
    settings = ActionListSettings(top=20, value_column="share")
    study = related_study.under(related_study.analysis.but(action_list=settings))
    study.annotated_model.save("model.json")
    actions = build_action_list(load_model("model.json"), "july.csv", settings, related="export_0731.csv", as_of=AS_OF)
    derived = derive_with_pandas(customers, usage)
    products = predict_probabilities(study.model, derived) * derived[RECENT] / customers["fee"]
    listed = actions.to_frame()
    np.testing.assert_allclose(listed["probability × value"], products.nlargest(20))
    assert listed["customer_id"].tolist() == customers["customer_id"][listed.index].tolist()
    files = NewFiles(Path("july.csv"), related=study.training_files.related[:1], as_of=date(2024, 6, 30))
    assert study.build_action_list(new_file=files).summary.value_column == "share"
    with pytest.raises(DataError, match=r"no column annual.*--value"):
        build_action_list(
            study.model, "july.csv", settings.but(value_column="annual"), related=files.related, as_of="2024-06-30"
        )


def test_the_own_list_leaves_out_the_listed_leavers(related_study, training_directory):
    study = related_study.under(related_study.analysis.but(action_list={"top": 600, "value_column": "annual"}))
    listed, leavers = study.build_action_list().to_frame(), pd.read_csv(training_directory / "leavers.csv", dtype=str)
    assert len(listed) == 600 - len(leavers) and not listed["customer_id"].isin(leavers["customer_id"]).any()
    assert (listed["annual"] == 12 * listed["fee"].astype(int)).all()


def create_formula_study(frame, formulas, tested, **settings):
    frame.to_csv("train.csv", index=False)
    formulas = [{"name": name, "expression": expression} for name, expression in formulas.items()]
    study = Study("train.csv", Analysis(preparation={"formulas": formulas}, presets=False, **settings))
    overrules = [(name, name in tested) for name in study.prepared.inputs]
    return study.under(study.analysis.with_setting("screening.overrules", overrules))


def test_a_broken_column_behind_a_formula_stops_scoring(july):
    customers = july[0].assign(churn=np.where(july[0]["balance"] > 900, "yes", "no"))
    study = create_formula_study(customers, {"high": "IF(balance > 900, 1, 0)"}, ["high"])
    model = parse_model(serialize_model(study.model))
    assert score_july(model, (), None)[0].faults == []
    customers.assign(balance=customers["balance"] * 100).to_csv("july.csv", index=False)
    with pytest.raises(DataError, match="balance seems to be on another scale"):
        score_july(model, (), None)
    with pytest.raises(DataError, match="lacks columns that the model needs: balance"):
        model.score(customers.drop(columns="balance"))


@pytest.mark.parametrize("as_of_setting", [{"as_of": "2024-06-30"}, {"as_of_column": "seen"}])
def test_a_formula_counts_up_to_the_new_as_of_date(july, as_of_setting):
    days = np.arange(600) % 200
    customers = july[0].assign(opened=pd.Timestamp("2024-06-30") - pd.to_timedelta(days, "D"), seen="2024-06-30")
    customers["spend"] = np.where(days < 50, 10, 500) + np.arange(600) % 37 / 10
    formulas = {"age": "DAYS_BETWEEN(opened, AS_OF())"}
    model = create_formula_study(customers, formulas, ["age"], target="spend", recipe=as_of_setting).model
    assert model.is_regression
    assert score_july(model, (), AS_OF, "train.csv")[1]["age"].tolist() == (days + 31).tolist()
    with pytest.raises(DataError, match="--as-of"):
        model.score(customers.drop(columns="seen"))
    if "as_of_column" in as_of_setting:
        assert model.score(customers.assign(seen=AS_OF)).equals(model.score(customers, as_of=AS_OF))


def test_a_formula_target_is_computed_only_if_the_file_allows(july):
    customers = july[0].assign(status=np.where(july[0]["balance"] > 900, "closed", "open"))
    study = create_formula_study(customers, {"left": "IF(status = 'closed', 1, 0)"}, ["balance"], target="left")
    model = parse_model(serialize_model(study.annotated_model))
    summary, scored = score_july(model, (), None, "train.csv")
    assert summary.outcome_rows == 600 and "left" not in scored
    assert score_july(model, (), None)[0].outcome_rows == 0
    assert set(build_action_list(model, "train.csv").to_frame()["status"]) == {"open"}


def test_a_collapsed_table_scores_to_a_row_per_customer(training_directory, july):
    customers, usage, leavers = (
        pd.read_csv(training_directory / f"{name}.csv", dtype=str) for name in ("customers", "usage", "leavers")
    )
    customers["churn"] = np.where(customers["customer_id"].isin(leavers["customer_id"]), "yes", "no")
    usage.merge(customers[["customer_id", "plan", "fee", "churn"]]).to_csv("panel.csv", index=False)
    recipe = Recipe(collapse=RelatedTable(name="history"), as_of=date(2024, 6, 30))
    study = Study("panel.csv", Analysis(target="churn", recipe=recipe, presets=False))
    model = parse_model(serialize_model(study.annotated_model))
    panel = july[1].merge(july[0][["customer_id", "plan", "fee"]])
    panel.to_csv("july.csv", index=False)
    scored = score_july(model, ())[1]
    assert scored[["customer_id", "plan", "fee"]].equals(july[0][["customer_id", "plan", "fee"]])
    is_fading = derive_with_pandas(*july)[RECENT] < 200
    assert scored["probability"][is_fading].min() > scored["probability"][~is_fading].max()
    scores = model.score(panel, as_of=AS_OF)
    assert scores.index.tolist() == scored["customer_id"].tolist()
    np.testing.assert_allclose(scores["probability"], scored["probability"])
    settings = ActionListSettings(top=600, value_column="fee")
    assert len(build_action_list(model, "july.csv", settings, as_of=AS_OF).to_frame()) == 600
    own_list = study.under(study.analysis.but(action_list=settings)).build_action_list().to_frame()
    assert sorted(own_list["customer_id"]) == customers.loc[customers["churn"] == "no", "customer_id"].tolist()
    with pytest.raises(DataError, match="history ends on 2024-07-31"):
        score_july(model, (), "2024-09-30")
