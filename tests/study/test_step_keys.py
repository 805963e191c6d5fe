"""No change of a setting gives a stale result, and a change recomputes only the steps that depend on it."""

import dataclasses
import inspect
import random
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.action_list.candidates import Candidates
from analytics.core.cache import StepCache
from analytics.core.frozen import Frozen
from analytics.core.progress import Progress, track_progress
from analytics.explain.tree_view import TreeView
from analytics.learners.base import Learner
from analytics.policy.matching import RuleMatcher
from analytics.policy.settings import Policy
from analytics.stats.bins.settings import FieldBins
from analytics.study import comparison_steps, model_steps
from analytics.study.scored_file import ScoredFile
from analytics.study.step import CachedStep, StepMethod
from analytics.tables.new_data.files import NewFiles
from analytics.tables.preparation.column_cache import ColumnCache
from analytics.tables.related.staging import StagedRows

POLICY = Policy(
    name="retention",
    rules=[{"name": "calls", "condition": "calls > 3"}, {"name": "plan", "condition": "plan = 'gold' OR income < 16"}],
)
BASE = Analysis(
    target="churn", model={"max_depth": 3}, stability={"period_field": "calls"}, policy={"policies": [POLICY]}
)
CHANGED_VALUES = {
    "question": "Who leaves?",
    "target": "plan",
    "positive": "no",
    "naming.events": [{"target": "churn", "value": "yes", "name": "loss"}],
    "naming.labels": [{"field": "calls", "label": "Service calls", "unit": "a month"}],
    "reading.sheet": "other",
    "reading.encoding": "latin-1",
    "reading.separator": ";",
    "reading.skip_rows": 1,
    "reading.header_rows": 2,
    "reading.decimal": ",",
    "reading.date_order": "mdy",
    "reading.keep_footer": True,
    "reading.keep_na": True,
    "reading.detection_version": 1,
    "sample.uses_rare_rows": False,
    "sample.rare_rows_file": "calls",
    "recipe.tables": [{"name": "calls", "file": "calls"}],
    "recipe.collapse": {"name": "customers"},
    "recipe.as_of": "2024-06-30",
    "recipe.as_of_column": "income",
    "recipe.time_zone": "Asia/Shanghai",
    "recipe.activity_target": {"table": "calls", "days": 30},
    "recipe.language": "zh_CN",
    "preparation.changes": [{"name": "calls", "kind": "category"}],
    "preparation.formulas": [{"name": "calls per income", "expression": "calls / income"}],
    "preparation.filters": [{"field": "calls", "low": 1}],
    "preparation.drop_duplicates": True,
    "preparation.most_missing": 0,
    "preparation.target_cuts": (1,),
    "preparation.target_type": "classes",
    "preparation.amount_detection": False,
    "preparation.merge_target_spellings": False,
    "preparation.extended_id_detection": False,
    "partition.scheme": "folds",
    "partition.share": 0.4,
    "partition.folds": 2,
    "partition.seed": 5,
    "partition.by_customer": False,
    "partition.customer_column": "income",
    "partition.column": "plan",
    "partition.held_values": ("gold",),
    "partition.held_from": 3,
    "screening.max_missing": 0.01,
    "screening.max_categories": 0.01,
    "screening.max_one_category": 0.2,
    "screening.min_variation": 0.4,
    "screening.min_deviation": 5,
    "screening.significance": 1e-6,
    "screening.important_only": True,
    "screening.duplicate_similarity": 0.9,
    "screening.overrules": [("calls", False)],
    "test.first": "calls",
    "test.second": "plan",
    "test.significance": 0.01,
    "bins.fields": [{"field": "calls", "cuts": (1, 3), "special_codes": [{"value": 0}]}],
    "model.method": "cart",
    "model.max_depth": 1,
    "model.min_cases": 40,
    "model.costs": [("yes", "no", 4)],
    "model.class_weight": [("yes", 2)],
    "model.exact_costs": True,
    "model.equal_weights": True,
    "model.preset_version": 1,
    "model.prune_confidence": 0.999,
    "model.max_leaves": 2,
    "model.alpha": 1e-6,
    "model.complexity": 0.2,
    "model.group_categories": False,
    "model.global_pruning": True,
    "model.rules": True,
    "model.trials": 2,
    "model.winnow": True,
    "model.max_terms": 2,
    "model.interactions": False,
    "model.directions": [("calls", "falling")],
    "model.forced_fields": ("income",),
    "model.omitted_fields": ("calls",),
    "model.base_score": 500,
    "model.base_odds": 20,
    "model.points_to_double": 40,
    "presets": False,
    "missing_tests": False,
    "short_thresholds": False,
    "rules.class_form": True,
    "rules.totals": [{"column": "income", "statistic": "expected_sum"}],
    "edits": [{"place": ()}],
    "rule_notes": [{"place": (), "name": "everyone"}],
    "evaluation.cutoff": 0.9,
    "evaluation.contact_cost": 1,
    "evaluation.save_value": 2,
    "evaluation.save_rate": 0.5,
    "evaluation.profit_kind": "lending",
    "evaluation.loss_per_bad": 5,
    "evaluation.margin_per_good": 1,
    "evaluation.goal_error": 3,
    "evaluation.goal": "recall",
    "evaluation.goal_level": 0.5,
    "evaluation.goal_depth": 0.5,
    "policy.policies": [{"name": "strict", "rules": [{"name": "low income", "condition": "income < 20"}]}],
    "policy.active": "other",
    "policy.baseline": "other",
    "policy.value_column": "income",
    "stability.period_field": "income",
    "stability.month_field": "calls",
    "stability.unit": "quarter",
    "stability.baseline_periods": 1,
    "stability.in_report": False,
    "search.direction": "lowest",
    "search.count": 1,
    "search.max_conditions": 1,
    "search.min_share": 0.3,
    "search.max_share": 0.1,
    "action_list.top": 7,
    "action_list.value_column": "income",
    "action_list.rank_by": "score",
    "action_list.lowest_first": True,
    "action_list.id_column": "plan",
    "action_list.skip_events": False,
    "action_list.control_size": 3,
    "action_list.seed": 2,
    "action_list.action": "review",
    "all_rows": [{"name": "audit", "digest": "0" * 64, "counted_at": "2024-06-30T00:00:00Z", "result": "{}"}],
    "compare_requested": True,
    "disclosed_fields": ("customer_id",),
}
STEPS = dict(inspect.getmembers(Study, lambda member: isinstance(member, CachedStep)))


