"""Formulas carry no value of a private field into a report, a link's settings or a model file."""

import re

import pytest

from analytics import Analysis, DataError, Study
from analytics.export.model_file import serialize_model
from analytics.report import content
from analytics.report.html import to_html
from analytics.report.privacy import format_formula, grant_consent, list_exposed_fields, redact_settings
from tests.formulas.tables import create_customers, create_preparation

PRIVATE_VALUE = re.compile(r"(?i)Surname\d|(?<![\w.])70,?[0-6]\d\d(?!\w|,\d)")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    create_customers().to_csv(path := tmp_path_factory.mktemp("privacy") / "customers.csv", index=False)
    return path


def create_study(source, **formulas):
    return Study(source, Analysis(target="churn", preparation=create_preparation(**formulas), presets=False))


def render_outputs(study):
    return re.sub(r"(?s)<script.*?</script>", "", to_html(content.report(study))) + str(serialize_model(study.model))


def test_outputs_hold_no_private_value(source):
    study = create_study(
        source,
        usage='IF(LENGTH(name) > 3, balance / "credit limit", 0)',
        staff="name IN ('Surname0007', 'Surname9999')",
        test_account="customer_id = 70123",
        after="staff + 1",
        upper="UPPER(name)",
        one_name="IF(customer_id = 70005, name, 'other')",
        copy="customer_id + 0.5",
    )
    assert "usage" in study.model.derivation.names
    outputs = render_outputs(study)
    assert PRIVATE_VALUE.findall(outputs) == [] and "name IN (…, …)" in outputs
    assert [formula.name for formula in redact_settings(study).preparation.formulas] == ["usage", "upper"]


def test_a_model_that_needs_a_private_constant_needs_consent(source):
    study = create_study(source, usage="""IF(name = 'Surname0007', 0, balance / "credit limit")""")
    assert list_exposed_fields(study) == ["name"]
    with pytest.raises(DataError, match="identify customers"):
        content.report(study)
    assert set(PRIVATE_VALUE.findall(render_outputs(grant_consent(study)))) == {"Surname0"}


def test_a_shared_part_of_an_id_is_an_ordinary_field(source):
    text = "IF(MOD(NUMBER(RIGHT(name, 1)), 2) = 1, 'odd', 'even')"
    study = create_study(source, parity=text)
    assert "parity" in study.prepared.inputs and "parity" not in study.private_fields
    assert format_formula(study, study.analysis.preparation.formulas[0]) == text
