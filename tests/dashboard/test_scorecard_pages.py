"""Every page with the scorecard as the method."""

import pytest
from streamlit.testing.v1 import AppTest

from analytics.messages import LANGUAGES, speaking
from analytics.report.model_forms import SCORECARD_FORM
from analytics.study.analysis import Analysis
from dashboard.storage.store import Store
from dashboard.views import registry, sign_in
from tests.dashboard.test_pages import APP_PATH, get_conclusion, run_without_errors, select_each_tab
from tests.dashboard.test_pages import open_page as open_page

REFUSALS = {"en": "A scorecard needs two classes", "zh_CN": "评分卡"}
TAB_KEYS = ("scorecard-view", "rules-part", "evaluation view")
PAGES_WITHOUT_MODEL = {"data", "quality", "tests", "prepare", "importance", "compare", "policy", "analyses"}


@pytest.fixture
def create_analysis(customers):
    """Return a function that stores an analysis of a target with the scorecard, and returns its ID."""
    table = customers.assign(spend=(customers["minutes"] / 7 + 3 * customers["calls"]).round(2))

    def create(target):
        analysis = Analysis(target=target, model={"method": "scorecard", "max_terms": 6})
        return (
            Store(sign_in.SHARED_USER).create_analysis("customers.csv", table.to_csv(index=False).encode(), analysis).id
        )

    return create


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_every_page_and_tab_opens_in_each_language(open_page, create_analysis, target):
    analysis_id = create_analysis(target)
    for page_name in registry.PAGES:
        app, conclusions = open_page(page_name, analysis=analysis_id), set()
        for language in LANGUAGES:
            run_without_errors(app.segmented_control(key="language-switch").set_value(language))
            conclusions.add(get_conclusion(app))
            with speaking(language):  # AppTest formats the options again, in this thread
                assert page_name != "tree" or app.title[0].value == str(SCORECARD_FORM.title)
                for key in {item.key for item in app.segmented_control} & {f"{name}-{language}" for name in TAB_KEYS}:
                    assert list(select_each_tab(app, key))
        assert len(conclusions) == len(LANGUAGES), page_name


def test_three_classes_get_a_message_and_can_change_the_method(open_page, create_analysis, monkeypatch):
    analysis_id = create_analysis("plan")
    for page_name in registry.PAGES:
        monkeypatch.setattr(registry, "DEFAULT_PAGE", page_name)
        app = AppTest.from_file(APP_PATH, default_timeout=600)
        app.query_params["analysis"] = analysis_id
        app.run()
        for language in LANGUAGES:
            app.segmented_control(key="language-switch").set_value(language).run()
            assert not app.exception
            refusals = [REFUSALS[language] in error.value for error in app.error]
            assert refusals == ([] if page_name in PAGES_WITHOUT_MODEL else [True]), page_name
        if page_name == "tree":
            tree_app = app
    monkeypatch.setattr(registry, "DEFAULT_PAGE", "tree")
    with speaking("zh_CN"):
        run_without_errors(tree_app.selectbox(key="model.method-zh_CN").set_value("cart"))
    assert tree_app.title[0].value == "决策树" and get_conclusion(tree_app)


def test_a_field_has_one_direction_and_is_not_both_forced_and_left_out(open_page, create_analysis):
    app = open_page("tree", analysis=(analysis_id := create_analysis("churn")))
    for key in ("rising", "falling", "omitted_fields", "forced_fields"):
        run_without_errors(app.multiselect(key=f"scorecard-{key}-en").set_value(["minutes"]))
    model = Store(sign_in.SHARED_USER).open_analysis(analysis_id).analysis.model
    assert (model.directions, model.forced_fields, model.omitted_fields) == (
        (("minutes", "falling"),),
        ("minutes",),
        (),
    )
