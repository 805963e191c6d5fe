import os

import pytest

pytest_plugins = ["tests.support.saved_study"]


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test touches the user's own analyses, or depends on her language or sign-in."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PONKAN_HOME", str(home))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in [name for name in os.environ if name.startswith(("PONKAN_PASSWORD", "PONKAN_OIDC"))]:
        monkeypatch.delenv(name)
    return home


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nA test was skipped, and --no-skips allows none.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
