import pytest

from analytics.study.analysis import Analysis
from analytics.study.study import Study
from dashboard.storage.store import Store
from tests.support.customers import make_customers


@pytest.fixture(scope="session")
def customers():
    return make_customers()


@pytest.fixture(scope="session")
def table_file(customers, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "customers.csv"
    customers.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def study(table_file):
    return Study(table_file, Analysis(question="Who <i>leaves</i>?", target="churn", positive="yes"))


@pytest.fixture
def store():
    return Store("first")


@pytest.fixture
def saved(store, study, table_file):
    created = store.create_analysis(table_file.name, table_file.read_bytes(), study.analysis)
    return store.save_model(created, study.model)
