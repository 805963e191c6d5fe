"""Synthetic models of any shape, and raw tables that exercise every path through them."""

import json

import numpy as np
import pandas as pd
lazy import jpmml_evaluator
lazy import pypmml

from analytics.export.pmml import list_input_fields
from analytics.models.conditions import Condition, Rule
from analytics.models.ensemble import combine_members
from analytics.models.model import Model
from analytics.models.rule_set import RuleSet
from analytics.models.tree import SPREAD, Node, flatten_tree
from analytics.models.tree_predictor import TreePredictor
from analytics.tables.schema import Field, format_label

START = 1_700_000_000.0
FIELDS = (
    Field(name="minutes", kind="number"),
    Field(name="age", kind="number", missing_codes=("-1", "999")),
    Field(name="joined", kind="date"),
    Field(name="plan", kind="category", categories=("basic", "Basic", "gold", "套餐", "other")),
    Field(
        name="region",
        kind="category",
        categories=("north", "south", "rest"),
        merges=(("east", "rest"), ("west", "rest")),
        missing_codes=("unknown",),
    ),
    Field(name="grade", kind="ordered", categories=tuple("12345678")),
)
_VALUES = {
    "minutes": np.random.default_rng(0).normal(100, 50, 60),
    "age": np.arange(18.0, 70),
    "joined": START + 86400 * np.arange(40) + 0.25 * (np.arange(40) % 3),
}
SPECIAL_TEXTS = (
    *("a*b*c", "> 50", 'O\'Neil, "Pat"', "<b>R&D</b>", "=1+2", "back\\", "\\'; DROP TABLE customers; --", "50%_\\%"),
    *(
        "${spark.app.name}",
        "{x}",
        "two\nlines",
        "a\tb",
        "a\r\nb",
        "NULL",
        "null",
        "套餐",
        "😀",
        "😎",
        "cafe",
        "café",
        "Cafe",
        "a",
        "a ",
    ),
)


def create_target(classes=2):
    return Field(name="churn", kind="category", categories=("no", "yes", *map(str, range(2, classes))))


def create_leaf(*counts, **options):
    counts = np.array(counts, float)
    return Node(counts, counts / counts.sum(), **options)


def create_split(field, *children, routes=None, **options):
    node = create_leaf(*sum(child.counts for child in children), **options)
    node.field, node.children = field, list(children)
    node.routes = None if routes is None else np.array(routes, np.int32)
    return node


def create_tree_model(root, fields, loss=None, smoothing=1.0):
    return Model(
        "c50", tuple(fields), create_target(len(root.counts)), TreePredictor(flatten_tree(root)[0]), loss, smoothing
    )


def create_category_model(field, classes=2):
    """Return a tree with a leaf per category of `field`."""
    count = len(field.categories)
    leaves = [create_leaf(*(1 + (index + 1) * np.eye(classes)[index % classes])) for index in range(count)]
    return create_tree_model(create_split(0, *leaves, routes=range(count)), [field])


def create_frame(**columns):
    """Return a frame of object `columns`, and an `id` column that numbers the rows."""
    frame = pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in columns.items()})
    return frame.assign(id=range(len(frame)))


def create_threshold_model(field, *cuts):
    """Return a tree that splits `field` at each of `cuts`."""
    leaves = [create_leaf(index + 1, 3, upper=cut) for index, cut in enumerate([*cuts, np.inf])]
    return create_tree_model(create_split(0, *leaves), [field])


def create_missing_test_model():
    """Return a tree with "is missing" tests on a number and on a one-category flag, and rows for every path."""
    fields = [Field(name="debt", kind="number"), Field(name="flag", kind="category", categories=("是",)), FIELDS[0]]
    by_minutes = create_split(2, create_leaf(9, 1, upper=5.0), create_leaf(2, 3, upper=np.inf))
    by_flag = create_split(1, by_minutes, create_leaf(1, 4), routes=[0], missing_branch=1, upper=np.inf)
    model = create_tree_model(create_split(0, create_leaf(1, 7, upper=np.nan), by_flag, missing_branch=0), fields)
    flags, minutes = ["是", None, "是", "是", "是"], [1.0, 1.0, 1.0, 9.0, None]
    return model, create_frame(debt=[None, 1.5, 1.5, 1.5, 1.5], flag=flags, minutes=minutes)


