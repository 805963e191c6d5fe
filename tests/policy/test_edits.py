"""Editing policies, pasting rules, and how policies follow other settings."""

import pytest

from analytics import DataError
from analytics.policy.settings import MAX_POLICIES, MAX_POLICY_RULES
from analytics.study import formula_edits
from analytics.study import policy_edits as edits
from analytics.study.settings_merge import merge_settings
from tests.policy.random_rules import create_applications, create_study

FRAME = create_applications()


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    naming = {"labels": [{"field": "age", "label": "年龄"}, {"field": "income", "label": "Monthly income"}]}
    return create_study(tmp_path_factory.mktemp("edits"), FRAME, naming=naming)


@pytest.fixture(scope="module")
def study(empty):
    return empty.under(edits.paste_rules(empty, "a: age < 25\nb: income < 0\nc: amount > 1500"))


def list_names(analysis):
    return [rule.name for rule in analysis.policy.active_policy.rules]


@pytest.mark.parametrize(
    ("text", "name", "condition", "action"),
    [
        ("age < 25", "", "age < 25", None),
        ("Young: age < 25 -> review", "Young", "age < 25", "review"),
        ("Young, age < 25, Decline", "Young", "age < 25", "reject"),
        ("IF age < 25 THEN call", "", "age < 25", "call"),
        ("Reject: age < 25", "", "age < 25", "reject"),
        ("- age < 25 (manual review)", "", "age < 25", "review"),
        ("1、低龄：年龄≤24且job＝自由职业，转人工；", "低龄", "age≤24且job＝'自由职业'", "review"),
        ("（2）如果age＜25，则拒绝。", "", "age＜25", "reject"),
        ("3. Age < 25: age < 25", "Age < 25", "age < 25", None),
        ("0.5 < amount / income", "", "0.5 < amount / income", None),
        ("-income > 5", "", "-income > 5", None),
        ("job IN ('fixed', 'part time'), reject", "", "job IN ('fixed', 'part time')", "reject"),
        ("applied > '2024-06-30 12:00'", "", "applied > '2024-06-30 12:00'", None),
        ("Monthly income < 0 call", "", "income < 0", "call"),
        ("序号\t规则名称\t条件\t动作\n1\t低收入\tincome < 0\t人工审核\t去年上线", "低收入", "income < 0", "review"),
        ('Dear\t"""list price"" > 1500"\treject', "Dear", '"list price" > 1500', "reject"),
        ("age < 25\tYoung", "Young", "age < 25", None),
        ("| Name | Rule |\n|---|---|\n| No job | job IS NULL |", "No job", "job IS NULL", None),
    ],
)
def test_pasted_line(empty, text, name, condition, action):
    [rule] = edits.preview_pasted_rules(empty, f"\n{text}\r\n")
    assert (rule.name, rule.condition, rule.action, rule.error) == (name, condition, action, None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Young: agee < 25, reject", "Did you mean age"),
        ("Young\tagee < 25\treject", "Did you mean age"),
        ("job IN ('fixd', 'part time')", "Did you mean 'fixed'"),
        ("income < 0, age < 25", "Line 2"),  # the first condition must not become a name
        ("job IS NULL, age < 25", "Line 2"),
        ("age < 25\tincome < 0", "Line 2"),
        ("age < 25 -> escalate", "Line 2"),
        ("Young\tage < 25\tescalate", "Line 2: The decision “escalate” is unknown"),
    ],
)
def test_invalid_line_adds_no_rule(empty, line, message):
    with pytest.raises(DataError, match=f"No rule was added.*{message}"):
        edits.paste_rules(empty, f"age > 60\n{line}")


def test_default_names_and_actions(empty, tmp_path):
    study = empty.under(edits.paste_rules(empty, "age < 25 AND income < 0\nage > 60 -> review\nage > 65 -> approve"))
    rules = edits.add_rule(study, "age > 66").policy.active_policy.rules
    assert [rule.name for rule in rules] == ["年龄, Monthly income", "年龄", "年龄 2", "年龄 3"]
    assert [rule.action for rule in rules] == ["reject", "review", "approve", "review"]
    churn = create_study(tmp_path, FRAME.replace({"bad": "churned", "good": "stayed"}), "age < 25", positive="churned")
    assert (churn.active_policy.rules[0].action, churn.active_policy.default_action) == ("call", "skip")


