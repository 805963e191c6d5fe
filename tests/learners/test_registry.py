import subprocess
import sys

import pytest

from analytics import DataError
from analytics.learners.base import Learner, load_learner_class
from analytics.learners.registry import METHODS
from analytics.learners.settings import ModelSettings


@pytest.mark.parametrize("method", METHODS)
def test_registered_learner_loads_and_names_a_size_setting(method):
    learner_class = load_learner_class(method)
    assert issubclass(learner_class, Learner)
    assert learner_class.size_setting in ModelSettings.model_fields


def test_unknown_method_is_rejected():
    with pytest.raises(DataError, match="forest"):
        ModelSettings().but(method="forest")


def test_registry_imports_no_numerical_library():
    code = "import sys, analytics.learners.registry; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "analytics.learners.registry" in modules
    assert {"numpy", "pandas", "numba"}.isdisjoint(modules)
