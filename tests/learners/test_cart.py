import io
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from analytics.learners.levelwise.binary_splits import compute_impurity
from analytics.learners.levelwise.grower import LevelwiseTreeBuilder
from analytics.learners.levelwise.pruning import compute_pruning_alphas
from analytics.models.routing import blend_leaf_values
from tests.learners.support import (
    METHODS,
    build_learner,
    evaluate_node,
    expand_counts,
    fit_method,
    load_sample,
    make_mixed_table,
)


def make_numeric_data(classes, missing_share):
    rng = np.random.default_rng(classes)
    frame = pd.DataFrame(rng.normal(size=(3000, 5)).astype(np.float32)).add_prefix("x")
    target = pd.qcut(frame.x0 + frame.x1 * frame.x2 + rng.normal(size=3000), classes, labels=False)
    return frame.mask(rng.random(frame.shape) < missing_share), target


def is_same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize(("classes", "missing_share"), [(2, 0), (4, 0), (2, 0.15)])
def test_growth_and_pruning_match_scikit_learn(classes, missing_share):
    inputs, target = make_numeric_data(classes, missing_share)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 3000)  # uneven, so that no two splits tie
    values = inputs.to_numpy(copy=True)
    reference = DecisionTreeClassifier(min_weight_fraction_leaf=60 / 3000)
    tree_learner = build_learner("cart", inputs.assign(target=target), weights, min_cases=60)
    tree = tree_learner.get_unpruned_tree()
    assert is_same_partition(
        blend_leaf_values(tree, tree_learner.cases.inputs, tree.values)[1],
        reference.fit(values, target, weights).apply(values),
    )

    # scikit-learn prunes by impurity, not errors. With impurity as the risk, the alphas must match.
    alphas = compute_pruning_alphas(
        tree, compute_impurity(tree.counts, use_gini=True) * tree.counts.sum(axis=1) / tree.counts[0].sum()
    )
    path = reference.cost_complexity_pruning_path(values, target, weights)
    np.testing.assert_allclose(np.unique(alphas), path.ccp_alphas, atol=1e-12)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with rpart")
@pytest.mark.parametrize("name", ["credit_data", "assorted"])
def test_growth_and_pruning_match_rpart(name, tmp_path):
    frame = (
        load_sample(name) if name == "credit_data" else make_mixed_table(3000, 3)[["amount", "calls", "plan", "target"]]
    )
    frame = frame.dropna()
    frame.to_csv(tmp_path / "table.csv", index=False)
    script = """
        tree <- rpart::rpart(target ~ ., read.csv("table.csv", stringsAsFactors = TRUE), cp = 0, minbucket = 60,
                             minsplit = 120, xval = 0)
        write.csv(sapply(c(0.0001, 0.005, 0.02), function(cp) rpart::prune(tree, cp)$where), row.names = FALSE)
    """
    output = subprocess.run(["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    tree_learner = build_learner("cart", frame, min_cases=60)
    for complexity, leaves in zip((0.0001, 0.005, 0.02), pd.read_csv(io.StringIO(output)).T.values, strict=True):
        assert len(set(leaves)) > 2
        assert is_same_partition(tree_learner.fit(complexity).model.score(frame).rule, leaves)


@pytest.mark.parametrize("method", ["cart", "quest"])
def test_cross_validation_keeps_the_signal_and_drops_the_noise(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(6, size=(3000, 6))).add_prefix("x")
    flipped = rng.random(3000) < 0.15
    fit = fit_method(method, frame.assign(target=((frame.x0 > 2) & (frame.x1 > 1)) ^ flipped))
    assert set(fit.tree.field) == {-1, 0, 1} and fit.model.size <= 5
    assert fit.estimated_error == pytest.approx(0.15, abs=0.02)
    assert fit_method(method, frame.assign(target=flipped)).model.size == 1


def test_folds_divide_the_weight_of_identical_rows():
    frame = expand_counts({"a": (90, 10), "b": (10, 90), "c": (80, 20)})
    assert fit_method("cart", frame).estimated_error == pytest.approx(40 / 300)


def test_estimated_error_of_an_overfitted_tree_is_cross_validated():
    inputs, _target = make_numeric_data(2, 0)
    frame = inputs.head(1000).assign(target=np.random.default_rng(0).random(1000) < 0.5)
    fit = fit_method("cart", frame, min_cases=1, complexity=0.0)
    assert fit.tree.counts[fit.tree.find_leaves()].min(axis=1).sum() == 0
    assert fit.estimated_error == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("method", ["cart", "quest", "segment"])
def test_fits_a_table_of_fourteen_rows(method):
    frame = load_sample("textbook_churn")
    assert (fit_method(method, frame).model.score(frame).prediction == frame.target).mean() > 0.8


def test_grows_a_tree_of_depth_over_1000():
    frame = pd.DataFrame({"x": np.arange(1100), "target": np.arange(1100) % 2})
    tree = build_learner("cart", frame, min_cases=1).get_unpruned_tree()
    assert len(tree.find_path(len(tree.field) - 1)) == tree.count_leaves() == 1100


@pytest.mark.parametrize("method", METHODS)
def test_concurrent_callers_grow_no_more_trees_than_one_caller(method, monkeypatch):
    calls, grow_tree = [], LevelwiseTreeBuilder.grow_tree

    def record_growth(*arguments):
        calls.append(arguments)
        time.sleep(0.02)  # lets the other threads reach the same cached property
        return grow_tree(*arguments)

    monkeypatch.setattr(LevelwiseTreeBuilder, "grow_tree", record_growth)
    build_learner(method, make_mixed_table()).fit(None)
    expected_count = len(calls)
    calls.clear()

    shared = build_learner(method, make_mixed_table())
    with ThreadPoolExecutor(5) as pool:
        futures = [
            pool.submit(shared.get_unpruned_tree),
            pool.submit(shared.get_unpruned_tree),
            pool.submit(evaluate_node, shared),
        ]
        futures += [pool.submit(shared.fit, None), pool.submit(shared.fit, None)]
    for future in futures:
        future.result()
    assert len(calls) == expected_count > 0
