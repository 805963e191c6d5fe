"""The "New fields" tab, run with `AppTest`."""

from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from analytics import Analysis
from analytics.tables.settings import Preparation
from dashboard.storage import links
from dashboard.storage.store import Store
from dashboard.views import sign_in
from tests.dashboard.test_pages import click_button, get_conclusion, get_texts, run_without_errors, select_each_tab
from tests.dashboard.test_pages import open_page as open_page
from tests.report.test_recipe import related_study as related_study


class FormulaTab:
    """The Prepare page of a new analysis of `frame` with `formulas`, by name."""

    def __init__(self, open_page, frame, formulas):
        preparation = Preparation(formulas=[{"name": name, "expression": text} for name, text in formulas.items()])
        self.store, settings = Store(sign_in.SHARED_USER), Analysis(target="churn", preparation=preparation)
        self.id = self.store.create_analysis("table.csv", frame.to_csv(index=False).encode(), settings).id
        self.app = open_page("prepare", analysis=self.id)
        if tabs := [tabs for tabs in self.app.segmented_control if tabs.key == "prepare part-en"]:
            run_without_errors(tabs[0].set_value("formulas"))

    @property
    def analysis(self):
        return self.store.open_analysis(self.id).analysis

    @property
    def formulas(self):
        return {formula.name: formula.expression for formula in self.analysis.preparation.formulas}

    def set_value(self, kind, label, value):
        """Set a widget without a rerun, as when a value is typed just before a click."""
        return next(widget for widget in getattr(self.app, kind) if widget.label == label).set_value(value)

    def submit_value(self, kind, label, value):
        run_without_errors(self.set_value(kind, label, value))


@pytest.fixture
def open_tab(open_page, customers):
    frame = customers.assign(joined=pd.Timestamp("2023-01-01") + pd.to_timedelta(customers.index % 365, "D"))
    return lambda **formulas: FormulaTab(open_page, frame, formulas)


def test_a_value_typed_just_before_the_click_is_in_the_formula_and_its_chinese_name(open_tab):
    tab = open_tab()
    tab.submit_value("pills", "Kind of field", "flag")
    tab.submit_value("selectbox", "1 where", "calls")
    run_without_errors(tab.app.segmented_control(key="language-switch").set_value("zh_CN"))
    tab.submit_value("number_input", "值", 2.0)
    tab.set_value("number_input", "值", 3.0)
    click_button(tab.app, "添加字段")
    assert tab.formulas == {"calls大于3": "calls > 3"}


def test_the_age_of_a_date_asks_for_the_as_of_date(open_tab):
    tab = open_tab()
    tab.submit_value("pills", "Kind of field", "age")
    tab.submit_value("selectbox", "From the date", "joined")
    assert get_texts(tab.app, "pk-warning") == ["Set the as-of date: the day that the table describes."]
    tab.submit_value("date_input", "As-of date", date(2024, 6, 30))
    assert "2023-01-0117" in get_texts(tab.app, "pk-grid")[0]
    click_button(tab.app, "Add the field")
    assert tab.formulas == {"Months since joined": "MONTHS_BETWEEN(joined, AS_OF())"}


def test_bands_start_at_the_quartiles(open_tab, customers):
    tab = open_tab()
    tab.submit_value("pills", "Kind of field", "bands")
    tab.submit_value("selectbox", "Field to band", "minutes")
    click_button(tab.app, "Add the field")
    cuts = customers["minutes"].quantile([0.25, 0.5, 0.75], interpolation="lower")
    assert tab.formulas == {"minutes band": f"BAND(minutes, {', '.join(f'{cut:g}' for cut in cuts)})"}


def test_invalid_formulas_are_repaired_in_turn(open_tab):
    tab = open_tab(pace="minuets / calls", slow="pace > 100", other="plan + 1")
    assert any(">minuets</mark> / calls" in element.proto.body for element in tab.app.get("html"))
    tab.set_value("text_input", "Formula", "minutes / calls")
    click_button(tab.app, "Save")
    assert get_texts(tab.app, "pk-heading")[0] == "Edit other"
    run_without_errors([button for button in tab.app.button if button.label == "Remove"][-1].click())
    assert tab.formulas == {"pace": "minutes / calls", "slow": "pace > 100"}
    assert "6 input fields" in get_conclusion(tab.app)
    assert tab.app.segmented_control(key="prepare part-en").value == "formulas"


def test_a_formula_becomes_the_target_and_is_removed_with_its_dependents(open_tab):
    tab = open_tab(busy="calls > 3", idle="1 - busy")
    click_button(tab.app, "Use as the target")
    assert tab.analysis.target == "busy"
    assert "It uses the target, so it cannot be an input." in get_texts(tab.app, "pk-note")
    click_button(tab.app, "Remove them all")
    assert tab.formulas == {} and "to predict churn" in get_conclusion(tab.app)


def test_every_page_shows_a_study_with_formulas(open_tab, open_page):
    tab = open_tab(pace="minutes / calls", level="BAND(calls, 1, 3)", due="joined + 30", code="LEFT(plan, 1)")
    run_without_errors(tab.app.segmented_control(key="prepare part-en").set_value("fields"))
    tab.submit_value("selectbox", "Field", "level")
    assert "Definition: BAND(calls, 1, 3)" in get_texts(tab.app, "pk-note")
    for label in select_each_tab(tab.app, "prepare part-en"):
        if label in ("Types, roles and values", "Labels and units"):
            assert tab.app.dataframe[0].value.iloc[-4:, 0].tolist() == list(tab.formulas)
    assert "11 fields" in get_conclusion(open_page("quality", analysis=tab.id))
    assert "level" in open_page("tests", analysis=tab.id).selectbox[0].options
    app = open_page("rules", analysis=tab.id)
    run_without_errors(app.segmented_control(key="rules-part-en").set_value("row"))
    assert "calls" in [widget.label for widget in app.number_input]


def test_summaries_are_fields_on_every_page_and_a_link_shows_the_recipe(open_page, related_study):
    store, source, analysis = Store(sign_in.SHARED_USER), related_study.source, related_study.analysis
    saved = store.create_analysis(source.name, source.read_bytes(), Analysis())
    store.attach_file(saved.id, "payments", related_study.attachments["payments"].read_bytes())
    saved = store.save_analysis(replace(store.open_analysis(saved.id), analysis=analysis))
    app = open_page("prepare", analysis=saved.id)
    run_without_errors(app.selectbox(key="field-en").set_value("payments: mean amount"))
    assert "Definition: The mean of amount over the rows of payments" in get_texts(app, "pk-note")
    assert "payments: mean amount" in open_page("tests", analysis=saved.id).selectbox[0].options
    app = open_page("rules", analysis=saved.id)
    run_without_errors(app.segmented_control(key="rules-part-en").set_value("row"))
    assert any("rows of payments" in widget.help for widget in app.number_input)
    app = open_page("data", share=links.create_link(store, saved.id, related_study, "tree").token)
    assert "2 tables and 2 formulas" in get_conclusion(click_button(app, "Recipe"))
