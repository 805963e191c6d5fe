import pytest

from tests.databases import servers

SERVER_NAMES = ("PostgreSQL", "MariaDB", "Spark")


@pytest.fixture(scope="session")
def get_database(tmp_path_factory):
    """A function from a class name in `servers` to its one instance, which starts on first use."""
    instances = {}

    def get_database(name):
        if name not in instances:
            instances[name] = getattr(servers, name)(tmp_path_factory.mktemp(name))
        return instances[name]

    yield get_database
    for instance in instances.values():
        instance.close()


@pytest.fixture(
    params=["DuckDB", "SQLite", *(pytest.param(name, marks=pytest.mark.databases) for name in SERVER_NAMES)]
)
def database(request, get_database):
    """Each database in turn. It may hold tables from earlier tests, so a test loads what it reads."""
    return get_database(request.param)
