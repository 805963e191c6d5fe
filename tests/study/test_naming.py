"""The event's name and the fields' labels."""

import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.messages import speaking
from analytics.models.terminology import Terminology
from analytics.study.naming_edits import relabel_fields, rename_event
from analytics.tables.schema import Field


@pytest.fixture
def study(tmp_path):
    frame = pd.DataFrame({"fee": range(60), "plan": ["a", "b", "c"] * 20, "Churn": ["Yes", "No", "No", "No"] * 15})
    frame.to_csv(tmp_path / "table.csv", index=False)
    return Study(tmp_path / "table.csv", Analysis(target="Churn"))


@pytest.mark.parametrize(
    ("target", "classes", "english", "chinese"),
    [
        ("Churn", ("No", "Yes"), "churn rate", "流失率"),
        ("是否流失", ("否", "是"), "churn rate", "流失率"),
        ("is_default", ("0", "1"), "default rate", "违约率"),
        ("Status", ("good", "bad"), "bad debt rate", "坏账率"),
        ("Churn", ("Yes", "No"), "share of “Churn = No”", "“Churn = No”占比"),
        ("not_churned", ("0", "1"), "share of “not_churned = 1”", "“not_churned = 1”占比"),
        ("good_bad", ("0", "1"), "share of “good_bad = 1”", "“good_bad = 1”占比"),
        ("状态", ("流失", "未流失"), "share of “状态 = 未流失”", "“状态 = 未流失”占比"),
        ("状态", ("流失", "不流失"), "share of “状态 = 不流失”", "“状态 = 不流失”占比"),
        ("churn_month", ("3", "2", "1"), "share of “churn_month = 1”", "“churn_month = 1”占比"),
    ],
)
def test_an_event_is_suggested_only_for_the_class_that_denotes_it(target, classes, english, chinese):
    terms = Terminology(Field(name=target, kind="category", categories=classes))
    assert terms.rate == english
    with speaking("zh_CN"):
        assert terms.rate == chinese


def test_a_name_stays_with_its_class(study):
    named = rename_event(study, " cancellation  rate ")
    assert study.under(named).terms.rate == "cancellation rate"
    assert study.under(named.but(positive="No")).terms.rate == "share of “Churn = No”"
    assert rename_event(study.under(named), "") == study.analysis


def test_labels_do_not_change_the_model(study):
    analysis = relabel_fields(study, {"fee": {"label": "Monthly fee", "unit": "元"}})
    terms = study.under(analysis).terms
    assert (terms.get_label("fee"), terms.get_unit("fee"), terms.get_label("plan")) == ("Monthly fee", "元", "plan")
    assert analysis.has_same_training_settings(study.analysis)
    assert relabel_fields(study.under(analysis), {"fee": {"label": "", "unit": ""}}) == study.analysis


@pytest.mark.parametrize(("label", "message"), [("plan", "both be called plan"), ("x" * 81, "at most 80")])
def test_an_ambiguous_or_long_label_is_rejected(study, label, message):
    with pytest.raises(DataError, match=message):
        relabel_fields(study, {"fee": {"label": label}})
