"""The Tree page's notes on the presets and on a better method, each with its button."""

import streamlit as st

from analytics.evaluation.better_method import BetterMethod
from analytics.messages import _
from analytics.report.sections.compare import describe_quality, describe_size, get_variant_name
from analytics.report.sections.presets import build_preset_notes, describe_presets
from analytics.study.method_choice import adopt_variant, get_variant_in_use
from analytics.study.study import Study

from ...state import jobs, session
from ...ui import controls, rendering

TIMEOUT_SECONDS = 0.02  # long enough to fetch a cached result


def render_preset_notice(study: Study) -> None:
    """Say what was preset, with a button that turns C5.0's presets off, or on again."""
    notes, is_c50 = build_preset_notes(study), study.method == "c50"
    if not notes and (study.analysis.presets or not is_c50):
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="preset-notice"):
        rendering.render_blocks(notes)
        if is_c50 and not study.analysis.presets:
            rendering.render_note(_("The presets are off, so C5.0's own defaults apply where you have set nothing."))
            _render_preset_button(_("Use the presets"), is_on=True)
        elif is_c50 and describe_presets(study):
            _render_preset_button(_("C5.0's own defaults"), is_on=False)


def _render_preset_button(label: str, is_on: bool) -> None:
    controls.render_button(
        label, "presets", session.set_setting, "presets", is_on, type="tertiary", icon=":material/tune:", wrap=False
    )


def render_better_method(study: Study) -> None:
    """Offer a method that is clearly better, if any. It is found while the tab is idle, so no click waits for it."""
    if get_variant_in_use(study) is None:  # no cross-validation describes edits, boosting or a cut-off
        return
    job = jobs.start_idle_job(
        "better method", study.get_step_key("better_method"), lambda: study.better_method, TIMEOUT_SECONDS
    )
    if not job.future.done():
        jobs.watch_job(job)
    elif better := job.future.result():
        name = get_variant_name(better.variant, study.is_regression)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="better-method"):
            rendering.render_note(_describe_better_method(better, name))
            controls.render_button(
                _("Use {method}", method=name),
                "better-method",
                lambda: session.replace_analysis(adopt_variant(session.get_analysis(), better.variant)),
                type="tertiary",
                icon=":material/trending_up:",
                wrap=False,
            )


def _describe_better_method(better: BetterMethod, name: str) -> str:
    return _(
        "{method} does clearly better in cross-validation: {quality} from about {size}, where this model has "
        "{current}.",
        method=name,
        quality=describe_quality(better.measure, better.quality),
        size=describe_size(better.variant, better.size),
        current=describe_quality(better.measure, better.current_quality),
    )
