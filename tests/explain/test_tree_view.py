import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analytics.evaluation.rule_evidence import Mark
from analytics.explain.palette import BLUE, ORANGE, RED
from analytics.explain.splits import compute_explained_variance
from analytics.explain.tree_view import TreeView
from analytics.export.dot import build_full_dot, render_dot
from analytics.messages import speaking
from analytics.models.node_paths import to_node_path
from analytics.models.stored_conditions import Edit, RuleNote
from analytics.report.sections import tree
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from dashboard.ui.tree_viewer import views
from dashboard.ui.tree_viewer.node_summary import build_alerts, build_node_summary
from dashboard.views.panels.node_blocks import build_pruning_blocks, build_split_blocks, describe_node, get_conditions
from dashboard.views.panels.node_calculations import build_calculation_blocks
from dashboard.views.panels.one_row_blocks import build_explanation_blocks

ROW_COUNT = 4000


@pytest.fixture
def make_study(tmp_path):
    """Churn is 40% on the monthly plan, and on the trial plan 70% in training but 2% on the holdout."""
    random = np.random.default_rng(0)
    plan = random.choice(["monthly", "trial", "yearly"], ROW_COUNT, p=[0.3, 0.1, 0.6])
    part = random.choice(["test", "train"], ROW_COUNT, p=[0.3, 0.7])
    rates = np.select([plan == "monthly", (plan == "trial") & (part == "train")], [0.4, 0.7], 0.02)
    frame = pd.DataFrame({"plan": plan, "part": part, "fee": random.integers(10, 90, ROW_COUNT)})
    targets = {
        "churn": np.where(random.random(ROW_COUNT) < rates, "yes", "no"),
        "spend": (frame["fee"] + 100 * (plan == "monthly") + random.normal(0, 9, ROW_COUNT)).round(2),
    }

    def make_study(target, method="segment", **settings):
        frame.assign(**{target: targets[target]}).to_csv(tmp_path / f"{target}.csv", index=False)
        partition = {"scheme": "column", "column": "part", "held_values": ["test"]}
        model = {"method": method, "max_depth": 2}
        return Study(tmp_path / f"{target}.csv", Analysis(target=target, partition=partition, model=model, **settings))

    return make_study


def list_boxes(view):
    return view.build_boxes(0, range(len(view.parents)))


def find_box(view, text):
    return next(box for box in list_boxes(view) if box.text == text)


def test_a_minority_rate_concludes_with_its_risk_and_not_with_the_majority_class(make_study):
    study = make_study("churn")
    box = find_box(study.tree_view, "plan is monthly")
    rows = study.select_matching_rows(get_conditions(study, box.node))
    rates = (rows["churn"] == "yes").groupby(rows["Partition"]).mean()
    assert study.tree_view.describe_counts(box).startswith(f"Churn rate {rates['training']:.1%}")
    assert box.caption.conclusion.lower().endswith("high risk")
    assert f"THEN churn rate is {rates['holdout']:.1%}" in describe_node(study, box.node).text
    figures = build_node_summary(study.tree_view, box.node)[0].items
    assert [figure.value for figure in figures] == pytest.approx([rates["holdout"], rates["training"]])
    class_form = make_study("churn", rules={"class_form": True})
    assert describe_node(class_form, box.node).text.endswith("THEN churn is no")


def test_a_failed_leaf_is_marked_wherever_it_is_shown(make_study):
    study = make_study("churn")
    view, box = study.tree_view, find_box(study.tree_view, "plan is trial")
    assert box.caption.has_failed and not box.caption.conclusion
    assert "risk" not in describe_node(study, box.node).text and build_alerts(view, box.node)
    assert f'BGCOLOR="{RED}"' in build_full_dot(view)
    assert all("check failed" in build(view, list_boxes(view)) for build in (views.build_outline, views.build_icicle))
    conclusion = tree.build_conclusion(study).text
    assert "1 fails on the holdout" in conclusion and view.format_value(view.values[box.node]) not in conclusion
    blocks = build_explanation_blocks(study, {"plan": "trial", "fee": 30})
    assert "alert" in [block.style for block in blocks if block.kind == "text"]


@pytest.mark.parametrize(("target", "class_form"), [("churn", False), ("churn", True), ("spend", False)])
def test_leaves_have_the_marks_of_their_rules(make_study, target, class_form):
    study = make_study(target, rules={"class_form": class_form})
    marks = study.evidence.table["mark"]
    assert Mark.HOLDS in marks.tolist()
    assert study.node_evidence.marks[study.tree.find_leaves()[marks.index - 1]].tolist() == marks.tolist()


def test_nodes_show_names_and_totals(make_study):
    study = make_study("churn", rules={"totals": [{"column": "fee"}]})
    node = find_box(study.tree_view, "plan is monthly").node
    note = RuleNote(place=to_node_path(get_conditions(study, node), study.fields), name="<b>Roamers</b>")
    view = study.under(study.analysis.with_note(note)).tree_view
    total = study.prepared.frame.query("plan == 'monthly'")["fee"].sum()
    drawn = list(ElementTree.fromstring(render_dot(build_full_dot(view))).itertext())
    assert "<b>Roamers</b>" in drawn and f"Total fee: {total:,}" in drawn
    assert "<b>Roamers" not in views.build_outline(view, list_boxes(view))