def list_setting_paths(settings, prefix=""):
    for name, value in settings:
        yield from list_setting_paths(value, f"{prefix}{name}.") if isinstance(value, Frozen) else [prefix + name]


def get_arguments(study, name):
    if not isinstance(STEPS[name], StepMethod):
        return ()
    return {
        "list_sheets": (study.source,),
        "list_frequent_labels": ("plan",),
        "compute_associations": (("calls", "income"),),
        "_compute_bin_table": (FieldBins(field="calls", cuts=(1, 3)),),
        "compute_profile": ("calls",),
        "run_pair_test": ("calls", "churn"),
        "_list_preparation_steps": (frozenset(),),
        "_is_leak": ("calls",),
        "_match_condition": ("calls > 3",),
        "count_unknown_rows": ("income > 20",),
        "_sum_condition": ("calls > 3",),
        "_search_remaining_rows": (("income < 12",),),
        "match_policy": (POLICY,),
        "evaluate_policy": (POLICY,),
        "_predict_undated_scores": ((),),
        "measure_policy_stability": (POLICY,),
        "compare_policies": (POLICY, POLICY.but(rules=POLICY.rules[1:])),
        "sweep_threshold": (POLICY, 0, 0),
        "score_splits": (0,),
        "_build_sql": ("customers", "sqlite", ("calls", "income", "plan", "customer_id"), frozendict(), None, "en"),
        "verify_sql": ("sqlite",),
        "_score_new_file": (NewFiles(study.source), ""),
        "_open_new_table": (NewFiles(study.source), frozenset()),
        "scan_candidates": (None,),
        "read_excluded_ids": (study.source, "customer_id"),
        "_build_action_list": ((), None),
        "_rank_customers": ((), None, 50),
    }[name]


