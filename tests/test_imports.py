"""What loads when. `lint-imports` checks the direction of imports."""

import ast
import subprocess
import sys

import pytest

import analytics


@pytest.mark.parametrize(
    ("module", "heavy_modules"),
    [
        ("analytics", "numpy pandas numba"),
        ("dashboard.launch", "pandas numba streamlit"),
        ("dashboard.views.workbench", "numba sklearn"),
        ("analytics.scoring", "scipy.special sqlglot duckdb"),
    ],
)
def test_startup_loads_no_heavy_library(module, heavy_modules, pytestconfig):
    script = f"import sys, {module}; print([name for name in {heavy_modules.split()} if name in sys.modules])"
    result = subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, capture_output=True, check=True)
    assert result.stdout.strip() == b"[]"


def test_every_public_name_resolves():
    assert [getattr(analytics, name).__name__ for name in analytics.__all__] == analytics.__all__


def test_the_library_imports_itself_relatively(pytestconfig):
    """Other distributions also use the name `analytics`."""
    for path in pytestconfig.rootpath.glob("analytics/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and not node.level:
                assert node.module.split(".")[0] != "analytics", path