def test_move_remove_and_rename_rules(study):
    assert list_names(edits.move_rule(study, 0, 2)) == ["b", "c", "a"]
    assert list_names(edits.move_rule(study, 1, -1)) == ["b", "a", "c"]
    assert list_names(edits.remove_rule(study, 1)) == ["a", "c"]
    assert list_names(edits.edit_rule(study, 1, name=" no  income ")) == ["a", "no income", "c"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda study: edits.edit_rule(study, 0, name="b"), "The name b is taken"),
        (lambda study: edits.edit_rule(study, 0, name=" "), "1 to 100"),
        (lambda study: edits.edit_rule(study, 0, action="ban"), "Use one of"),
        (lambda study: edits.edit_rule(study, 0, condition=" "), "at least one condition"),
        (lambda study: edits.remove_rule(study, 3), "no rule at index 3"),
        (lambda study: edits.move_threshold(study, 0, 1, 5), "no threshold at index 1"),
        (lambda study: edits.select_policy(study, "other"), "There is no policy other"),
        (lambda study: edits.paste_rules(study, "age < 25\n" * MAX_POLICY_RULES), "at most 100 rules; got 103"),
        (lambda study: edits.paste_rules(study, "\n"), "one rule on each line"),
    ],
)
def test_invalid_edit_raises(study, edit, message):
    with pytest.raises(DataError, match=message):
        edit(study)


def test_copy_is_compared_with_its_original(study):
    copy = study.under(edits.copy_policy(study))
    copy = copy.under(edits.remove_rule(copy, 0))
    copy = copy.under(edits.rename_policy(copy, "Looser"))
    assert copy.swap_sets.baseline == study.active_policy
    assert copy.swap_sets.newly_approved.sum().rows == len(
        FRAME.query("age < 25 and not (income < 0 or amount > 1500)")
    )
    swapped = edits.select_policy(copy, "Policy 1").policy
    assert (swapped.active, swapped.baseline) == ("Policy 1", "Looser")
    assert edits.remove_policy(copy).policy.policies == study.analysis.policy.policies


def test_number_of_policies_is_limited(study):
    for _ in range(MAX_POLICIES - 1):
        study = study.under(edits.copy_policy(study))
    with pytest.raises(DataError, match="at most 20 policies"):
        edits.add_policy(study)


def test_rules_follow_a_renamed_formula_and_outlive_a_removed_one(empty):
    study = empty.under(formula_edits.add_formula(empty, "ratio", "amount / income"))
    study = study.under(edits.add_rule(study, "ratio>9且age<30").with_setting("policy.value_column", "ratio"))
    renamed = study.under(formula_edits.edit_formula(study, "ratio", "debt ratio", "amount / income"))
    assert renamed.active_policy.rules[0].condition == '"debt ratio">9且age<30'
    assert renamed.policy_value_column == "debt ratio"
    assert study.under(formula_edits.remove_formula(study, "ratio")).policy_evidence.invalid_rules == [0]


def test_two_tabs_changes_to_different_rules_merge(study):
    ours, theirs = edits.edit_rule(study, 0, enabled=False), edits.add_rule(study, "age > 60", "d")
    merged, conflicts = merge_settings(study.analysis, ours, theirs, prefer_ours=True)
    assert not conflicts and list_names(merged) == ["a", "b", "c", "d"]
    assert not merged.policy.active_policy.rules[0].enabled
    ours, theirs = (edits.move_threshold(study, 0, 0, value) for value in (20, 30))
    [conflict] = merge_settings(study.analysis, ours, theirs, prefer_ours=True).conflicts
    assert (conflict.key, conflict.ours, conflict.theirs) == ("a", "age < 20", "age < 30")
