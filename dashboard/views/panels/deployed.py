"""The choice, on the deployment pages, between the model and the active policy."""

import streamlit as st

from analytics.errors import DataError
from analytics.messages import _
from analytics.study.study import Study

from ...ui import controls, rendering
from ...ui.markdown import escape_markdown
from .. import registry


def render_deployed_choice(study: Study) -> Study | None:
    """Render the choice if `study` has a policy, and return the study that deploys it; None if the policy is invalid.

    The choice needs no model, so the policy can be chosen while training fails or is under way.
    """
    policy = study.active_policy
    if not policy.enabled_rules:
        return study
    labels = {"model": _("Apply the model"), "policy": _("Apply the policy “{name}”", name=policy.name)}
    choice = controls.render_view_option(
        st.radio,
        _("What to apply"),
        "deployed",
        "model",
        options=list(labels),
        format_func=lambda name: escape_markdown(labels[name]),
        horizontal=True,
        label_visibility="collapsed",
    )
    if choice == "model":
        return study
    try:
        study.require_valid_policy(policy)
    except DataError as error:
        rendering.render_error(error)
        registry.render_link("policy")
        return None
    return study.with_policy_deployed()