@pytest.mark.parametrize("method", ["segment", "cart", "chaid"])
def test_numeric_nodes_match_their_rows_and_are_explained(make_study, method):
    study = make_study("spend", method)
    view = study.tree_view
    edges = [-np.inf, *(float(re.search(r"[-\d.]+", label)[0]) for label in view.classes[1:]), np.inf]
    for box in list_boxes(view):
        values = study.select_matching_rows(get_conditions(study, box.node)).query("Partition == 'training'")["spend"]
        assert box.mean == pytest.approx(values.mean())
        assert list(box.counts) == np.histogram(values, edges)[0].tolist()
        assert build_split_blocks(study, box.node)[0].text and build_pruning_blocks(study, box.node)[0].text
    by_mean = sorted(list_boxes(view), key=view.get_value)
    assert (view.get_colour(by_mean[0]), view.get_colour(by_mean[-1])) == (BLUE, ORANGE)

    evaluation = study.score_splits(0)
    best = evaluation.candidates[0]
    assert build_split_blocks(study, 0)[1].rows[0][1] == best.scores[-1]
    groups = [study.training.labels[branch.match_rows(study.training.inputs)] for branch in best.branches]
    between = stats.f_oneway(*groups).statistic * (len(groups) - 1)
    share = between / (between + len(study.training) - len(groups))
    assert compute_explained_variance(best.branches, best.moments).explained_share == pytest.approx(share)
    assert build_calculation_blocks(study, best)[4].text.endswith(f"= {share:.3f}")

    row = {"plan": "monthly", "fee": 50}
    prediction = study.model.score(pd.DataFrame([row]))["prediction"].item()
    assert f"predicted spend is {prediction:.0f}," in build_explanation_blocks(study, row)[0].text
    assert f"Mean {view.format_value(view.values[0])}" in study.model.to_dot()


def test_a_numeric_node_can_be_made_a_leaf_and_shows_pruned_branches(make_study):
    study = make_study("spend", "cart", edits=[Edit(place=())])
    root, *pruned = study.pruned_branches.add_boxes(list_boxes(study.tree_view))
    assert root.is_edited and len(pruned) == 2
    assert np.average([box.mean for box in pruned], weights=[box.row_count for box in pruned]) == pytest.approx(
        root.mean
    )
    assert "made no split" in tree.build_blocks(study)[0].text


def test_histogram_bars_are_drawn_in_proportion_on_one_baseline(make_study):
    view = make_study("spend").tree_view
    svg = ElementTree.fromstring(render_dot(build_full_dot(view)))
    bars = svg.find(".//*[@id='box0']").findall("{*}polygon")
    ordinates = np.array([[float(point.split(",")[1]) for point in bar.get("points").split()] for bar in bars])
    heights = np.ptp(ordinates, axis=1)
    assert len(set(ordinates.max(axis=1))) == 1
    assert np.divide(heights, max(heights)) == pytest.approx(view.counts[0] / view.counts[0].max(), abs=0.06)


def test_bands_are_in_order_with_darker_colours_and_a_mean(make_study):
    study = make_study("spend", preparation={"target_cuts": [40, 80, 120]})
    view = study.tree_view
    assert view.class_order == [0, 1, 2, 3]
    brightness = [np.dot(list(bytes.fromhex(colour[1:])), [0.2, 0.7, 0.1]) for colour in view.class_colours]
    assert brightness == sorted(brightness, reverse=True)
    assert view.get_caption(0).totals == [f"Mean spend: {study.target_values.mean():.1f}"]


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_a_stored_view_draws_and_summarizes_as_the_original(make_study, target):
    view = make_study(target).tree_view
    with speaking("zh_CN"):
        stored = TreeView.from_dict(json.loads(json.dumps(view.to_dict(), allow_nan=False)))
        assert build_full_dot(stored) == build_full_dot(view)
        assert build_node_summary(stored, 1) == build_node_summary(view, 1)


def test_a_version_1_view_keeps_its_texts_counts_and_classes():
    view = TreeView.from_dict(
        {
            "parents": [-1, 0, 0],
            "counts": [[70, 30], [65, 5], [5, 25]],
            "labels": [0, 0, 1],
            "rules": [0, 1, 2],
            "leaves": [2, 1, 1],
            "classes": ["no", "yes"],
            "positive": 1,
            "texts": ["All rows", "calls ≤ 3", "calls > 3"],
            "edited": [0],
        }
    )
    root, _left, right = list_boxes(view)
    assert root.is_edited and not view.describe_outcome(root)
    assert (right.text, view.describe_counts(right)) == ("calls > 3", "yes 83.3% · 30 rows")
    assert view.describe_outcome(right) == "→ yes · rule 2" and view.get_colour(right) == ORANGE
    assert [row[1] for row in build_node_summary(view, 2)[-1].rows] == [5, 25]
