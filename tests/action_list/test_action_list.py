"""Action lists, against a naive selection in pandas and against simulated outcomes."""

import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics import Analysis, DataError, Study, load_model
from analytics.action_list import ActionListSettings, build_action_list
from analytics.action_list.exclusions import read_id_file, split_pasted_ids
from analytics.evaluation.calibration import UnseenRows, calibrate_scores, estimate_total
from analytics.messages import speaking
from analytics.models.node_paths import to_node_path
from analytics.models.stored_conditions import RuleNote
from analytics.report.sections import action_list as section
from analytics.settings_file import settings_json
from analytics.tables.readers import batches
from dashboard.launch import app


def create_customers(row_count=3000, seed=0):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer_id": [f"{number:05}" for number in range(1, row_count + 1)],
            "plan": generator.choice(["basic", "plus", "gold"], row_count),
            "calls": generator.integers(0, 10, row_count),
            "fee": generator.integers(1, 30, row_count) * 5.0,
        }
    )
    risk = 0.05 + 0.3 * (frame["plan"] == "basic") + 0.4 * (frame["calls"] > 6)
    return frame.assign(churn=np.where(generator.random(row_count) < risk, "yes", "no"))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("list") / "customers.csv"
    create_customers().to_csv(path, index=False)
    return Study(path, Analysis(target="churn", model={"method": "segment"}))


@pytest.fixture
def list_frame(study, tmp_path):
    """A function from a frame and list settings to the frame's action list."""

    def list_frame(frame, model=None, excluded_ids=(), **settings):
        frame.to_csv(path := tmp_path / "new.csv", index=False)
        model = model or study.annotated_model
        return build_action_list(model, path, ActionListSettings(**settings), excluded_ids=excluded_ids, force=True)

    return list_frame


def get_ids(actions):
    return actions.tabulate_rows()["customer_id"].tolist()


@pytest.mark.parametrize("rank_by", ["value", "score"])
@pytest.mark.parametrize("batch_rows", [130, 10_000])
def test_the_list_equals_a_naive_selection(study, list_frame, monkeypatch, rank_by, batch_rows):
    def split_chunks(chunks):
        return (chunk.slice(start, batch_rows) for chunk in chunks for start in range(0, len(chunk), batch_rows))

    monkeypatch.setattr(batches, "_coalesce_chunks", split_chunks)
    generator, frame = np.random.default_rng(1), create_customers(seed=1)
    frame["customer_id"] = generator.choice(frame["customer_id"], len(frame))
    frame["fee"] += generator.random(len(frame)).round(6)
    excluded = frame["customer_id"].unique()[:300]
    actions = list_frame(frame, excluded_ids=excluded, top=90, value_column="fee", rank_by=rank_by)

    frame["probability"] = study.model.score(frame)["probability"]
    frame["priority"] = frame["probability"] * (frame["fee"] if rank_by == "value" else 1)
    dropped = {*excluded, *frame.loc[frame["churn"] == "yes", "customer_id"]}
    eligible = frame[~frame["customer_id"].isin(dropped)]
    expected = eligible.sort_values(["priority", "fee"], ascending=False).drop_duplicates("customer_id").head(90)
    table, summary = actions.to_frame(), actions.summary
    assert table.index.tolist() == expected.index.tolist() and table["rank"].tolist() == list(range(1, 91))
    assert table["customer_id"].tolist() == expected["customer_id"].tolist()
    assert table["plan"].tolist() == expected["plan"].tolist()
    assert summary.value_total == pytest.approx(expected["fee"].sum())
    assert summary.eligible_rows == len(eligible) == len(frame) - summary.excluded_rows - summary.event_rows
    assert summary.repeated_rows == frame["customer_id"].isin(expected["customer_id"]).sum() - 90 > 0


