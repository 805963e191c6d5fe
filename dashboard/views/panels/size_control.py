"""The method's size control, and the cross-validated curve that informs it."""

from functools import partial
from typing import Any

import streamlit as st

from analytics.errors import DataError
from analytics.learners.registry import METHODS
from analytics.learners.settings import MAX_TERMS
from analytics.messages import _
from analytics.report.numbers import format_number
from analytics.study.study import Study

from ...state import jobs, session
from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .size_chart import CHART_HEIGHT, build_size_chart, describe_size_chart

MAX_AUTOMATIC_CELLS = 5_000_000  # rows × fields × models per size; above it the curve waits for a click
RULE_SET_COST = 5  # a rule set takes about as long as this many trees
COUNT_BOX_WIDTH = 88  # pixels
CURVE_POLL_SECONDS = 0.7
CURVE_TIMEOUT_SECONDS = 0.05  # seconds that the page waits for the curve before it continues without it


def _format_size(study: Study, size: float) -> str:
    return (
        f"{size * 100:g}"
        if study.size_setting == "prune_confidence"
        else f"{size:.2g}"
        if size < 1
        else format_number(size)
    )


def render_size_slider(study: Study) -> None:
    setting = study.size_setting
    path, size = f"model.{setting}", getattr(study.settings, setting)
    if setting == "prune_confidence":
        controls.render_setting(
            st.slider,
            _("Prune confidence"),
            path,
            display_value=round(size * 100),
            to_setting=lambda percent: percent / 100,
            min_value=0,
            max_value=99,
            format="%d%%",
            help=_(
                "Higher prunes more, for a smaller tree that is less likely to have learned noise. It is Modeler's "
                "pruning severity."
            ),
        )
        return
    if setting == "max_leaves":
        help = _("The tree has this many leaves, or fewer if no further split helps. Auto chooses by cross-validation.")
        _render_count(study, _("Number of segments"), _("Segments"), range(2, int(max(study.size_stops)) + 1), help)
        return
    if setting == "max_terms":
        help = _("The card has this many lines, or fewer if no further one helps. Auto chooses by cross-validation.")
        _render_count(study, _("Number of lines"), _("Lines"), range(1, MAX_TERMS + 1), help, MAX_TERMS)
        return
    label, help = {
        "alpha": (_("Significance level"), _("A split needs an adjusted p below this. Lower gives a smaller tree.")),
        "complexity": (
            _("Complexity penalty"),
            _("The price of each extra leaf. Higher prunes more. Auto chooses by cross-validation."),
        ),
    }[setting]
    sizes = study.size_stops
    options: list[Any] = sorted({*sizes, *([] if size is None else [size])}, reverse=sizes[0] > sizes[-1])
    _render_stop_slider(study, label, options if setting == "alpha" else ["auto", *options], help)


def _render_stop_slider(study: Study, label: str, options: list[Any], help: str) -> None:
    """Render a slider over `options`, which are values of the size setting, or "auto" for None."""
    size = getattr(study.settings, study.size_setting)
    names = {option: _("Auto") if option == "auto" else _format_size(study, option) for option in options}
    controls.render_setting(
        st.select_slider,
        label,
        f"model.{study.size_setting}",
        display_value="auto" if size is None else size,
        to_setting=lambda new: None if new == "auto" else new,
        options=options,
        format_func=names.get,
        help=help,
    )


def _render_count(
    study: Study, label: str, box_label: str, usual_counts: range, help: str, max_count: int | None = None
) -> None:
    """Render a slider over `usual_counts`, and a box for any whole number up to `max_count`."""
    count = getattr(study.settings, study.size_setting)
    counts = sorted({*usual_counts, count or usual_counts.start})
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        _render_stop_slider(study, label, ["auto", *counts], help)
        controls.render_control(
            st.number_input,
            box_label,
            "segment-count",
            count,
            partial(session.set_setting, f"model.{study.size_setting}"),
            nullable=True,
            min_value=1,
            max_value=max_count,
            step=1,
            placeholder=_("Auto"),
            label_visibility="collapsed",
            width=COUNT_BOX_WIDTH,
        )


def render_size_curve(study: Study) -> None:
    """Render the size curve. It is computed in the background, so that the tree never waits for it."""
    key, cases, sizes = study.get_step_key("size_curve"), study.training, study.size_stops
    settings, state = study.settings, session.get_page_state()
    # A single tree or a scorecard is grown once per fold. Rule sets and boosting trials are built again for each size.
    is_rebuilt = METHODS[study.method].has_rules_and_boosting and not settings.is_single_tree
    cost = len(sizes) * settings.trials * (RULE_SET_COST if settings.rules else 1) / 2 if is_rebuilt else 1
    if len(cases) * len(cases.fields) * cost > MAX_AUTOMATIC_CELLS and key not in (
        state.get("curve"),
        state.get("pick"),
    ):
        controls.render_button(
            _("Cross-validate each size"), "curve", _request_curve, "curve", icon=":material/show_chart:"
        )
        return
    job = jobs.start_job("size curve", key, lambda: study.size_curve, CURVE_TIMEOUT_SECONDS)
    if not job.future.done():
        jobs.watch_job(job, CURVE_POLL_SECONDS)
        with st.container(height=CHART_HEIGHT, border=False, vertical_alignment="center"):
            st.markdown(f":shimmer[{escape_markdown(_('Cross-validating each size'))}]", text_alignment="center")
        return
    try:
        curve = job.future.result()
    except DataError as error:
        rendering.render_note(error)
        return
    if state.pop("pick", None) == key:
        state["curve"] = key
        session.set_setting(f"model.{study.size_setting}", curve.pick)
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        rendering.render_chart(
            build_size_chart(study, curve, [_format_size(study, size) for size in sizes]), "size-curve"
        )
        help = _(
            "The star: the smallest model within one standard error of the best. Cross-validation tests each size on "
            "training rows that it was not grown on."
        )
        controls.render_button(_("Pick for me"), "pick-size", _request_curve, "pick", wrap=False, help=help)
    rendering.render_blocks(describe_size_chart(study, curve))


def _request_curve(name: str) -> None:
    """Request `name`, "curve" or "pick", for the current settings, including any typed just before the click."""
    session.get_page_state()[name] = session.get_study().get_step_key("size_curve")
