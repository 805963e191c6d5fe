"""The Policy page, run with `AppTest`. tests/browser covers its table and its slider."""

import json
from datetime import date

import pandas as pd
import pytest

from analytics import Analysis
from analytics.policy.settings import Policy, PolicyRule, PolicySettings
from dashboard.storage.store import Store
from dashboard.views import sign_in
from tests.dashboard.test_pages import assert_tabs_differ, click_button, get_conclusion, get_texts, run_without_errors
from tests.dashboard.test_pages import open_page as open_page


class PolicyPage:
    """The page `page_name` of a new analysis of `frame`, whose policy has the rules `conditions`, by name."""

    def __init__(self, open_page, frame, conditions, target, page_name):
        rules = [PolicyRule(name=name, condition=condition) for name, condition in conditions.items()]
        policies = [Policy(name="Current", rules=rules)] if rules else []
        self.store, settings = (
            Store(sign_in.SHARED_USER),
            Analysis(target=target, policy=PolicySettings(policies=policies)),
        )
        self.id = self.store.create_analysis("table.csv", frame.to_csv(index=False).encode(), settings).id
        self.app = open_page(page_name, analysis=self.id)

    @property
    def settings(self):
        return self.store.open_analysis(self.id).analysis.policy

    @property
    def rules(self):
        return [(rule.name, rule.condition, rule.action) for rule in self.settings.active_policy.rules]

    def find_widget(self, kind, label):
        return next(widget for widget in getattr(self.app, kind) if widget.label == label)

    def set_value(self, kind, label, value):
        """Set a widget without a rerun, as when a value is typed just before a click."""
        return self.find_widget(kind, label).set_value(value)

    def submit_value(self, kind, label, value):
        run_without_errors(self.set_value(kind, label, value))

    def select_rule(self, name):
        self.app.session_state["page state"]["policy page"].selected_name = name
        run_without_errors(self.app)


@pytest.fixture
def open_policy(open_page, customers):
    frame = customers.assign(
        joined=pd.Timestamp("2023-01-01") + pd.to_timedelta(customers.index % 365, "D"),
        debt=(customers.index % 50).where(customers.index % 7 > 0),
    )
    return lambda target="churn", page_name="policy", **rules: PolicyPage(open_page, frame, rules, target, page_name)


def test_pickers_write_categories_dates_and_missing_values(open_policy):
    page = open_policy()
    assert "churn" not in page.find_widget("selectbox", "Field 1").options
    for number, name in enumerate(("plan", "joined", "debt"), 1):
        page.submit_value("selectbox", f"Field {number}", name)
        click_button(page.app, "Add a condition")
    page.submit_value("selectbox", "Operator 1", "not in")
    page.submit_value("multiselect", "Value 1", ["<b>gold</b>", "=1+2"])
    page.submit_value("date_input", "Value 2", date(2023, 3, 1))
    page.submit_value("radio", "Conditions", "or")
    page.find_widget("button", "Add the rule").click().run()
    assert page.app.error[0].value.startswith("Give debt a value") and not page.settings.policies
    page.submit_value("checkbox", "or empty", True)
    page.set_value("number_input", "Value 3", 2.5)
    page.set_value("text_input", "Name of the rule", "Mixed")
    click_button(page.app, "Add the rule")
    condition = "plan NOT IN ('<b>gold</b>', '=1+2') OR joined < '2023-03-01' OR (debt <= 2.5 OR debt IS NULL)"
    assert page.rules == [("Mixed", condition, "call")]


def test_a_switch_between_pickers_and_typing_keeps_the_condition(open_policy):
    page = open_policy()
    page.submit_value("selectbox", "Field 1", "calls")
    page.set_value("number_input", "Value 1", 3.0)
    page.submit_value("pills", "How to enter it", "type")
    assert page.find_widget("text_input", "Condition").value == "calls <= 3"
    page.set_value("text_input", "Condition", "calls <= 3 and 100 < minutes")
    page.submit_value("pills", "How to enter it", "pick")
    assert [box.value for box in page.app.number_input] == [3, 100]
    page.submit_value("pills", "How to enter it", "type")
    page.set_value("text_input", "Condition", "minutes / calls > 9")
    for mode in ("pick", "type"):
        page.submit_value("pills", "How to enter it", mode)
    click_button(page.app, "Add the rule")
    assert page.rules[0][1] == "minutes / calls > 9"