def test_a_resized_list_reuses_the_ranking_and_equals_one_ranked_for_its_size(study):
    study.build_action_list()
    resized = study.under(study.analysis.but(action_list={"top": 37, "control_size": 5}))
    assert resized.get_step_key("_rank_customers") == study.get_step_key("_rank_customers")
    actions = resized.build_action_list()
    expected = build_action_list(study.annotated_model, study.source, resized.analysis.action_list)
    assert get_ids(actions) == get_ids(expected) and actions.summary == expected.summary


def test_ties_follow_the_seed_and_not_the_file_order(list_frame):
    frame = create_customers(seed=2)
    ids = get_ids(list_frame(frame, top=40))
    assert get_ids(list_frame(frame[::-1], top=40)) == ids != sorted(ids)
    assert len(set(get_ids(list_frame(frame, top=40, seed=2))) & set(ids)) < 30


def test_missing_and_negative_values_rank_last_and_are_reported(list_frame):
    frame = create_customers(6).assign(plan="basic", calls=9, churn="no", worth=["", "-5", "0", "n/k", "8", "1,200.5"])
    actions = list_frame(frame, top=10, value_column="Worth")
    assert get_ids(actions)[:3] == ["00006", "00005", "00003"] and actions.summary.value_total == 1208.5
    warnings = " ".join(note.text for note in section.build_notes(actions) if note.style == "warning")
    assert "missing in 2 and negative in 1" in warnings and "Too few customers" in warnings


@pytest.mark.parametrize(
    ("excluded_ids", "remaining", "matched_count", "ambiguous_count"),
    [
        (["7"], ["007", "0012", "ab-1"], 1, 0),
        (["07"], ["7", "007", "0012", "ab-1"], 0, 1),
        ([12, " AB-1 ", "99"], ["7", "007"], 2, 0),
        (["12.0", "'００７"], ["7", "ab-1"], 2, 0),
    ],
)
def test_excluded_ids_match_where_unambiguous(list_frame, excluded_ids, remaining, matched_count, ambiguous_count):
    frame = create_customers(4).assign(customer_id=["7", "007", "0012", "ab-1"], churn="no")
    actions = list_frame(frame, excluded_ids=excluded_ids, top=4, id_column="customer_id")
    assert sorted(get_ids(actions)) == sorted(remaining)
    match = actions.summary.exclusions
    assert (match.id_count, match.matched_count) == (len(excluded_ids), matched_count)
    assert match.ambiguous_count == ambiguous_count


@pytest.mark.parametrize(
    "content",
    [
        "007\n12\n30\n",
        "Customer_ID\n007\n12\n30\n",
        "勿扰客户\n007\n\n12\n30",
        "Do not call\n\nnote,customer_id\na,007\nb,12\nc,30\n",
        "reason;account no\nmoved;007\nmoved;12\nasked;30\n",
    ],
)
def test_an_exclusion_file_needs_no_header(tmp_path, content):
    (path := tmp_path / "ids.csv").write_text(content, "utf-8")
    assert read_id_file(path, "customer_id") == ["007", "12", "30"]


def test_exclusions_from_a_workbook_and_from_pasted_text(tmp_path):
    pd.DataFrame({"id": [13800138000, 12]}).to_excel(path := tmp_path / "ids.xlsx", index=False, header=False)
    assert read_id_file(path, "customer_id") == ["13800138000", "12"]
    assert split_pasted_ids("a 1\nb，c;\n") == ["a 1", "b", "c"] and split_pasted_ids(" 1 2\n") == ["1", "2"]


