"""After any sequence of changes and undos, the listed steps and the rows agree with a naive row-by-row version."""

import random
from collections import Counter

import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.settings_file import parse_settings, settings_json
from analytics.study.analysis import Analysis
from analytics.study.preparation_edits import add_filter, merge_categories, replace_preparation
from analytics.study.study import Study
from analytics.tables.settings import RowFilter
from analytics.tables.values.encoding import encode_categories

VALUES = {
    "plan": ["a", "b", "c", "d", "e", "f", None],
    "region": ["north", "south", "east", "west"],
    "calls": [0, 1, 2, 3, 99, None],
    "outcome": ["stayed", "moved", "paused", "quit", "unknown", None],
}
CATEGORICAL = ["plan", "region", "outcome"]
POSITIVE = "paused"


class NaivePreparation:
    """Holds each cell's category and each filter's values, as the user saw them when she made the change."""

    def __init__(self, rows):
        self.rows = rows
        self.codes = {}
        self.names = {field: {value: value for value in VALUES[field] if value} for field in CATEGORICAL}
        self.filters = []  # (field, the values that match, exclude)
        self.drop_duplicates, self.most_missing = False, None

    def get_source_value(self, row, field):
        return None if str(row[field]) in self.codes.get(field, ()) else row[field]

    def get_cell(self, row, field):
        value = self.get_source_value(row, field)
        return self.names[field][value] if field in CATEGORICAL and value else value

    def list_values(self, field, categories):
        return {row[field] for row in self.rows if self.get_cell(row, field) in categories}

    def list_categories(self, field):
        return sorted({self.get_cell(row, field) for row in self.rows} - {None})

    def merge_categories(self, field, members, name):
        names = self.names[field]
        moved = [value for value in names if names[value] in members]
        if name in names and name not in moved and names[name] != name:  # the name of a value in another category
            name = next(f"{name} ({n})" for n in range(2, 99) if f"{name} ({n})" not in names.values())
        names.update(dict.fromkeys(moved, name))

    def run_steps(self):
        """Return the kept row indices, and (kind, key, count) for each step."""
        steps = []
        for field, codes in self.codes.items():
            steps.append(("codes", field, sum(str(row[field]) in codes for row in self.rows)))
        for field, names in self.names.items():
            for name in {name for value, name in names.items() if value != name}:
                count = sum(self.get_cell(row, field) == name != row[field] for row in self.rows)
                steps.append(("merge", (field, name), count))
        kept = list(range(len(self.rows)))
        cells = [tuple(self.get_cell(row, field) for field in VALUES) for row in self.rows]

        def drop_rows(kind, key, dropped):
            steps.append((kind, key, len(dropped)))
            kept[:] = [index for index in kept if index not in dropped]

        for rule in self.filters:
            field, values, exclude = rule
            dropped = {i for i in kept if (self.get_source_value(self.rows[i], field) in values) == exclude}
            drop_rows("filter", rule, dropped)
        if self.drop_duplicates:
            drop_rows("duplicates", None, {index for index in kept if cells.index(cells[index]) < index})
        if self.most_missing is not None:
            drop_rows("empty", None, {index for index in kept if cells[index].count(None) / 4 > self.most_missing})
        return [index for index in kept if cells[index][-1] is not None], steps

    def undo_step(self, kind, key):
        if kind == "codes":
            del self.codes[key]
        elif kind == "merge":
            names = self.names[key[0]]
            names.update({value: value for value in names if names[value] == key[1]})
        elif kind == "filter":
            self.filters.remove(key)
        elif kind == "duplicates":
            self.drop_duplicates = False
        else:
            self.most_missing = None


def pair_steps(study, naive_steps):
    """Return each listed step with its naive counterpart, which is found by the step's wording."""
    remaining, pairs = list(naive_steps), []
    for step in study.list_preparation_steps():
        text = str(step.text)
        if "counts as missing" in text:
            match = next(item for item in remaining if item[:2] == ("codes", step.field))
        elif " merged into " in text:
            match = next(item for item in remaining if item[:2] == ("merge", (step.field, text.split(" into ")[1])))
        else:
            match = next(item for item in remaining if item[0] not in ("codes", "merge"))
            if match[0] == "filter" and match[1][0] in CATEGORICAL:
                assert set(text.split(" is one of ")[1].split(", ")) == match[1][1]
                assert text.startswith("Drop") == match[1][2]
        remaining.remove(match)
        pairs.append((step, match))
    assert not remaining
    return pairs


