"""Damaged model files. For a long run: NUMBA_BOUNDSCHECK=1 python -m tests.export.fuzz 20000"""

import random
import sys
import warnings
from contextlib import suppress

import numpy as np

from analytics.errors import DataError
from analytics.export.model_file import parse_model, serialize_model
from analytics.models.encoding import encode_inputs
from tests.export.models import create_random_model, create_raw_rows
from tests.support.fuzzing import mutate_file

VALID_MODELS = [
    create_random_model(1, 12, spread=0.5),
    create_random_model(2, 6, classes=3, costs=True, spread=0),
    create_random_model(3, 5, rules=True),
    create_random_model(4, 4, trials=3),
    create_random_model(5, 3, trials=3, rules=True, classes=3, costs=True),
]
VALID_MODELS[0] = VALID_MODELS[0].with_distributions(encode_inputs(create_raw_rows(), VALID_MODELS[0].fields))
FILES = [serialize_model(model) for model in VALID_MODELS]
ROWS = create_raw_rows(20)


def check_mutated_file(seed):
    """Return whether the file from `seed` loads. If so, every operation must return or raise `DataError`."""
    rng = random.Random(seed)
    try:
        model = parse_model(mutate_file(rng, rng.choice(FILES)))
    except DataError:
        return False
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # extreme counts may overflow
        with suppress(DataError):
            assert np.isfinite(model.score(ROWS)["confidence"]).all()
        for operation in (model.rules, model.to_dot, model.to_pmml, lambda: model.to_sql("t", "sqlite")):
            with suppress(DataError):
                operation()
    return True


if __name__ == "__main__":
    count = int(sys.argv[1])
    loaded = sum(map(check_mutated_file, range(count)))
    print(f"{count:,} damaged files: {loaded:,} loaded and worked, {count - loaded:,} were refused")