def test_the_control_group_is_seeded_and_spans_the_same_ranks(list_frame):
    frame = create_customers(seed=3)
    tables = [
        list_frame(frame, top=180, control_size=20, value_column="fee", seed=seed).tabulate_rows() for seed in (1, 1, 5)
    ]
    ranks = [table["rank"].tail(20) for table in tables]
    assert tables[0]["list group"].tolist() == ["contact"] * 180 + ["control: do not contact"] * 20
    assert ranks[0].equals(ranks[1]) and ranks[0].tolist() != ranks[2].tolist()
    assert ((ranks[0] - 1) // 10).tolist() == list(range(20))


def test_the_own_table_omits_events_and_filtered_rows(study):
    filters = [{"field": "plan", "categories": ["gold"], "exclude": True}]
    filtered = study.under(study.analysis.with_setting("preparation.filters", filters).but(action_list={"top": 3000}))
    frame, actions = create_customers(), filtered.build_action_list()
    assert set(get_ids(actions)) == set(frame.query("plan != 'gold' and churn == 'no'")["customer_id"])
    assert any("already churn cases are left out" in block.text for block in section.build_advice(filtered))
    kept = filtered.under(filtered.analysis.with_setting("action_list.skip_events", False)).build_action_list()
    assert kept.summary.contact_count == (frame["plan"] != "gold").sum()


def test_expected_events_do_not_repeat_an_overfitted_trees_claims(study, list_frame):
    settings = {"method": "cart", "complexity": 0, "min_cases": 2}
    overfitted = study.under(study.analysis.but(model=settings, screening={"overrules": [("fee", True)]}))
    frame = create_customers(20_000, seed=4)
    actions = list_frame(frame.drop(columns="churn"), overfitted.annotated_model, top=1500)
    actual, expected = (frame["churn"][actions.selected["row"]] == "yes").sum(), actions.summary.expected
    assert expected.low < actual < expected.high < actions.selected["score"].sum()


def test_a_rule_that_failed_on_the_holdout_is_marked_and_counts_at_its_holdout_rate(tmp_path, list_frame):
    frame = create_customers().assign(part=["train"] * 2000 + ["test"] * 1000, churn="no")
    frame.loc[(frame["plan"] == "basic") & (frame["part"] == "train") | (frame.index % 20 == 0), "churn"] = "yes"
    frame.to_csv(tmp_path / "shifted.csv", index=False)
    analysis = Analysis(target="churn", partition={"scheme": "column", "column": "part"})
    model = Study(tmp_path / "shifted.csv", analysis).annotated_model
    actions = list_frame(frame.drop(columns="churn"), model, top=100)
    holdout_rate = (frame.query("part == 'test' and plan == 'basic'")["churn"] == "yes").mean()
    assert actions.selected["score"].min() > 0.9 and actions.summary.expected.value == pytest.approx(100 * holdout_rate)
    assert actions.tabulate_rows()["warning"].str.contains("failed").all()
    assert section.build_notes(actions)[0].style == "alert"


def test_the_range_of_an_expected_total_covers_the_actual_one():
    generator, covered_count = np.random.default_rng(0), 0
    for _ in range(400):
        holdout, scores = (generator.choice([0.1, 0.4, 0.8], count) for count in (600, 200))
        calibration = calibrate_scores(UnseenRows(holdout, generator.random(600) < holdout / 2), "holdout")
        values = generator.uniform(10, 100, 200)
        expected = estimate_total(calibration, scores, np.zeros(200), values, True)
        covered_count += expected.low <= values @ (generator.random(200) < scores / 2) <= expected.high
    assert 0.92 <= covered_count / 400 <= 0.985


@pytest.mark.parametrize(
    "changes",
    [{}, {"model": {"rules": True}}, {"model": {"trials": 3}}, {"partition": {"scheme": "folds", "folds": 2}}],
    ids=str,
)
def test_every_reason_is_true_of_its_customer(study, list_frame, changes):
    model = study.under(Analysis(target="churn", **changes)).annotated_model
    frame = create_customers(300, seed=5).astype({"calls": float})
    frame.loc[::7, ["calls", "plan"]] = np.nan
    actions = list_frame(frame, model, top=300, skip_events=False)
    table, inputs = actions.tabulate_rows(), model.encode_inputs(frame)
    assert model.annotations.calibration.basis == ("folds" if "partition" in changes else "holdout")
    for row, segment, reason in zip(table.index, actions.selected["segment"], table["reason"], strict=True):
        if segment > 0:
            assert all(condition.match_rows(inputs)[row] for condition in model.rule(segment).conditions)
        assert row % 7 or "missing" in reason or "No rule" in reason


def test_a_numeric_target_ranks_by_prediction(study):
    regression = study.under(Analysis(target="fee", preparation={"target_type": "number"}))
    frame = create_customers().assign(fee=lambda rows: rows["fee"] + 50 * rows["calls"]).drop(columns="churn")
    frame.to_csv(path := study.source.with_name("fees.csv"), index=False)
    predictions = (regression := Study(path, regression.analysis)).model.score(frame)["prediction"]
    for lowest_first in (False, True):
        settings = {"top": 400, "lowest_first": lowest_first}
        actions = regression.under(regression.analysis.but(action_list=settings)).build_action_list()
        table, expected = actions.tabulate_rows(), actions.summary.expected
        assert table["prediction"].tolist() == sorted(predictions, reverse=not lowest_first)[:400]
        assert expected.low < frame["fee"][table.index].sum() < expected.high
        assert ("lowest" if lowest_first else "highest") in section.build_conclusion(actions).text


def test_the_command_line_gives_the_studys_list_from_the_model_file(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    riskiest = study.model.rule(int(study.evidence.list_rules("rate").index[0]))
    analysis = study.analysis.with_note(RuleNote(place=to_node_path(riskiest.conditions, study.fields), name="=高危"))
    named = study.under(
        analysis.but(
            naming={"labels": [{"field": "calls", "label": "投诉次数"}]},
            action_list={"top": 50, "value_column": "fee", "control_size": 5},
        )
    )
    (tmp_path / "settings.json").write_bytes(settings_json(named.analysis))
    excluded = [str(int(text)) for text in get_ids(named.build_action_list())[:3]]
    (tmp_path / "ids.txt").write_text("\n".join(excluded[:2]))
    for line in (
        f"train {study.source} --analysis settings.json --out model.json",
        f"score model.json {study.source} --top 50 --value fee --control 5 --exclude ids.txt "
        f"--exclude-ids {excluded[2]} --language zh --out calls.xlsx",
    ):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
    assert "共 3 个 ID，匹配 3 个" in result.stderr
    with speaking("zh_CN"):
        expected = named.build_action_list(excluded).tabulate_rows()
    header, *rows = openpyxl.load_workbook("calls.xlsx").active.values
    written = pd.DataFrame(rows, expected.index, header)
    pd.testing.assert_frame_equal(written[expected.columns], expected, check_dtype=False)
    assert "=高危" in set(written["所属客群"]) and written["入选原因"].str.contains("投诉次数").any()
    assert load_model("model.json").annotations == named.annotated_model.annotations


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"value_column": "absent"}, "no column absent"),
        ({}, {"value_column": "plan"}, "holds no numbers"),
        ({"note": "text"}, {"value_column": "note"}, "holds no numbers"),
        ({}, {"value_column": "fee", "id_column": "fee"}, "both the ID and the value"),
        ({"churn": "yes"}, {}, "No customer is left"),
        ({"customer_id": None}, {"excluded_ids": ["1"]}, "needs the customers' IDs"),
    ],
)
def test_invalid_input_is_named(list_frame, changes, options, message):
    with pytest.raises(DataError, match=message):
        list_frame(create_customers(100).assign(**changes).dropna(axis=1), **options)


def test_rows_without_an_id_stay_separate_and_get_their_row_number(study, list_frame):
    frame = create_customers(40).assign(churn="no")
    frame.loc[:4, "customer_id"] = ["", "", "N/A", "N/A", "-"]
    actions = list_frame(frame, study.model, top=40)
    assert sorted(actions.tabulate_rows()["data row"]) == list(range(1, 41)) and actions.summary.missing_id_rows == 5
    assert "may be high" in section.build_notes(actions)[-1].text
