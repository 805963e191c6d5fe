"""Checking a stored model against its table, and pinning the settings whose defaults have changed since training."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import DataError
from ..models.encoding import Cases
from ..models.model import Model
from ..models.regression_tree import RegressionTreePredictor
from ..tables.readers.text import ENCODINGS
from ..tables.schema import Field
from .analysis import Analysis
from .study import Study

_RELATIVE_TOLERANCE = 1e-9  # of the training rows' total weight


def restore_model(study: Study, model: Model) -> Study | None:
    """Return `study` with `model` as its stored model, or None if `model` was not trained on the study's table.

    A setting that `study` leaves automatic is pinned only if its default now differs from what `model` needs.
    """
    for candidate in map(study.under, _list_readings(study)):
        for pin_fields in (False, True):
            with suppress(DataError):
                pinned = _pin_target(candidate, model)
                pinned = _pin_fields(pinned, model) if pin_fields else pinned
                if _has_same_schema(pinned, model):
                    restored = _attach_model(pinned, model)
                    if _has_same_counts(restored.model, restored.learning_cases):
                        return _attach_model(_pin_inputs(pinned, model), model)
    return None


def _list_readings(study: Study) -> Iterator[Analysis]:
    """Yield the study's settings, then each variant that sets one automatic reading option."""
    analysis = study.analysis
    yield analysis
    sheets: tuple[str, ...] = ()
    with suppress(DataError):
        sheets = study.list_sheets(Path(study.source))
    alternatives = {
        "sheet": sheets,
        "encoding": () if sheets else ENCODINGS,
        "decimal": (".", ","),
        "date_order": ("dmy", "mdy", "ymd"),
    }
    for name, values in alternatives.items():
        if getattr(analysis.reading, name) is None:
            yield from (analysis.with_setting(f"reading.{name}", value) for value in values)


def _pin_target(study: Study, model: Model) -> Study:
    if study.analysis.target is None and study.suggested_target != model.target.name:
        return study.under(study.analysis.but(target=model.target.name))
    return study


def _pin_fields(study: Study, model: Model) -> Study:
    """Pin the kinds, roles and missing codes of the model's fields, and the kinds that the filters presuppose."""
    preparation, columns = study.analysis.preparation, study.columns
    kinds = {rule.field: "category" for rule in preparation.filters if rule.categories}
    kinds = {name: kind for name, kind in kinds.items() if name in columns.fields}
    kinds = {name: kind for name, kind in kinds.items() if not columns.fields[name].is_categorical}
    if not model.target.cuts and not all(name.lstrip("-").replace(".", "").isdigit() for name in model.classes):
        kinds[model.target.name] = model.target.kind
    for name, kind in (kinds | {field.name: field.kind for field in model.fields}).items():
        if name in columns.fields and columns.fields[name].kind != kind and not preparation.get_change(name).kind:
            preparation = preparation.changing(name, kind=kind)
    for field in model.fields:
        if field.name not in columns.fields:
            continue
        if columns.roles[field.name] != "input" and not preparation.get_change(field.name).role:
            preparation = preparation.changing(field.name, role="input")
        if set(field.missing_codes) - set(columns.fields[field.name].missing_codes):
            preparation = preparation.changing(field.name, missing_codes=field.missing_codes)
    return study.under(study.analysis.but(preparation=preparation))


def _pin_inputs(study: Study, model: Model) -> Study:
    """Pin the class of interest and the screening verdicts, once `model` is known to fit."""
    analysis, prepared = study.analysis, study.prepared
    if model.classes and analysis.positive is None and study.positive != model.positive % len(model.classes):
        analysis = analysis.but(positive=model.classes[model.positive])
    inputs, kept = {field.name for field in model.fields}, set(study.screening.kept)
    verdicts = {name: name in inputs for name in prepared.inputs if (name in inputs) != (name in kept)}
    return study.under(analysis.but(screening=analysis.screening.with_overrules(verdicts)))


def _has_same_schema(study: Study, model: Model) -> bool:
    """Return whether the fields match. A model file holds the categories of tested fields only."""

    def get_domain(field: Field) -> tuple:
        return field.name, field.kind, field.categories, field.cuts

    prepared = study.prepared
    tested = [model.fields[index] for index in model.list_tested_fields()]
    return (
        get_domain(prepared.target) == get_domain(model.target)
        and all(field.name in prepared.inputs for field in model.fields)
        and all(prepared.fields[field.name].kind == field.kind for field in model.fields)
        and all(get_domain(prepared.fields[field.name]) == get_domain(field) for field in tested)
    )


def _attach_model(study: Study, model: Model) -> Study:
    """Store `model` in `study`, with what a model file may omit: input specifications and untested categories."""
    prepared = study.prepared
    completed = replace(
        model, fields=tuple(prepared.fields[field.name] for field in model.fields), target=prepared.target
    )
    return replace(study, stored=(study.analysis, completed))


def _has_same_counts(model: Model, training: Cases) -> bool:
    """Return whether the counts that `model` recorded, and a numeric target's mean, are those of `training`."""
    member, class_count = model.first_member, training.class_count
    weights = np.ones(len(training))
    if training.weights is not None:  # a method may rescale case weights
        weights = training.weights / training.weights.max()
        weights *= member.class_totals.sum() / weights.sum()
    totals = np.bincount(training.class_codes, weights, class_count)
    if isinstance(member, RegressionTreePredictor):
        difference = np.average(training.labels, weights=weights) - member.tree.values[0, 0]
        if abs(difference) > _RELATIVE_TOLERANCE * np.abs(training.labels).max():
            return False
    tolerance = _RELATIVE_TOLERANCE * totals.sum()
    has_same_totals = abs(totals - member.class_totals).max() <= tolerance
    return bool(has_same_totals and member.has_consistent_counts(training, weights, tolerance))
