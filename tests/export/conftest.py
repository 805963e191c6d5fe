import pytest

from tests.export import engines, models


def mark_databases(*names):
    return [pytest.param(name, marks=pytest.mark.databases) for name in names]


@pytest.fixture(params=mark_databases("pypmml", "jpmml"))
def score_with_pmml(request):
    """A function from a model and a frame to the scores that a PMML evaluator gives."""
    return getattr(models, f"score_with_{request.param}")


@pytest.fixture(scope="session")
def get_engine(tmp_path_factory):
    """A function from a class name in `engines` to its one instance, which connects on first use."""
    instances = {}

    def get_engine(name):
        if name not in instances:
            arguments = [tmp_path_factory.mktemp("spark")] if name == "Spark" else []
            instances[name] = getattr(engines, name)(*arguments)
        return instances[name]

    yield get_engine
    for instance in instances.values():
        instance.close()


@pytest.fixture(params=["DuckDB", "SQLite", *mark_databases("PostgreSQL", "MariaDB", "Spark")])
def engine(request, get_engine):
    """Each database in turn. It may hold tables from earlier tests, so a test loads what it reads."""
    return get_engine(request.param)
