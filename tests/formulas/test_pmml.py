"""Formulas in PMML, evaluated by pypmml and JPMML."""

from dataclasses import replace
from datetime import date, datetime
from xml.etree.ElementTree import fromstring, tostring

import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.export.pmml import check_expressible
from analytics.export.pmml.expressions import Namespace, create_element
from analytics.export.pmml.formulas import define_formulas
from analytics.export.pmml.inputs import create_input_field
from analytics.tables.formulas.derivation import Derivation
from analytics.tables.related.plan import RecipePlan, TablePlan
from analytics.tables.schema import Field
from tests.export.models import assert_same_scores, evaluate_with_jpmml, evaluate_with_pypmml
from tests.formulas.random_formulas import create_formulas
from tests.formulas.tables import create_customers, create_preparation, list_formulas
from tests.formulas.test_values import CASES, KINDS, ROWS, assert_equal_values

CUSTOMERS = create_customers()
SOURCES = [Field(name=name, kind=kind) for name, kind in KINDS.items()]


@pytest.fixture(params=[evaluate_with_pypmml, evaluate_with_jpmml], ids=["pypmml", "jpmml"])
def evaluate_pmml(request):
    return request.param


def build_document(derivation):
    """Return a one-leaf tree whose outputs are the results of `derivation`."""
    namespace = Namespace([*derivation.names, *(field.name for field in derivation.sources)])
    define_formulas(derivation, namespace)
    outputs = [
        create_element(
            "OutputField",
            [create_element("FieldRef", field=name)],
            name=f"{name} output",
            feature="transformedValue",
            optype="categorical" if expression.type == "text" else "continuous",
            dataType="string" if expression.type == "text" else "double",
        )
        for name, expression in derivation.parse_expressions().items()
    ]
    inputs = [create_element("MiningField", name=field.name) for field in derivation.sources]
    content = [
        create_element("MiningSchema", [*inputs, create_element("MiningField", name="y", usageType="target")]),
        create_element("Output", outputs),
        create_element("LocalTransformations", namespace.derived_fields),
        create_element("Node", [create_element("True")], score=0),
    ]
    parts = [
        create_element("Header"),
        create_element(
            "DataDictionary", map(create_input_field, [*derivation.sources, Field(name="y", kind="number")])
        ),
        create_element("TreeModel", content, functionName="regression"),
    ]
    return tostring(create_element("PMML", parts, xmlns="http://www.dmg.org/PMML-4_4", version="4.4"), "unicode")


def convert_date(value):
    return (value - datetime(1970, 1, 1)).total_seconds() if isinstance(value, datetime) else value


@pytest.mark.databases
@pytest.mark.parametrize("cases", [CASES, dict(create_formulas(60))], ids=["functions", "random"])
def test_values_equal_the_naive_version(evaluate_pmml, cases, subtests):
    rows = ROWS[:100]
    inputs = [{name: convert_date(row[name]) for name in KINDS} for row in rows]
    for text, compute in cases.items():
        with subtests.test(text[:40]):
            derivation = Derivation(formulas=list_formulas(result=text), sources=SOURCES)
            results = evaluate_pmml(build_document(derivation), inputs)["result output"]
            assert_equal_values(results.tolist(), [convert_date(compute(row)) for row in rows], text)


@pytest.mark.databases
def test_text_is_read_as_in_python(evaluate_pmml):
    field = Field(name="s", kind="category", categories=("gold", "<b>", "010", "none"), missing_codes=("999", "Other"))
    derivation = Derivation(formulas=list_formulas(result="s"), sources=[field])
    texts = ["gold", " GOLD ", "<B>", "10", "none", "N/A", "无", "999.0", "other", " New ", "", None]
    expected = derivation.apply(pd.DataFrame({"s": texts}))["result"].astype(object)
    results = evaluate_pmml(build_document(derivation), [{"s": text} for text in texts])["result output"]
    assert_equal_values(results.tolist(), expected.where(expected.notna(), None).tolist(), "s")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    create_customers().to_csv(path := tmp_path_factory.mktemp("pmml") / "customers.csv", index=False)
    return path


def train_model(source, expression, **change):
    """Return a model whose only input is the formula `expression`."""
    preparation = create_preparation(usage='balance / "credit limit"', x=expression).changing("x", **change)
    preparation = preparation.changing(*CUSTOMERS.columns.drop("churn"), "usage", role="ignored")
    preparation = preparation.changing("balance", missing_codes=["999"]).changing("plan", merges=[("gold", "basic")])
    analysis = Analysis(target="churn", preparation=preparation, recipe={"as_of": "2024-06-30"}, presets=False)
    model = Study(source, analysis).model
    assert model.size > 1
    return model


@pytest.mark.parametrize(
    ("expression", "change"),
    [
        ("IF(plan = 'basic', usage, usage * 1.1)", {}),
        ("BAND(usage, 0.3, 0.7)", {"merges": [("≤ 0.3", "0.3 – 0.7")]}),
        ("ROUND(usage * 5) / 2", {"kind": "category", "missing_codes": ["1"]}),
        ("ROUND(usage * 10)", {"missing_codes": ["9"]}),
        ("AS_OF() - usage * 1000", {}),
    ],
)
def test_scores_equal_the_model(score_with_pmml, source, expression, change):
    model, frame = train_model(source, expression, **change), CUSTOMERS.head(150)
    expected = model.score(frame, as_of=date(2024, 7, 31))
    assert_same_scores(score_with_pmml(model, frame.assign(as_of=pd.Timestamp("2024-07-31"))), expected)


def test_the_document_names_the_inputs_that_must_be_computed(source):
    model = train_model(source, "usage + YEAR(AS_OF())")
    table = TablePlan(name="cards", relation="lookup", key="id", main_key="id", fields=[{"name": "credit limit"}])
    root = fromstring(replace(model, recipe_plan=RecipePlan(tables=[table])).to_pmml())
    assert {field.get("name") for field in root.iterfind(".//{*}DataField")} == {
        "balance",
        "credit limit",
        "as_of",
        "churn",
    }
    first, second = (note.text for note in root.iterfind(".//{*}Annotation"))
    assert first.endswith("inputs: credit limit.") and second.endswith("input as_of.")


def test_a_type_that_pmml_cannot_convert_is_refused(source):
    with pytest.raises(DataError, match="type of the formula x"):
        check_expressible(train_model(source, "TEXT(ROUND(usage * 10))", kind="number"))
