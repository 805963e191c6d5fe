import pytest

from analytics import Analysis, DataError


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("model.prune_confidence", 1.5, "prune_confidence cannot be 1.5. It must be < 1"),
        ("model.max_depth", 0, "max_depth cannot be 0. It must be ≥ 1"),
        ("partition.scheme", "random", "scheme cannot be 'random'. Use one of: 'holdout', 'folds', 'column'"),
        ("model.trials", "many", "trials cannot be 'many'. .*integer"),
    ],
)
def test_an_invalid_setting_is_named_with_its_value_and_range(path, value, expected):
    with pytest.raises(DataError, match=expected):
        Analysis().with_setting(path, value)
