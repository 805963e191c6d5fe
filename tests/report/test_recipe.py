"""Reports show the recipe, and no key or private constant of it."""

import re
import shlex
from datetime import date
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics import Analysis, Study
from analytics.cli.commands import app
from analytics.messages import speaking
from analytics.report import content
from analytics.report.blocks import Grid
from analytics.report.html import to_html
from analytics.report.sections import recipe, settings
from analytics.report.slides import to_slides
from analytics.report.workbook import to_workbook
from analytics.tables.related.settings import ActivityTarget, Recipe, RelatedTable
from analytics.tables.settings import Preparation
from tests.report.test_privacy import read_package

CUSTOMER_COUNT = 400
FORMULAS = {"paid per year": '"payments: total amount" / age', "test account": "customer_id = 'ZQX0007'"}


@pytest.fixture(scope="module")
def related_study(tmp_path_factory):
    """Of 2,000 payments, 100 have an unknown key and 300 follow the as-of date. 80 customers have none."""
    random, directory = np.random.default_rng(0), tmp_path_factory.mktemp("recipe")
    ids = np.array([f"ZQX{number:04}" for number in range(CUSTOMER_COUNT)])
    owners = np.concatenate([np.tile(np.arange(320), 5), np.arange(300)])
    days = np.concatenate([random.integers(-200, 1, 1600), random.integers(1, 60, 300), np.zeros(100, int)])
    levels = random.uniform(10, 100, CUSTOMER_COUNT)
    payments = {
        "customer_id": [*ids[owners], *(f"ZQX9{number:03}" for number in range(100))],
        "paid": pd.Timestamp("2024-06-30") + pd.to_timedelta(days, "D"),
        "amount": np.append(levels[owners] + random.normal(0, 1, 1900), np.ones(100)).round(2),
    }
    is_churn = random.random(CUSTOMER_COUNT) < np.where(levels < 40, 0.7, 0.1)
    customers = {"customer_id": ids, "age": random.integers(18, 80, CUSTOMER_COUNT), "churn": is_churn.astype(int)}
    pd.DataFrame(customers).to_csv(directory / "customers.csv", index=False)
    pd.DataFrame(payments).to_csv(directory / "payments.csv", index=False)
    analysis = Analysis(
        target="churn",
        recipe=Recipe(tables=[RelatedTable(name="payments", file="payments")], as_of=date(2024, 6, 30)),
        preparation=Preparation(formulas=[{"name": name, "expression": text} for name, text in FORMULAS.items()]),
    ).with_setting("model.method", "segment")
    return Study(directory / "customers.csv", analysis, attachments={"payments": directory / "payments.csv"})


def get_grids(study):
    return {block.title: block.rows for block in recipe.build_blocks(study) if isinstance(block, Grid)}


def test_a_single_table_has_no_recipe(study):
    assert recipe.build_blocks(study) == []


def test_the_section_counts_the_join(related_study):
    [[name, relation, _dating, *figures]] = get_grids(related_study)["Related tables"]
    assert (name, relation, figures) == ("payments", "Summarised by customer_id", [2000, 0.95, 0.8])
    assert "no input uses the 300 later rows" in recipe.build_blocks(related_study)[1].text


def test_every_new_field_is_defined_once_with_the_models_first(related_study):
    _tables, used, unused = (dict(row[:2] for row in rows) for rows in get_grids(related_study).values())
    model = related_study.model
    tested = {model.fields[index].name for index in model.list_tested_fields()} - {"age"}
    assert tested and tested <= used.keys() <= tested | {"payments: total amount"}
    assert sorted([*used, *unused]) == sorted(related_study.columns.fields.keys() - {"customer_id", "age", "churn"})
    definitions = used | unused
    assert definitions["payments: mean amount"] == "The mean of amount over the rows of payments"
    assert definitions["paid per year"] == FORMULAS["paid per year"]
    assert definitions["test account"] == "customer_id = …"


def test_an_activity_target_is_defined(related_study):
    analysis = related_study.analysis.with_setting("recipe.activity_target", ActivityTarget(table="payments", days=30))
    texts = [
        getattr(block, "text", "") for block in recipe.build_blocks(related_study.under(analysis.but(target=None)))
    ]
    assert any(text.endswith("1 if payments has no row in the 30 days after the as-of date, else 0") for text in texts)


@pytest.mark.parametrize(("language", "term"), [("en", "Summarised by customer_id"), ("zh_CN", "按 customer_id 汇总")])
def test_each_format_shows_the_recipe_and_no_key(related_study, language, term):
    with speaking(language):
        report = content.report(related_study)
    html = re.sub(r"(?s)<script.*?</script>", "", to_html(report))
    for text in (report.model_dump_json(), html, read_package(to_workbook(report)), read_package(to_slides(report))):
        assert term in text and "2024-06-30" in text and "95.0%" in text
        assert report.findings.new_fields.grid.rows[0][1] in unescape(text).replace('\\"', '"')
        assert "ZQX" not in text


def test_the_printed_command_and_settings_repeat_the_study(related_study, tmp_path, monkeypatch):
    *_blocks, instruction, printed, _warning = settings.build_blocks(related_study)
    monkeypatch.chdir(tmp_path)
    Path("settings.json").write_text(printed.text, "utf-8")
    Path("TABLE").write_bytes(related_study.source.read_bytes())
    Path("FILE").write_bytes(related_study.attachments["payments"].read_bytes())
    result = CliRunner().invoke(app, shlex.split(instruction.text.partition("run: ponkan ")[2]))
    assert result.exit_code == 0, result.output
    assert "no input uses the 300 later rows" in Path("report.html").read_text("utf-8")