def serialize_value(value):
    """Return `value` as nested lists and strings, which compare by content."""
    match value:
        case np.ndarray():
            return repr(value.tolist())
        case pd.DataFrame() | pd.Series():
            return value.to_csv()
        case pd.Index():
            return repr(value.tolist())
        case Learner():
            return serialize_value([value.cases, value.get_unpruned_tree()])
        case ColumnCache():
            return None
        case RuleMatcher():
            return serialize_value([value.columns, value.rows, value.as_of, value.private_fields])
        case StagedRows():
            return value.read_partition(0).to_pydict()
        case TreeView():
            return value.to_dict()
        case ScoredFile():
            return [value.path.read_text(encoding="utf-8"), serialize_value(value.summary)]
        case Candidates():
            return serialize_value([*value.iter_batches(), value.id_column, value.value_column, value.scores])
        case list() | tuple():
            return list(map(serialize_value, value))
        case set() | frozenset():
            return sorted(value)
        case dict():
            return serialize_value(list(value.items()))
    if callable(value):
        return None
    if isinstance(value, Frozen | int) or not hasattr(value, "__dict__"):
        return repr(value)
    names = [name for name in vars(value) if not isinstance(getattr(type(value), name, None), cached_property)]
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    return {name: serialize_value(getattr(value, name)) for name in names}


def run_step(study, name):
    try:
        member = getattr(study, name)
        return serialize_value(member(*get_arguments(study, name)) if isinstance(STEPS[name], StepMethod) else member)
    except DataError as error:
        return str(error)


def get_key(study, name):
    try:
        return study.get_step_key(name, *get_arguments(study, name))
    except DataError:
        return None


