from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.models.stored_conditions import Edit, NamedCondition, RuleNote
from analytics.study.analysis import Analysis
from analytics.study.settings_merge import list_changed_paths, merge_settings
from analytics.tables.related.settings import RelatedTable, Summary
from analytics.tables.settings import RowFilter

FIRST_RULE, SECOND_RULE = ((NamedCondition(field="calls", low=low),) for low in (1, 2))


def set_value(path, value):
    return lambda analysis: analysis.with_setting(path, value)


def change_field(name, **values):
    return lambda analysis: analysis.but(preparation=analysis.preparation.changing(name, **values))


def append_item(path, item):
    return lambda analysis: analysis.with_setting(path, (*analysis.get_setting(path), item))


def remove_item(path, item):
    return lambda analysis: analysis.with_setting(
        path, [other for other in analysis.get_setting(path) if other != item]
    )


BASE = Analysis(target="churn", preparation={"filters": [RowFilter(field="age", low=18)]})
INDEPENDENT_CHANGES = [
    set_value("question", "Who leaves?"),
    set_value("model.max_depth", 3),
    set_value("model.min_cases", 10),
    set_value("reading.header_rows", 2),
    change_field("plan", role="ignored"),
    change_field("plan", missing_codes=("none",)),
    change_field("calls", kind="category"),
    append_item("preparation.filters", RowFilter(field="calls", high=9)),
    append_item("preparation.filters", RowFilter(field="plan", categories=("basic",))),
    remove_item("preparation.filters", RowFilter(field="age", low=18)),
    append_item("screening.overrules", ("plan", True)),
    append_item("screening.overrules", ("calls", False)),
    append_item("model.costs", ("yes", "no", 2)),
    append_item("model.costs", ("no", "yes", 3)),
    append_item("edits", Edit(place=FIRST_RULE)),
    append_item("edits", Edit(place=SECOND_RULE)),
    append_item("rule_notes", RuleNote(place=FIRST_RULE, name="first")),
    append_item("rule_notes", RuleNote(place=SECOND_RULE, name="second")),
]


def apply_changes(changes):
    return reduce(lambda analysis, change: change(analysis), changes, BASE)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(["ours", "theirs", "both", "neither"]), min_size=18, max_size=18), st.booleans())
def test_independent_changes_merge_as_if_made_in_sequence(sides, prefer_ours):
    def apply_sides(*names):
        return apply_changes(change for change, side in zip(INDEPENDENT_CHANGES, sides, strict=True) if side in names)

    merged, conflicts = merge_settings(
        BASE, apply_sides("ours", "both"), apply_sides("theirs", "both"), prefer_ours=prefer_ours
    )
    expected = apply_sides("ours", "theirs", "both")
    assert not conflicts
    for path in list_changed_paths(merged, expected):  # only the order within a list may differ
        assert sorted(merged.get_setting(path), key=repr) == sorted(expected.get_setting(path), key=repr)


@pytest.mark.parametrize(
    ("our_change", "their_change", "path", "key"),
    [
        (set_value("model.max_depth", 1), set_value("model.max_depth", 2), "model.max_depth", None),
        (change_field("plan", role="id"), change_field("plan", role="ignored"), "preparation.changes.role", "plan"),
        (
            append_item("rule_notes", RuleNote(place=FIRST_RULE, name="ours")),
            append_item("rule_notes", RuleNote(place=FIRST_RULE, name="theirs")),
            "rule_notes.name",
            FIRST_RULE,
        ),
        (
            set_value("preparation.filters", ()),
            set_value("preparation.filters", [RowFilter(field="age", low=21)]),
            "preparation.filters",
            "age",
        ),
        (set_value("model.costs", [("yes", "no", 2)]), set_value("target", "plan"), "target", None),
    ],
)
def test_a_conflict_takes_one_side_and_keeps_the_other_changes(our_change, their_change, path, key):
    others = set_value("question", "ours"), set_value("partition.seed", 5)
    ours, theirs = apply_changes([our_change, others[0]]), apply_changes([their_change, others[1]])
    for prefer_ours, winner in ((True, our_change), (False, their_change)):
        merged, conflicts = merge_settings(BASE, ours, theirs, prefer_ours=prefer_ours)
        assert merged == apply_changes([winner, *others])
        assert [(conflict.path, conflict.key) for conflict in conflicts] == [(path, key)]


def make_formulas(text):
    """Return an analysis with a formula per word of `text`: "a b=2" is a = 1, then b = 2."""
    formulas = [{"name": word[0], "expression": word[2:] or "1"} for word in text.split()]
    return Analysis(preparation={"formulas": formulas})


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("a=2 b c", "a b c=3", "a=2 b c=3"),
        ("a b c x", "a b c y", "a b c y x"),
        ("a x b=x c", "y a b c", "y a x b=x c"),
        ("a c", "a b c=3 y", "a c=3 y"),
        ("c a=c b", "a b=3 c y", "c a=c b=3 y"),
        ("a b c=3 x", "b a c", "b a c=3 x"),
        ("a b c x=2", "a c x=2", "a c x=2"),
    ],
)
def test_formulas_merge_by_name_and_keep_their_order(ours, theirs, expected):
    sides = map(make_formulas, ("a b c", ours, theirs))
    assert merge_settings(*sides, prefer_ours=False) == (make_formulas(expected), [])


@pytest.mark.parametrize(
    ("ours", "theirs", "path", "key"),
    [
        ("a=2 b", "a=3 b", "preparation.formulas.expression", "a"),
        ("b", "a=3 b", "preparation.formulas", "a"),
        ("a=2 b", "b", "preparation.formulas", "a"),
        ("a b x=2", "a b x=3", "preparation.formulas", "x"),
    ],
)
def test_two_changes_of_one_formula_conflict(ours, theirs, path, key):
    for prefer_ours, winner in ((True, ours), (False, theirs)):
        merged, conflicts = merge_settings(*map(make_formulas, ("a b", ours, theirs)), prefer_ours=prefer_ours)
        assert merged == make_formulas(winner)
        assert [(conflict.path, conflict.key) for conflict in conflicts] == [(path, key)]


def test_related_tables_merge_choice_by_choice():
    low, high, total = (Summary(statistic=statistic, column="gb") for statistic in ("min", "max", "sum"))
    usage = RelatedTable(name="usage", file="usage.csv", added=(total,))
    left, calls = RelatedTable(name="left", file="left.csv"), RelatedTable(name="calls", file="calls.csv")
    base = Analysis(recipe={"tables": [usage, left]})
    ours = Analysis(recipe={"tables": [usage.but(file="july.csv", added=[low]), left, calls]})
    theirs = Analysis(recipe={"tables": [usage.but(key="id", added=[total, high])], "as_of": "2024-06-30"})
    expected = [usage.but(file="july.csv", key="id", added=[high, low]), calls]
    assert merge_settings(base, ours, theirs, prefer_ours=False) == (theirs.with_setting("recipe.tables", expected), [])


def test_a_fixed_as_of_date_conflicts_with_a_column_of_dates():
    ours, theirs = Analysis(recipe={"as_of": "2024-06-30"}), Analysis(recipe={"as_of_column": "applied"})
    for prefer_ours, winner in ((True, ours), (False, theirs)):
        merged, conflicts = merge_settings(Analysis(), ours, theirs, prefer_ours=prefer_ours)
        assert (merged, [conflict.path for conflict in conflicts]) == (winner, ["recipe.as_of"])