def test_a_list_with_an_invalid_line_adds_no_rule(open_policy):
    page = open_policy()
    page.submit_value("pills", "How to enter it", "paste")
    page.submit_value("text_area", "One rule on each line, or rows copied from Excel", "calls > 3\nchurn = 'yes'")
    assert get_texts(page.app, "pk-warning")[0].startswith("Line 2")
    page.find_widget("button", "Add the rules").click().run()
    assert page.app.error and not page.settings.policies
    assert page.app.text_area[0].value == "calls > 3\nchurn = 'yes'"


def test_a_name_typed_just_before_another_change_applies_with_it(open_policy):
    page = open_policy(first="calls > 3", second="minutes > 250")
    page.select_rule("second")
    page.set_value("text_input", "Name of the rule", "Heavy  use")
    page.submit_value("selectbox", "Position", 0)
    page.submit_value("selectbox", "Decision", "review")
    expected = [("Heavy use", "minutes > 250", "review"), ("first", "calls > 3", "reject")]
    assert page.rules == expected
    page.set_value("text_input", "Name of the rule", "Obsolete")
    click_button(page.app, "Delete")
    assert page.rules == expected[1:]
    click_button(page.app, "Undo")
    assert page.rules == expected


def test_an_invalid_rule_shows_its_reason_and_can_be_corrected(open_policy):
    page = open_policy(first="cals > 3")
    assert "invalid rules" in get_texts(page.app, "pk-alert")[0]
    page.select_rule("first")
    assert "Did you mean calls?" in get_texts(page.app, "pk-warning")[-1]
    click_button(page.app, "Edit the condition")
    page.set_value("text_input", "Condition", "calls > 3")
    click_button(page.app, "Save")
    assert page.rules == [("first", "calls > 3", "reject")] and not get_texts(page.app, "pk-alert")


def test_policies_are_copied_renamed_opened_and_deleted(open_policy):
    page = open_policy(first="calls > 3")
    click_button(page.app, "Copy")
    page.submit_value("text_input", "Name of the policy", "*Strict*")
    assert (page.settings.active, page.settings.baseline) == ("*Strict*", "Current")
    assert get_conclusion(page.app).startswith("“*Strict*” approves")
    page.submit_value("selectbox", "Open policy", "Current")
    click_button(page.app, "Delete the policy")
    assert [policy.name for policy in page.settings.policies] == ["*Strict*"]


@pytest.mark.parametrize("target", ["churn", "minutes"])
def test_each_tab_and_the_rule_panel_work_with_a_value_column(open_policy, target):
    page = open_policy(target, first="calls > 3 AND joined >= '2023-02-01'")
    page.submit_value("selectbox", "A column of money, such as the loan's amount", "debt")
    assert "Approved debt" in get_texts(page.app, "pk-figures")[0]
    page.select_rule("first")
    page.submit_value("pills", "Threshold", 1)
    slider = json.loads(page.app.get("bidi_component")[-1].proto.json)
    assert slider["titles"][slider["index"]] == "joined ≥ 2023-02-01"
    assert_tabs_differ(page.app, "policy view-en")


def test_a_node_is_flagged_only_if_its_rate_is_above_average(open_policy):
    page = open_policy(page_name="tree")
    for node in (1, 2):
        page.app.session_state["page state"]["viewer"][2].selected = node
        click_button(run_without_errors(page.app), "Add to the policy")
        assert not [button for button in page.app.button if button.label == "Add to the policy"]
    assert [rule[1:] for rule in page.rules] == [("calls <= 3", "skip"), ("calls > 3", "call")]