def apply_setting(study, path):
    return study.under(study.analysis.with_setting(path, CHANGED_VALUES[path]))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A table with repeated customers, missing values, a rare class and two spellings of it."""
    generator, row_count = np.random.default_rng(0), 240
    calls = generator.poisson(2, row_count)
    income = generator.integers(10, 90, row_count).astype(float)
    is_churned = generator.random(row_count) < np.where((calls > 3) | (income < 16), 0.4, 0.01)
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{index // 2:03}" for index in range(row_count)],
            "calls": calls,
            "income": np.where(generator.random(row_count) < 0.1, np.nan, income),
            "plan": generator.choice(["basic", "gold", "family"], row_count),
            "churn": np.where(is_churned, np.where(np.arange(row_count) % 5, "yes", "Yes"), "no"),
        }
    )
    path = tmp_path_factory.mktemp("steps") / "customers.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture
def memoize_cross_validation(monkeypatch):
    """Run each cross-validation once per distinct content of its arguments.

    These functions get no study, so a setting reaches them only through the arguments, which each step still builds.
    """

    def memoize_function(function):
        results = {}

        def get_result(*arguments):
            if (key := repr(serialize_value(arguments))) not in results:
                results[key] = function(*arguments)
            return results[key]

        return get_result

    monkeypatch.setattr(model_steps, "search_presets", memoize_function(model_steps.search_presets))
    for name in ("cross_validate_variants", "score_rivals", "find_better_method"):
        monkeypatch.setattr(comparison_steps, name, memoize_function(getattr(comparison_steps, name)))


def test_every_setting_has_a_changed_value():
    assert set(CHANGED_VALUES) == set(list_setting_paths(BASE))
    assert all(BASE.with_setting(path, value) != BASE for path, value in CHANGED_VALUES.items())


@pytest.mark.usefixtures("memoize_cross_validation")
def test_result_is_unchanged_where_a_setting_leaves_the_key_equal(source):
    base = Study(source, BASE)
    keys, results = {name: get_key(base, name) for name in STEPS}, {name: run_step(base, name) for name in STEPS}

    def list_reused_steps(study):
        return [name for name in STEPS if get_key(study, name) == keys[name]]

    combined = Study(source, BASE)  # the changes that affect no key are checked together, to save time
    for path in CHANGED_VALUES:
        fresh = apply_setting(Study(source, BASE), path)
        if (names := list_reused_steps(fresh)) == list(STEPS):
            combined = apply_setting(combined, path)
        else:
            assert [name for name in names if run_step(fresh, name) != results[name]] == [], path
    assert list_reused_steps(combined) == list(STEPS)
    assert [name for name in STEPS if run_step(combined, name) != results[name]] == []


def test_cached_table_follows_every_change_of_the_recipe_and_its_files(source, tmp_path):
    paths = [tmp_path / f"calls_{number}.csv" for number in range(2)]
    for number, path in enumerate(paths):
        rows = [(f"C{index % 90:03}", 202401 + index // 90, index * (number + 1)) for index in range(720)]
        pd.DataFrame(rows, columns=["customer_id", "month", "minutes"]).to_csv(path, index=False)
    table = {"name": "calls", "file": "calls"}
    analysis = BASE.but(recipe={"tables": [table], "as_of": "2024-05-31"})
    warm = Study(source, analysis, attachments={"calls": paths[0]})
    changes = {
        "recipe.as_of": "2024-06-30",
        "recipe.tables": [table | {"windows": [2]}],
        "recipe.language": "zh_CN",
        "target": "minutes",
        "recipe.activity_target": {"table": "calls", "days": 30},
    }
    frames = [warm.table.frame]
    warm = dataclasses.replace(warm, attachments={"calls": paths[1]})
    for path, value in {"question": "", **changes}.items():
        warm = warm.under(warm.analysis.with_setting(path, value))
        assert not warm.table.frame.equals(frames[-1]), path
        frames.append(Study(source, warm.analysis, attachments=warm.attachments).table.frame)
        pd.testing.assert_frame_equal(warm.table.frame, frames[-1])


def test_warm_cache_equals_fresh_study_over_a_sequence_of_changes(source):
    paths = ["model.prune_confidence", "evaluation.cutoff", "screening.significance", "positive", "partition.seed"]
    random.Random(0).shuffle(paths)
    warm = Study(source, BASE.but(partition={"scheme": "folds", "folds": 3}, screening={"important_only": True}))
    for name in STEPS:
        run_step(warm, name)
    for path in paths:
        warm = apply_setting(warm, path)
        fresh = Study(source, warm.analysis)
        assert [name for name in STEPS if run_step(warm, name) != run_step(fresh, name)] == [], path


def test_every_step_succeeds_on_the_base_settings(source):
    study = Study(source, BASE)
    for name, declaration in STEPS.items():
        member = getattr(study, name)
        if isinstance(declaration, StepMethod):
            member(*get_arguments(study, name))
        assert study.is_cached(name, *get_arguments(study, name)) == bool(declaration.capacity), name
    assert study.model.size > 1 and study.settings.class_weight == "balanced"


def test_screening_change_refits_folds_but_keeps_a_model_with_the_same_fields(source):
    study = Study(source, BASE.but(partition={"scheme": "folds", "folds": 3}))
    overruled = study.under(study.analysis.with_setting("screening.overrules", [("calls", True)]))
    assert overruled.model is study.model
    assert overruled.assessment is not study.assessment


def test_upstream_steps_fill_the_cache_first_and_report_their_stages(source):
    events = []

    class RecordingCache(StepCache):
        def handle_miss(self, step, key, compute, capacity, /):
            events.append(f"start {step}")
            result = super().handle_miss(step, key, compute, capacity)
            events.append(f"end {step}: {handle.stage}")
            return result

    with track_progress(Progress()) as handle:
        assert Study(source, BASE, "", RecordingCache()).prepared.target.name == "churn"
    assert events == [
        "start source_table",
        "end source_table: Reading the file",
        "start _column_cache",
        "end _column_cache: Reading the file",
        "start columns",
        "end columns: Preparing the table",
        "start prepared",
        "end prepared: Preparing the table",
    ]


def test_a_none_result_is_cached():
    cache, calls = StepCache(), []
    for _ in range(2):
        assert cache.get("step", "key", lambda: calls.append(1)) is None
    assert calls == [1]