def apply_random_change(rng, study, naive):
    """Make one change in both versions, and return the new analysis."""
    preparation, field = study.analysis.preparation, rng.choice(CATEGORICAL)
    categories = naive.list_categories(field)
    action = rng.choice(["merge"] * 4 + ["filter"] * 2 + ["undo"] * 3 + ["range", "codes", "duplicates", "empty"])
    if action == "merge" and len(categories) > 2:
        members = rng.sample(categories, 2)
        name = rng.choice([*VALUES[field][:3], *categories, "group", "other"])
        naive.merge_categories(field, members, name)
        return merge_categories(study, field, members, name)
    if action in ("filter", "range"):
        if action == "filter":
            picked, exclude = rng.choice(categories), rng.random() < 0.8
            rule = RowFilter(field=field, categories=[picked], exclude=exclude)
            naive_rule = field, naive.list_values(field, [picked]), exclude
        else:
            high = rng.choice([1, 2, 3])
            rule, naive_rule = RowFilter(field="calls", high=high), ("calls", set(range(high + 1)), False)
        if naive_rule in naive.filters:
            return study.analysis
        naive.filters.append(naive_rule)
        try:
            return add_filter(study, rule)
        except DataError:
            assert not naive.run_steps()[0]
            naive.filters.pop()
    elif action == "codes":
        field, codes = rng.choice([("calls", ["99"]), ("calls", ["99", "-1"]), ("plan", ["f"]), ("region", ["none"])])
        if field != "plan" or (naive.names[field]["f"] == "f" and Counter(naive.names[field].values())["f"] == 1):
            naive.codes[field] = codes
            return replace_preparation(study, preparation.changing(field, missing_codes=codes))
    elif action == "duplicates":
        naive.drop_duplicates = True
        return replace_preparation(study, preparation.but(drop_duplicates=True))
    elif action == "empty":
        naive.most_missing = 0.3
        return replace_preparation(study, preparation.but(most_missing=0.3))
    elif action == "undo" and (pairs := pair_steps(study, naive.run_steps()[1])):
        step, (kind, key, _) = rng.choice(pairs)
        naive.undo_step(kind, key)
        return replace_preparation(study, step.undo(preparation))
    return study.analysis


def assert_agreement(study, naive):
    kept, naive_steps = naive.run_steps()
    for step, (kind, _, count) in pair_steps(study, naive_steps):
        assert step.count == count
        assert count or step.warning, f"{kind} has no effect, and is not shown as such"
    classes = {naive.get_cell(naive.rows[index], "outcome") for index in kept}
    if len(classes) < 2:
        with pytest.raises(DataError, match=r"only one class|No row is left"):
            study.prepared  # noqa: B018
        return
    prepared = study.prepared
    assert prepared.rows.tolist() == kept
    for name in VALUES:
        expected = [naive.get_cell(naive.rows[index], name) for index in kept]
        assert [None if pd.isna(value) else value for value in prepared.frame[name]] == expected
        if (field := prepared.fields[name]).is_categorical:  # a model reads raw and prepared rows alike
            for column in (study.table.frame[name].take(kept), prepared.frame[name]):
                assert [(*field.categories, None)[code] for code in encode_categories(column, field)] == expected
    if (positive := naive.names["outcome"][POSITIVE]) in classes:
        assert prepared.target.categories[study.positive] == positive
        assert dict(study.settings.class_weight)[positive] == 3


@pytest.mark.parametrize("seed", range(25))
def test_steps_and_rows_agree_with_a_naive_version(seed, tmp_path):
    rng = random.Random(seed)
    rows = [{field: rng.choice(values) for field, values in VALUES.items()} for _ in range(150)]
    pd.DataFrame(rows).to_csv(path := tmp_path / "customers.csv", index=False)
    analysis = Analysis(target="outcome", positive=POSITIVE, model={"class_weight": [(POSITIVE, 3)]})
    study, naive = Study(path, analysis), NaivePreparation(rows)
    for _ in range(20):
        study = study.under(parse_settings(settings_json(apply_random_change(rng, study, naive))))
        assert_agreement(study, naive)
