"""Marked values in identifying columns reach no default link, report or model file."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics import Analysis, Study
from analytics.cli.commands import app
from analytics.report import content
from analytics.report.html import to_html
from analytics.report.slides import to_slides
from analytics.report.workbook import to_workbook
from analytics.settings_file import settings_json
from analytics.tables.samples import SAMPLES
from analytics.tables.settings import Preparation, RowFilter
from dashboard.storage import links
from dashboard.storage.database import open_transaction
from tests.support.marked_table import MARK, make_marked_table


def read_package(content):
    """Return the XML of an Office file and of the workbooks embedded in it."""
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        parts = {name: package.read(name) for name in package.namelist() if name.endswith((".xml", ".xlsx"))}
    return "".join(read_package(part) if name.endswith(".xlsx") else part.decode() for name, part in parts.items())


def make_preparation(frame, random):
    """Return random steps that name values of the identifying columns."""
    preparation, filters = Preparation(), []
    for name in frame.columns.drop(["churn", "plan", "fee", "calls"]):
        values = frame[name].dropna().astype(str).unique()
        first, second = (
            str(value) for value in random.choice([value for value in values if MARK.search(value)], 2, False)
        )
        changes = [{}, {"role": "id"}, {"role": "ignored"}, {"role": "input"}, {"missing_codes": [first]}]
        change = [*changes, {"kind": "category", "merges": [(first, second)]}][random.integers(6)]
        preparation = preparation.changing(name, **change)
        if random.random() < 0.5 and (not first.isdigit() or "kind" in change):
            filters.append(RowFilter(field=name, categories=(second,), exclude=True))
    return preparation.changing("fee", role=random.choice(["input", "id"])).but(filters=filters)


@pytest.mark.parametrize("seed", range(12))
def test_outputs_contain_no_marked_value(store, saved, tmp_path, seed):
    random = np.random.default_rng(seed)
    frame = make_marked_table(random)
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    analysis = Analysis(target="churn", preparation=make_preparation(frame, random) if seed % 3 else Preparation())
    study = Study(path, analysis.with_setting("model.method", ["c50", "chaid", "segment", "cart"][seed % 4]))
    study.model.save(tmp_path / "model.json")
    report = content.report(study)
    token = links.create_link(store, saved.id, study, "tree").token
    with open_transaction() as database:
        link = str(tuple(database.execute("SELECT * FROM links WHERE token = ?", [token]).fetchone()))
    html = re.sub(r"(?s)<script.*?</script>", "", to_html(report))
    outputs = {
        "link": link,
        "workbook": read_package(to_workbook(report)),
        "slides": read_package(to_slides(report)),
        "html": html,
        "model": (tmp_path / "model.json").read_text("utf-8"),
    }
    assert {name: MARK.findall(text) for name, text in outputs.items()} == {name: [] for name in outputs}
    assert all("monthly" in text for text in outputs.values())


def test_printed_settings_omit_the_event_name_of_a_private_field(study, customers):
    event = {"target": "customer_id", "value": customers["customer_id"][0], "name": "first"}
    report = content.report(study.under(study.analysis.but(naming={"events": [event]})))
    assert "ZQX" not in report.model_dump_json()


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.file_name)
def test_only_ids_are_private_in_the_samples(sample):
    study = Study(
        sample.path, Analysis(target=sample.target, recipe=sample.build_recipe()), attachments=sample.attachments
    )
    assert study.private_fields == set(study.prepared.ids)


def test_values_are_counted_by_customer_and_not_by_row(tmp_path):
    random = np.random.default_rng(0)
    customers = np.repeat(np.arange(300), random.integers(12, 30, 300))
    frame = pd.DataFrame({"customer_id": customers, "street": [f"street {index // 2}" for index in customers]})
    frame = frame.assign(city=[f"city {index % 5}" for index in customers], churn=np.where(customers % 3, "no", "yes"))
    frame.to_csv(tmp_path / "table.csv", index=False)
    assert Study(tmp_path / "table.csv").private_fields == {"customer_id", "street"}


@pytest.mark.parametrize(("command", "name"), [("train", "model.json"), ("report", "report.html")])
def test_a_command_needs_consent_for_a_tested_private_field(tmp_path, command, name):
    index = np.arange(600)
    frame = pd.DataFrame({"agent": [f"Zqx{value // 3}" for value in index], "fee": index * 7 % 13})
    frame.assign(churn=np.where(index // 3 % 2, "yes", "no")).to_csv(tmp_path / "table.csv", index=False)
    analysis = Analysis(target="churn", preparation=Preparation().changing("agent", role="input"))
    (tmp_path / "settings.json").write_bytes(
        settings_json(analysis.with_setting("screening.overrules", [("agent", True)]))
    )
    arguments = [command, str(tmp_path / "table.csv"), "--analysis", str(tmp_path / "settings.json")]
    arguments += ["--out", str(tmp_path / name)]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 1 and "agent" in result.stderr and not (tmp_path / name).exists()
    assert CliRunner().invoke(app, [*arguments, "--show-values"]).exit_code == 0
    assert "Zqx" in (tmp_path / name).read_text("utf-8")
