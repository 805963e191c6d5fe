"""Loads code and computes results while the user reads, so that her next click finds them ready."""

import os
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from operator import attrgetter, methodcaller

import streamlit as st

from analytics.core.progress import CancelledError, get_progress
from analytics.errors import DataError
from analytics.learners.registry import METHODS
from analytics.messages import LANGUAGES, load_catalog
from analytics.warmup import background
lazy from analytics.learners.base import load_learner_class
lazy from analytics.report.sections import importance, tests
lazy from analytics.study.study import Study

from ..state import jobs, session
from ..ui.frontend_preload import preload_frontend_modules
from . import registry

MAX_PREFETCHED_TRAINING_CELLS = 5_000_000  # rows × columns; a larger fit would delay a change of the target
MIN_PREFETCHED_RESULT_CELLS = 1_000_000  # a smaller table's results take no noticeable time
IMPORT_IDLE_SECONDS = 3  # before the other pages' imports, so that the default path is loaded first
_DEFAULT_PATH_MODULES = (
    "dashboard.views.panels.goal",
    "pyarrow.parquet",
    "dashboard.views.pages.tree",
    "dashboard.views.pages.rules",
)
_PAGE_PACKAGES = ("dashboard.views.pages", "dashboard.views.panels", "analytics.report.sections")
_LAZY_MODULES = (
    "pandas.io.formats.style",
    "analytics.tables.formulas.parser",
    "analytics.tables.formulas.evaluation",
    "analytics.export.sql.verification",
    "duckdb",
    "analytics.report.html",
    "analytics.report.slides",
)

type _Computation = Callable[[Study], object]


def _is_enabled() -> bool:
    return os.environ.get("PONKAN_WARM_UP") != "0"


def start_prefetch(page: st.Page, page_name: str) -> None:
    """Start the work that follows `page`. `PONKAN_WARM_UP=0` leaves everything to first use."""
    if not _is_enabled():
        return
    _start_imports()
    if not session.has_table():
        preload_frontend_modules(page)
    if not session.has_table() or background.get_warmup_progress() is not None:
        return
    with suppress(DataError, CancelledError):  # the page has reported it
        study = session.get_study()
        if "model" in vars(study):
            _start_computations("prefetch", "results", study, _iter_result_computations(study))
        else:
            _start_computations("prefetch", "model", study, _iter_model_computations(study, page_name), idle_seconds=0)


def prefetch_rule_matches(study: Study, conditions: Sequence[str]) -> None:
    """Match `conditions` while the user reads their preview."""
    if _is_enabled() and _count_cells(study) >= MIN_PREFETCHED_RESULT_CELLS:
        matchers = [methodcaller("match_policy_rule", condition) for condition in conditions]
        _start_computations("prefetch rules", conditions, study, matchers, idle_seconds=0)


def _start_computations(
    name: str, key: object, study: Study, computations: Iterable[_Computation], idle_seconds: float = jobs.IDLE_SECONDS
) -> None:
    """Run `computations` as the idle job `name`, unless it has started already for `key` and these settings."""
    pending, cache_use = list(computations), session.use_cache()

    def compute_all() -> None:
        # A job keeps its exception, whose traceback would keep `study` alive.
        with cache_use, suppress(CancelledError):
            for compute in pending:
                with suppress(DataError):  # the page that needs the result reports it
                    compute(study)

    jobs.start_idle_job(name, (key, study.source, study.analysis), compute_all, idle_seconds=idle_seconds)


def _count_cells(study: Study) -> int:
    """Return the size of the prepared table, or 0 if no page has prepared it."""
    return study.prepared.frame.size if "prepared" in vars(study) else 0


@cache
def _start_imports() -> None:
    jobs.Job(None, _load_default_path)
    jobs.Job(None, _load_other_pages, jobs.create_idle_progress(IMPORT_IDLE_SECONDS))


def _load_default_path() -> None:
    for name in _DEFAULT_PATH_MODULES:
        import_module(name)
    for method in METHODS:  # the Tree page reads the settings of each, to look for a better one
        load_learner_class(method, False)


def _load_other_pages() -> None:
    for load in _iter_loaders():
        get_progress().check_cancelled()
        load()


def _iter_loaders() -> Iterator[Callable[[], object]]:
    for package in _PAGE_PACKAGES:
        for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
            yield partial(import_module, module.name)
    yield from (partial(import_module, name) for name in _LAZY_MODULES)
    yield from (partial(load_catalog, code) for code in LANGUAGES)


def _iter_model_computations(study: Study, page_name: str) -> Iterator[_Computation]:
    """Yield the slow part of the default model, for the page whose next click builds it."""
    if page_name == registry.DEFAULT_PAGE and 0 < _count_cells(study) <= MAX_PREFETCHED_TRAINING_CELLS:
        yield from map(attrgetter, ("screening", "preset_search"))


def _iter_result_computations(study: Study) -> Iterator[_Computation]:
    """Yield the first view of each page that trains no further model, the likeliest first."""
    if _count_cells(study) < MIN_PREFETCHED_RESULT_CELLS:
        return
    yield from map(attrgetter, ("evidence", "audit", "drivers"))
    yield from (tests.build_blocks, attrgetter("bin_tables"), importance.build_redundancy_blocks)
    if study.active_policy.rules:
        yield attrgetter("policy_evidence")
    if study.analysis.partition.scheme != "folds":
        yield from map(attrgetter, ("assessment", "stability"))
        yield Study.build_action_list
    yield attrgetter("checksum")
