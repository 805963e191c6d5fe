"""A numeric target, from the upload through every page to a report and a scored file."""

import io

import numpy as np
import pandas as pd

from tests.browser import page_actions
from tests.browser.assertions import expect


def make_subscribers(row_count=2000):
    """Return a telephone company's table, in which the services determine MonthlyCharges up to a little noise."""
    rng = np.random.default_rng(0)
    internet = rng.choice(["No", "DSL", "Fiber optic"], row_count)
    streaming = np.where(internet == "No", "No internet service", rng.choice(["Yes", "No"], row_count))
    charges = 20 + 25 * (internet == "DSL") + 50 * (internet == "Fiber optic") + 10 * (streaming == "Yes")
    return pd.DataFrame(
        {
            "customerID": [f"{number:04}-AB" for number in range(row_count)],
            "tenure": rng.integers(0, 73, row_count),
            "InternetService": internet,
            "StreamingTV": streaming,
            "MonthlyCharges": (charges + rng.normal(0, 2, row_count)).round(2),
            "Churn": rng.choice(["Yes", "No"], row_count, p=[0.3, 0.7]),
        }
    )


def check_numeric_study(page, path):
    """Study MonthlyCharges in the file at `path`, and return the R² of the scored file."""
    page_actions.upload_table(page, path)
    page_actions.select_option(page, "Target", "MonthlyCharges")
    expect(page.get_by_text("MonthlyCharges is predicted as a number")).to_be_visible()
    for step in page_actions.STEPS:
        page_actions.go_to_page(page, step)
        assert not page_actions.get_error_messages(page), step
    page_actions.go_to_page(page, "deliver")
    report = page_actions.download_file(page, "HTML report").decode()
    assert all(text in report for text in ("mean MonthlyCharges", "above average", "RMSE"))
    page_actions.go_to_page(page, "score")
    page.locator("input[type=file]").first.set_input_files(path)
    scored = pd.read_csv(io.BytesIO(page_actions.download_file(page, "Scored file (CSV)")))
    actual = pd.read_csv(path)["MonthlyCharges"]
    return 1 - ((scored["prediction"] - actual) ** 2).mean() / actual.var()


def test_from_a_numeric_target_to_a_report_and_a_scored_file(page, tmp_path):
    make_subscribers().to_csv(tmp_path / "subscribers.csv", index=False)
    assert check_numeric_study(page, tmp_path / "subscribers.csv") > 0.98
