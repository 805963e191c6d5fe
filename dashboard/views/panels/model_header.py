"""The top of the modelling page, for any method: the conclusion, the method, and its size."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import streamlit as st

from analytics.messages import _
from analytics.report.blocks import Figures, Text
from analytics.report.evidence_basis import describe_model_basis
from analytics.study.study import Study

from ...ui import rendering
from .. import registry
from . import model_settings, preset_notice, size_control
from .evidence_basis import render_basis
from .validity import render_validity_warnings


class ModelSection(Protocol):
    """A module of `report.sections` that describes a model."""

    def build_conclusion(self, study: Study) -> Text: ...

    def build_figures(self, study: Study) -> Figures: ...


@contextmanager
def render_model_header(
    study: Study,
    section: ModelSection,
    render_settings: Callable[[Study], None],
    render_notes: Callable[[Study], None],
) -> Iterator[None]:
    """Render the header, and after the `with` block the parts of it that are computed in the background.

    `render_settings` adds popovers to the row of settings. `render_notes` adds to the notes under the conclusion.
    """
    with st.container(key="tree-settings"):
        # The settings are rendered first, so that they can be changed while a long fit runs or after it is cancelled.
        conclusion = st.container(gap="xsmall")
        better_method = st.empty()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            with st.container(width=165):
                model_settings.render_method_picker()
            slider, figures = st.container(), st.container(width="content")
            size_popover = st.popover(_("Best size"), key="size-popover", on_change="rerun")
            render_settings(study)
        with slider:
            size_control.render_size_slider(study)
        with figures:
            rendering.render_block(section.build_figures(study))
        with conclusion:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="tree-lead"):
                rendering.render_block(section.build_conclusion(study))
                registry.render_link("rules", _("See the rules"), ":material/arrow_forward:")
            render_basis(describe_model_basis(study), study.model_count_request)
            render_validity_warnings(study)
            preset_notice.render_preset_notice(study)
            render_notes(study)
    size_panel = size_popover.container(key="size-panel") if size_popover.open else None
    yield
    with better_method:
        preset_notice.render_better_method(study)
    if size_panel is not None:
        with size_panel:
            size_control.render_size_curve(study)
