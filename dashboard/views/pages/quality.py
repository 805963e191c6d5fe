"""Quality: the data audit, with one-click fixes."""

import streamlit as st

from analytics.messages import _
from analytics.report.sections import quality
from analytics.stats.audit import merge_variants
from analytics.study.preparation_edits import replace_preparation

from ...state import session
from ...ui import controls, rendering
from .. import registry
from ..panels.all_rows import render_count_button


def _merge_spellings() -> None:
    study = session.get_study()
    preparation = merge_variants(study.analysis.preparation, study.audit.variants)
    session.replace_analysis(replace_preparation(study, preparation))


def render_page() -> None:
    study = session.get_study()
    audit = quality.label_audit(study)
    rendering.render_blocks([quality.build_conclusion(study, audit), quality.build_figures(study, audit)])
    with st.container(gap="xxsmall"):
        rendering.render_blocks(quality.describe_scope(study))
    render_count_button(study.audit_request)
    rendering.render_blocks(quality.build_variant_blocks(study, audit))
    if audit.variants or audit.duplicate_rows:
        with st.container(horizontal=True, vertical_alignment="center"):
            if audit.variants:
                controls.render_button(
                    _("Merge these spellings"), "merge spellings", _merge_spellings, icon=":material/merge:"
                )
            if audit.duplicate_rows and not study.analysis.preparation.drop_duplicates:
                controls.render_button(
                    _("Drop the duplicate rows"),
                    "drop duplicates",
                    session.set_setting,
                    "preparation.drop_duplicates",
                    True,
                    help=_("Without an ID, equal rows may well be different customers. If so, keep them."),
                    icon=":material/content_copy:",
                )
            registry.render_link("prepare", _("Changes can be undone on the Prepare page"))
    rendering.render_block(quality.build_field_grid(study, audit))
