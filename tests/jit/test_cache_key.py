import pytest

from analytics.jit.cache_key import compute_cache_key

IMPORTS = {
    "from .constants import LIMIT": "LIMIT",
    "lazy from .constants import LIMIT": "LIMIT",
    "from .constants import (\n    LIMIT as BOUND,\n)": "BOUND",
    "from . import constants": "constants.LIMIT",
    "from .callee import read_limit": "read_limit()",
    "from .package import LIMIT": "LIMIT",
}


def compute_key(directory, statement, expression, limit):
    """Return the key of a kernel that returns `expression`, in a new `directory`: parsed modules are cached by path."""
    (directory / "package").mkdir(parents=True)
    modules = {
        "constants.py": f"LIMIT = {limit}",
        "callee.py": "from .constants import LIMIT\ndef read_limit():\n    return LIMIT",
        "package/__init__.py": "from ..constants import LIMIT",
        "kernels.py": f"{statement}\n@kernel\ndef compute():\n    return {expression}",
    }
    for name, source in modules.items():
        (directory / name).write_text(source)
    return compute_cache_key(directory / "kernels.py")


@pytest.mark.parametrize(("statement", "expression"), IMPORTS.items())
def test_the_key_changes_with_a_constant_that_the_kernel_reaches(tmp_path, statement, expression):
    first, same, changed = (compute_key(tmp_path / name, statement, expression, len(name)) for name in ("a", "b", "cc"))
    assert first == same != changed


def test_the_key_ignores_a_module_that_no_kernel_uses(tmp_path):
    first, second = (
        compute_key(tmp_path / name, "from .constants import LIMIT", "0", len(name)) for name in ("a", "bb")
    )
    assert first == second
