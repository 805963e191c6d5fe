"""Compare: all the methods on the same folds, with a button to adopt each."""

import streamlit as st

from analytics.evaluation.comparison import MethodVariant
from analytics.messages import _
from analytics.report.sections import compare, tree
from analytics.study.method_choice import (
    adopt_variant,
    get_adopted_variant,
    is_comparison_included,
    is_comparison_quick,
)

from ...state import session
from ...ui import controls, rendering
from ..panels.adoption_blocks import describe_adoption


def render_page() -> None:
    study = session.get_study()
    if not is_comparison_included(study):
        rendering.render_lead(
            _(
                "Compare trains every method on the same rows, to find the best for its size. "
                "On a table this large that takes a while; you can cancel it."
            )
        )
        controls.render_button(
            _("Compare the methods"),
            "compare",
            session.set_setting,
            "compare_requested",
            True,
            type="primary",
            icon=":material/play_arrow:",
        )
        return
    results = st.container()
    if not is_comparison_quick(study):  # rendered first, so that it is available after a cancelled comparison
        help = _("While this is on, this page and every report compare the methods under the current settings.")
        controls.render_setting(st.toggle, _("Keep the comparison, in reports too"), "compare_requested", help=help)
    comparison, adopted = study.comparison, get_adopted_variant(study)
    with results:
        rendering.render_block(compare.build_conclusion(comparison))
        with st.container(horizontal=True, gap="xsmall"):
            for index, variant in enumerate(comparison.entrants):
                controls.render_button(
                    _("Use {method}", method=compare.get_variant_name(variant, study.is_regression)),
                    "adopt",
                    _adopt_variant,
                    variant,
                    type="primary" if index == comparison.pick else "secondary",
                    icon=":material/check:" if variant == adopted else None,
                    disabled=variant == adopted,
                )
        rendering.render_blocks(describe_adoption(study))
        left, right = st.columns([4, 3], gap="medium")
        with left:
            rendering.render_blocks(
                [
                    compare.build_grid(study, comparison),
                    *compare.describe_model_in_use(study),
                    *compare.build_notes(comparison),
                ]
            )
            rendering.render_blocks(tree.build_edit_blocks(study))
        with right:
            rendering.render_block(compare.build_quality_chart(comparison))


def _adopt_variant(variant: MethodVariant) -> None:
    session.replace_analysis(adopt_variant(session.get_analysis(), variant))
