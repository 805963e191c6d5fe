"""The options of `--method scorecard` that name fields, and the checks that they are not ignored."""

from collections.abc import Mapping
from typing import Any

from ..errors import DataError
from ..messages import Listing
from ..tables.values.alignment import match_columns
lazy from ..study.study import Study

SCALING_OPTIONS = ("base_score", "base_odds", "points_to_double")
VALUE_OPTIONS = ("max_terms", "interactions", *SCALING_OPTIONS)  # each is a model setting of that name
_FIELD_OPTIONS = ("rising", "falling", "forced_fields", "omitted_fields")


def _match_inputs(study: Study, names: list[str]) -> list[str]:
    matches = match_columns(study.prepared.inputs, names)
    for name in names:
        if name not in matches:
            raise DataError(
                "{name} is not an input. Choose one of: {names}.",
                name=name,
                names=Listing(study.prepared.inputs, max_items=30),
            )
    return list(dict.fromkeys(matches.values()))


def _check_options(study: Study, options: Mapping[str, Any]) -> None:
    if study.method != "scorecard":
        if any(options.get(name) not in (None, (), []) for name in (*VALUE_OPTIONS, *_FIELD_OPTIONS)):
            raise DataError("The options of a scorecard need --method scorecard. Add it, or drop them.")
    elif options.get("max_depth") is not None:
        raise DataError("A scorecard has no depth. Use --max-terms, or --no-interactions.")
    elif study.is_regression and any(options.get(name) is not None for name in SCALING_OPTIONS):
        raise DataError(
            "The target {name} is a number, so the card is in its units. Drop --base-score, --base-odds and --pdo.",
            name=study.target,
        )


def apply_field_options(study: Study, options: Mapping[str, Any]) -> Study:
    """Return `study` with the constraints in `options`, which replace the settings' for the fields that they name."""
    _check_options(study, options)
    rising, falling, forced, omitted = (_match_inputs(study, options.get(name) or []) for name in _FIELD_OPTIONS)
    for name in sorted({*rising} & {*falling} | {*forced} & {*omitted}):
        raise DataError("{name} is given two opposite options. Drop one.", name=name)
    for name in (name for name in (*rising, *falling) if study.prepared.fields[name].kind == "category"):
        raise DataError("{name} has no order, so it cannot be held rising or falling.", name=name)
    model = study.analysis.model
    directions = dict(model.directions) | dict.fromkeys(rising, "rising") | dict.fromkeys(falling, "falling")
    model = model.but(
        directions=tuple(directions.items()),
        forced_fields=[name for name in dict.fromkeys([*model.forced_fields, *forced]) if name not in omitted],
        omitted_fields=[name for name in dict.fromkeys([*model.omitted_fields, *omitted]) if name not in forced],
    )
    return study.under(study.analysis.but(model=model))
