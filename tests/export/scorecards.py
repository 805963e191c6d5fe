"""Random scorecards over the fields of `models`, and the comparison of any export's scores with `Model.score`."""

from math import inf, nextafter

import numpy as np
import pandas as pd

from analytics.models.conditions import Condition
from analytics.models.encoding import Cases, encode_inputs
from analytics.models.model import Model
from analytics.models.scorecard import Term
from analytics.models.scorecard_building import build_scorecard
from analytics.tables.schema import Field
from tests.export.models import FIELDS, SPECIAL_TEXTS, create_frame, create_raw_rows, create_target


def create_scorecard_model(terms, fields, frame, scale=None, intercept=-0.5):
    """Return a model of `terms`, counted on `frame`. With `scale`, the target is a number of about that size."""
    labels = np.random.default_rng(0).integers(0, 2, len(frame), np.int32)
    target = create_target() if scale is None else Field(name="spend", kind="number")
    cases = Cases(tuple(fields), target, encode_inputs(frame, fields), labels if scale is None else labels * scale)
    scaled_terms = [term._replace(weight=term.weight * (scale or 1)) for term in terms]
    scorecard = build_scorecard(scaled_terms, intercept * (scale or 1), cases)
    return Model("scorecard", cases.fields, target, scorecard, positive=1 if scale is None else 0)


def create_random_scorecard(seed, term_count, scale=None, has_ties=False):
    """Return a model whose thresholds are values of `create_raw_rows`. With `has_ties`, many impacts are equal."""
    rng, frame = np.random.default_rng(seed), create_raw_rows(edge_cases=False)
    inputs = encode_inputs(frame, FIELDS)

    def create_condition(index):
        or_missing, count = bool(rng.random() < 0.3), len(FIELDS[index].categories)
        if count:
            codes = rng.choice(count, rng.integers(1, count), replace=False).tolist()
            return Condition(index, categories=frozenset(codes), or_missing=or_missing)
        cut = float(rng.choice(pd.Series(inputs.get_column(index)).dropna()))
        return Condition(index, *[(-inf, cut), (cut, inf)][rng.integers(2)], or_missing=or_missing)

    def create_term():
        indices = rng.choice(len(FIELDS), 2 if rng.random() < (0.7 if has_ties else 0.25) else 1, replace=False)
        weight = rng.choice([-0.5, 0.5]) if has_ties else rng.normal(0, 0.6)
        return Term(tuple(map(create_condition, indices.tolist())), float(weight))

    return create_scorecard_model([create_term() for _ in range(term_count)], FIELDS, frame, scale)


def create_odd_scorecard():
    """Return a model with odd names and values, and special codes at 0 and 999; and rows for each of its lines."""
    fields = [
        Field(name='plan "name" <x> & y', kind="category", categories=SPECIAL_TEXTS),
        Field(name="=1+2 积分", kind="number"),
    ]
    terms = [Term((Condition(0, categories=frozenset([code])),), code / 9) for code in range(len(SPECIAL_TEXTS))]
    terms += [Term((Condition(1, nextafter(code, -inf), code),), 1 + code / 999) for code in (0.0, 999.0)]
    terms += [Term((Condition(0, categories=frozenset(range(0, 20, 2))), Condition(1, low=0.1 + 0.2)), 0.7)]
    texts = [*SPECIAL_TEXTS, "new", None, "a*", "?"] * 2
    numbers = np.resize([0.0, -1e-9, 0.3, 0.31, 998.5, 999.0, 999.5, np.nan], len(texts))
    frame = create_frame(**{fields[0].name: texts}).assign(**{fields[1].name: numbers})
    return create_scorecard_model(terms, fields, frame, intercept=-2), frame


def assert_same_columns(actual, expected):
    """Assert that `actual` has each column of `expected`, with the same values in the same order."""
    for name, column in expected.items():
        if column.dtype == "category":
            texts = (values.astype(object).where(values.notna(), None).tolist() for values in (actual[name], column))
            assert next(texts) == next(texts), name
        else:
            np.testing.assert_allclose(actual[name].astype(float), column.astype(float), 1e-12, 1e-12, err_msg=name)


def assert_query_agrees(engine, model, frame):
    engine.load_frame(frame)
    scored, expected = engine.run_query(model.to_sql("customers", engine.dialect)), model.score(frame)
    assert list(scored) == [*frame, *expected]
    assert_same_columns(scored.sort_values("id"), expected)
