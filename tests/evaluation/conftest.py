from pathlib import Path

import pytest

from analytics import Analysis, Study

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="session")
def churn():
    return Study(DATA / "mlc_churn.csv", Analysis(target="churn", positive="yes"))


@pytest.fixture(scope="session")
def credit():
    """Has missing values in fields that the tree tests."""
    return Study(DATA / "credit_data.csv", Analysis(target="Status", positive="bad"))


@pytest.fixture(scope="session")
def classroom():
    return Study(DATA / "textbook_churn.csv")


@pytest.fixture
def make_study(tmp_path):
    def make_study(frame, **settings):
        path = tmp_path / f"table{len(list(tmp_path.iterdir()))}.csv"
        frame.to_csv(path, index=False)
        return Study(path, Analysis(target="y", **settings))

    return make_study