def create_random_tree(rng, leaves, classes=2, spread=1.0, chain=False):
    """`spread` is the share of tests that spread missing values. With `chain`, the depth equals the test count."""
    root = Node(np.zeros(classes), np.zeros(classes))
    open_leaves = [(root, dict(_VALUES))]
    while len(open_leaves) < leaves:
        node, values = open_leaves.pop(-1 if chain else rng.integers(len(open_leaves)))
        node.field = int(rng.integers(len(FIELDS)))
        field, count = FIELDS[node.field], int(rng.choice([2, 2, 2, 3]))
        node.children = [Node(np.zeros(classes), np.zeros(classes)) for _ in range(count)]
        node.missing_branch = SPREAD if rng.random() < spread else int(rng.integers(count))
        if field.is_categorical:
            node.routes = rng.integers(-1 if rng.random() < 0.3 else 0, count, len(field.categories)).astype(np.int32)
            open_leaves += [(child, values) for child in node.children]
            continue
        has_missing_branch = node.missing_branch != SPREAD and count == 3  # takes missing values alone
        range_children = [
            child for index, child in enumerate(node.children) if not has_missing_branch or index != node.missing_branch
        ]
        pool, low = values[field.name], -np.inf
        for child, upper in zip(
            range_children, [*np.sort(rng.choice(pool, len(range_children) - 1)), np.inf], strict=True
        ):
            child.upper, inside, low = upper, pool[(pool > low) & (pool <= upper)], upper
            open_leaves.append((child, values | {field.name: inside if len(inside) else pool}))
        open_leaves[:0] = [(node.children[node.missing_branch], values)] if has_missing_branch else []
    nodes = flatten_tree(root)[1]
    for node in reversed(nodes):
        leaf_counts = rng.integers(0, 4, classes) * (
            rng.random(classes) < 2 / classes
        )  # so ties and empty leaves are common
        node.counts = sum(child.counts for child in node.children) if node.children else leaf_counts.astype(float)
    root.counts = root.counts + (not root.counts.any())
    root.values = root.counts / root.counts.sum()
    for node in nodes:
        for child in node.children:
            child.values = child.counts / child.counts.sum() if child.counts.any() else node.values
    return TreePredictor(flatten_tree(root)[0])


def create_random_rule_set(rng, count, classes=2):
    def create_condition(field_index):
        field = FIELDS[field_index]
        if field.is_categorical:
            codes = rng.choice(len(field.categories), rng.integers(1, len(field.categories) + 1), replace=False)
            return Condition(field_index, categories=frozenset(codes.tolist()))
        low, high = np.sort(rng.choice(_VALUES[field.name], 2, replace=False)).tolist()
        return Condition(field_index, *[(low, high), (-np.inf, high), (low, np.inf)][rng.integers(3)])

    def create_rule():
        conditions = tuple(map(create_condition, rng.choice(len(FIELDS), rng.integers(1, 5), replace=False).tolist()))
        class_index, counts = int(rng.integers(classes)), rng.integers(0, 3, classes).astype(float)
        counts[class_index] += rng.integers(1, 4)
        return Rule(conditions, class_index, counts, round((counts[class_index] + 1) / (counts.sum() + 2), 3))

    uncovered = rng.integers(0, 9, classes).astype(float)
    rules = tuple(create_rule() for _ in range(count))
    return RuleSet(rules, int(rng.integers(classes)), uncovered, uncovered + rng.integers(20, 90, classes))


def create_random_model(seed, size, classes=2, trials=1, rules=False, costs=False, decision="vote", **shape):
    rng = np.random.default_rng(seed)
    create_member = create_random_rule_set if rules else create_random_tree
    members = tuple(create_member(rng, size, classes, **shape) for _ in range(trials))
    loss = rng.integers(1, 4, (classes, classes)) * (1 - np.eye(classes)) if costs else None
    smoothing = 1.0 if shape.get("spread", 1) else 0.0
    return Model("c50", FIELDS, create_target(classes), combine_members(members, decision), loss, smoothing)


