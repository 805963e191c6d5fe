"""Saving one tab's changes with a revision check, merged with those that other tabs have saved meanwhile."""

import dataclasses

from analytics.study.analysis import Analysis
from analytics.study.settings_merge import merge_settings

from ..storage.store import StaleRevisionError, Store
from .open_analysis import OpenAnalysis, RejectedChange


def save_open_analysis(store: Store, current: OpenAnalysis) -> None:
    """Store the changed settings of `current` as one undo step, and its model once trained."""
    if (study := current.study) is None:
        return
    if study.analysis != current.baseline:
        _save_settings(store, current, study.analysis)
    if current.study and current.saved.model_file is None and (model := study.available_model):
        current.saved = store.save_model(current.saved, model)


def _save_settings(store: Store, current: OpenAnalysis, ours: Analysis) -> None:
    latest, theirs = current.saved, current.baseline
    if latest.model_file is None and not current.is_model_discarded:
        # Another tab may have stored a model for this revision, which does not increment it.
        stored = store.open_analysis(latest.id)
        if stored.revision == latest.revision:
            latest = dataclasses.replace(latest, model_file=stored.model_file)
    while True:
        merged, conflicts = merge_settings(current.baseline, ours, theirs, prefer_ours=False)
        if merged == theirs:
            break
        model_file = latest.model_file if theirs.has_same_training_settings(merged) else None
        try:
            latest = store.save_analysis(dataclasses.replace(latest, analysis=merged, model_file=model_file))
            break
        except StaleRevisionError:
            latest = store.open_analysis(latest.id)
            theirs = latest.analysis
    if conflicts:
        preferred = merge_settings(current.baseline, ours, theirs, prefer_ours=True).analysis
        current.rejected.append(RejectedChange(conflicts, merged, preferred))
    if (merged, latest.source, latest.name) == (ours, current.saved.source, current.saved.name):
        current.saved, current.baseline, current.is_model_discarded = latest, ours, False
    else:
        current.load_revision(latest)
