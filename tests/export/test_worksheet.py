"""A scorecard's worksheet, recalculated by LibreOffice, against `Model.score`."""

import subprocess
from dataclasses import replace
from datetime import datetime
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.export.worksheet import to_worksheet
from analytics.messages import speaking
from analytics.models.conditions import Condition
from analytics.models.scorecard import Term
from analytics.tables.schema import Field
from analytics.tables.specification import InputSpecification
from tests.export.models import create_random_model, create_raw_rows
from tests.export.scorecards import create_odd_scorecard, create_random_scorecard, create_scorecard_model


def type_values(content, row, path):
    """Save the worksheet `content` with the values of `row` in the cells beside their fields' names."""
    workbook = openpyxl.load_workbook(BytesIO(content))
    for label, cell in workbook.worksheets[0].iter_rows(max_col=2):
        if label.value in row and not pd.isna(value := row[label.value]):
            cell.value = str(value) if cell.number_format == "@" else value
            if isinstance(cell.value, str):
                cell.data_type = "s"  # openpyxl takes "=1+2" for a formula
    workbook.save(path)


def recalculate(cases, directory):
    """Return the results that LibreOffice computes for each (worksheet, row) of `cases`."""
    paths = [directory / f"{index}.xlsx" for index in range(len(cases))]
    for (content, row), path in zip(cases, paths, strict=True):
        type_values(content, row, path)
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", directory / "computed", *paths]
    subprocess.run(command, check=True, capture_output=True)
    sheets = (openpyxl.load_workbook(directory / "computed" / path.name, data_only=True).active for path in paths)
    return [[None if cell.value == "" else cell.value for (cell,) in sheet["B3:B8"]] for sheet in sheets]


def list_expected_results(model, frame):
    names = ["points"] if model.is_regression else ["points", "probability", "prediction"]
    scores = model.score(frame)[[*names, "reason_1", "reason_2", "reason_3"]].astype(object)
    return scores.where(scores.notna(), None).to_numpy().tolist()


def create_typed_rows(count):
    """Return rows as a spreadsheet holds them: numbers have 15 digits."""
    frame = create_raw_rows(count, edge_cases=False)
    return frame.assign(minutes=frame["minutes"].map(lambda value: float(f"{value:.15g}"), na_action="ignore"))


@pytest.mark.databases
def test_formulas_equal_python(tmp_path):
    odd_model, odd_frame = create_odd_scorecard()
    odd_frame = odd_frame[~odd_frame.iloc[:, 0].isin(["a\r\nb"])].iloc[:27]  # no cell can hold a carriage return
    pairs = [
        (replace(create_random_scorecard(0, 24), cutoff=0.3), create_typed_rows(14)),
        (create_random_scorecard(1, 16, has_ties=True), create_typed_rows(8)),
        (create_random_scorecard(5, 20, scale=2.0, has_ties=True), create_typed_rows(8)),
        (create_random_scorecard(2, 0), create_typed_rows(1)),
        (odd_model, odd_frame),
    ]
    cases = [(to_worksheet(model), row) for model, frame in pairs for row in frame.to_dict("records")]
    expected = [results for model, frame in pairs for results in list_expected_results(model, frame)]
    for index, (actual, results) in enumerate(zip(recalculate(cases, tmp_path), expected, strict=True)):
        close_results = [pytest.approx(item, rel=1e-12) if isinstance(item, float) else item for item in results]
        assert actual[: len(results)] == close_results, index


@pytest.mark.databases
def test_units_and_invalid_inputs_in_chinese(tmp_path):
    fields = [
        Field(name="rate", kind="number", specification=InputSpecification(percent="sign")),
        Field(name="talk", kind="number", specification=InputSpecification(clock="h:m:s")),
        Field(name="opened", kind="date"),
    ]
    frame = pd.DataFrame({"rate": [7.0, 7.1], "talk": [90.0, 91.0], "opened": [datetime(2024, 1, d) for d in (1, 2)]})
    cuts = 7.0, 90.0, pd.Timestamp("2024-01-01").timestamp()
    terms = [Term((Condition(index, low=cut),), 2.0**index) for index, cut in enumerate(cuts)]
    model = create_scorecard_model(terms, fields, frame)
    typed = frame.assign(rate=frame["rate"] / 100, talk=frame["talk"] / 86400).to_dict("records")
    with speaking("zh_CN"):
        content = to_worksheet(model)
    rows = [*typed, typed[0] | {"rate": "seven"}]
    *valid, invalid = recalculate([(content, row) for row in rows], tmp_path)
    assert [results[0] for results in valid] == model.score(frame)["points"].tolist()
    assert invalid == [None] * 6


def test_users_text_is_in_no_formula():
    model, _frame = create_odd_scorecard()
    workbook = openpyxl.load_workbook(BytesIO(to_worksheet(model)))
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    formulas = " ".join(cell.value for cell in cells if cell.data_type == "f")
    assert "SUMPRODUCT" in formulas
    assert not any(text in formulas for text in ("1+2", "DROP TABLE", "Neil", "积分", "plan"))
    assert {"=1+2", "=1+2 积分"} <= {cell.value for cell in cells if cell.data_type == "s"}


def test_the_card_sheet_holds_every_line():
    model = create_random_scorecard(0, 24)
    sheet = openpyxl.load_workbook(BytesIO(to_worksheet(model))).worksheets[1]
    points = [
        row[2]
        for row in sheet.iter_rows(min_row=2, values_only=True)
        if not str(row[1]).startswith("Bonus line not met")
    ]
    assert points == np.append(model.scorecard.base_points, model.scorecard.line_points).tolist()


def test_a_tree_has_no_worksheet():
    with pytest.raises(DataError, match="Only a scorecard"):
        to_worksheet(create_random_model(0, 3))