def create_raw_rows(count=300, seed=1, missing=0.12, edge_cases=True):
    """Return values at and just above the thresholds; with `edge_cases`, also infinities, NaN and padding."""
    rng = np.random.default_rng(seed)

    def draw_values(values, missing_values):
        pool = np.array([*values, *missing_values], object)
        probabilities = [(1 - missing) / len(values)] * len(values) + [missing / len(missing_values)] * len(
            missing_values
        )
        return pd.Series(pool[rng.choice(len(pool), count, p=probabilities)], dtype=object)

    minutes, joined = _VALUES["minutes"], _VALUES["joined"]
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "minutes": draw_values(
                [*minutes.tolist(), *np.nextafter(minutes, np.inf).tolist()],
                [None, *([np.nan, np.inf, -np.inf] if edge_cases else [])],
            ),
            "age": draw_values(range(18, 70), [None, -1, 999]),
            "joined": pd.to_datetime(
                draw_values(np.round(np.r_[joined, joined + 0.001] * 1000), [np.nan]).astype(float), unit="ms"
            ),
            "plan": draw_values(FIELDS[3].categories, [None, "", "new", *(["GOLD", " gold "] if edge_cases else [])]),
            "region": draw_values(["north", "south", "east", "west", "rest"], [None, "unknown", "moon"]),
            "grade": draw_values(range(1, 9), [None, 9]),
        }
    )


def assert_same_scores(scored, expected):
    assert scored["rule"].astype(float).fillna(0).tolist() == expected["rule"].fillna(0).tolist()
    if expected["prediction"].dtype == float:
        np.testing.assert_allclose(scored["prediction"].astype(float), expected["prediction"], rtol=1e-14)
        return
    assert scored["prediction"].tolist() == expected["prediction"].tolist()
    for name in ("confidence", "probability"):
        np.testing.assert_allclose(scored[name].astype(float), expected[name], rtol=0, atol=1e-11)


def assert_sql_agrees(engine, model, frame, dialect=None):
    engine.load_frame(frame)
    assert_loaded_sql_agrees(engine, model, frame, dialect)


def assert_loaded_sql_agrees(engine, model, frame, dialect=None):
    """`frame` is already loaded as the table `customers`."""
    scored = engine.run_query(model.to_sql("customers", dialect or engine.dialect)).sort_values("id")
    added = ["prediction", "rule"] if model.is_regression else ["prediction", "confidence", "rule", "probability"]
    assert list(scored.columns) == [*frame.columns, *added]
    assert_same_scores(scored, model.score(frame))


def to_pmml_inputs(model, frame):
    """Return the tested columns with dates as seconds, and categories as text."""
    columns = {}
    for field in list_input_fields(model):
        column = frame[field.name]
        if field.kind == "date":
            column = (column - pd.Timestamp(0)).dt.total_seconds()
        columns[field.name] = [
            None if pd.isna(value) else format_label(value) if field.is_categorical else value
            for value in column.tolist()
        ]
    return [{name: values[row] for name, values in columns.items()} for row in range(len(frame))]


def load_in_pypmml(model):
    return pypmml.Model.fromString(model.to_pmml())


def evaluate_with_pypmml(document, rows):
    """The rows are passed as JSON, since pypmml rounds a DataFrame's numbers."""
    request = json.dumps({"columns": list(rows[0]), "data": [list(row.values()) for row in rows]})
    response = json.loads(pypmml.Model.fromString(document).predict(request))
    return pd.DataFrame(response["data"], columns=response["columns"])


def evaluate_with_jpmml(document, rows):
    evaluator = jpmml_evaluator.make_evaluator(document.encode(), backend="jpype").verify()
    return pd.DataFrame([evaluator.evaluate(row) for row in rows])


def score_with_pypmml(model, frame):
    return evaluate_with_pypmml(model.to_pmml(), to_pmml_inputs(model, frame))


def score_with_jpmml(model, frame):
    return evaluate_with_jpmml(model.to_pmml(), to_pmml_inputs(model, frame))
