"""The Tree page's settings, apart from the size control."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from analytics.learners.registry import METHODS
from analytics.messages import _
from analytics.report.sections.presets import is_balance_preset
from analytics.study.study import Study

from ...state import session
from ...ui import controls, rendering

MAX_EDITABLE_CLASSES = 12


def render_method_picker() -> None:
    study = session.get_study()
    methods = {key: spec for key, spec in METHODS.items() if spec.has_regression or not study.is_regression}
    summaries = [
        _("{name}: {summary}.", name=spec.get_title(study.is_regression), summary=spec.get_summary(study.is_regression))
        for spec in methods.values()
    ]
    if study.is_regression:
        summaries.append(_("C5.0 has no regression. To use it, band the target."))
    controls.render_setting(
        st.selectbox,
        _("Method"),
        "model.method",
        display_value=study.method,
        options=list(methods),
        format_func={key: str(spec.get_title(study.is_regression)) for key, spec in methods.items()}.get,
        help=" ".join(summaries),
    )


def render_size_limits(study: Study) -> None:
    controls.render_setting(
        st.number_input,
        _("Max. depth"),
        "model.max_depth",
        min_value=1,
        step=1,
        placeholder=_("No limit"),
        help=_("The most tests on the way to a leaf."),
    )
    preset = study.settings.min_cases
    controls.render_setting(
        st.number_input,
        _("Min. size"),
        "model.min_cases",
        min_value=1,
        step=1,
        placeholder=_("Auto ({rows})", rows=preset) if preset else _("Auto"),
        help=_(
            "The fewest rows that a branch may have (Modeler's minimum records per child branch). C5.0 asks this of "
            "two branches of each split, counted with any class weights."
        ),
    )


def render_advanced_settings(study: Study) -> None:
    if METHODS[study.method].has_rules_and_boosting:
        _render_c50_options(study)
    help = _("Lets a split set apart the rows in which a field is empty, where that predicts the target.")
    controls.render_setting(st.toggle, _("Offer “is missing” as a test"), "missing_tests", help=help)
    if not study.is_regression:
        render_class_settings(study)


def render_class_settings(study: Study) -> None:
    _render_preset_options(study)
    _render_class_weights(study)
    _render_cost_editor(study)


def _render_preset_options(study: Study) -> None:
    help = _(
        "For C5.0, cross-validation on the training rows chooses the class balance, the minimum size and global "
        "pruning. The other methods balance a rare class. Your own settings always come first."
    )
    controls.render_setting(st.toggle, _("Use presets"), "presets", help=help)
    if study.analysis.model.preset_version == 1 and study.method == "c50":
        help = _("This analysis was made when only a rare class had presets. Choosing them again changes its tree.")
        controls.render_button(_("Choose presets by cross-validation"), "upgrade-presets", _upgrade_presets, help=help)
    overrules = dict(study.analysis.screening.overrules)
    for name in study.weak_fields:
        controls.render_control(
            st.toggle,
            _("Let the tree split on {field}", field=study.terms.get_label(name)),
            f"weak-field-{name}",
            overrules.get(name, False),
            partial(_set_weak_field, name),
            help=_("It has many values and little signal, so a split on it is a long list that may be chance."),
        )


def _upgrade_presets() -> None:
    model = session.get_analysis().model
    global_pruning = False if model.global_pruning is False else None  # version 1 stored the default as True
    session.update_settings(presets=True, model=model.but(preset_version=2, global_pruning=global_pruning))


def _set_weak_field(name: str, is_kept: bool) -> None:
    """Keep the field `name`, or return it to the presets. An overrule of False would drop it for every method."""
    others = tuple(item for item in session.get_analysis().screening.overrules if item[0] != name)
    session.set_setting("screening.overrules", (*others, (name, True)) if is_kept else others)


def render_rule_set_toggle(study: Study) -> None:
    if METHODS[study.method].has_rules_and_boosting:
        help = _("Simplify the tree's paths into fewer, shorter rules, which may overlap and then vote.")
        controls.render_setting(st.toggle, _("Rule set"), "model.rules", help=help)


def _render_c50_options(study: Study) -> None:
    help = _(
        "More than one trial builds models in turn, each on the last one's mistakes, and lets them vote. More "
        "accurate, but harder to read."
    )
    controls.render_setting(
        st.number_input, _("Boosting trials"), "model.trials", min_value=1, max_value=100, help=help
    )
    help = _("Let categories that behave alike share a branch (Modeler's Group symbolics).")
    controls.render_setting(st.toggle, _("Group categories"), "model.group_categories", help=help)
    settings = study.settings
    controls.render_setting(
        st.toggle,
        _("Global pruning"),
        "model.global_pruning",
        display_value=settings.global_pruning is not False,
        help=_(
            "After pruning each branch, drop weak subtrees with the whole tree in view. C5.0 skips it with class "
            "weights or costs."
        ),
    )
    help = _("Before growing, drop the fields that a trial tree finds useless.")
    controls.render_setting(st.toggle, _("Winnow fields"), "model.winnow", help=help)


def _render_class_weights(study: Study) -> None:
    classes, weights = study.prepared.target.categories, study.analysis.model.class_weight
    kinds = {"equal": _("Equal"), "balanced": _("Balanced")}
    if len(classes) <= MAX_EDITABLE_CLASSES:
        kinds["own"] = _("My own")
    weights_by_kind = {"equal": (), "balanced": "balanced", "own": tuple((name, 1.0) for name in classes)}

    def set_kind(kind: str) -> None:
        model = session.get_analysis().model
        session.update_settings(model=model.but(class_weight=weights_by_kind[kind], equal_weights=kind == "equal"))

    controls.render_control(
        st.segmented_control,
        _("Class weights"),
        "model.class_weight",
        "balanced" if study.settings.class_weight == "balanced" else "own" if weights and "own" in kinds else "equal",
        set_kind,
        options=list(kinds),
        format_func=kinds.get,
        required=True,
        help=_("How much each class's rows count while training. Balanced makes every class count the same in total."),
    )
    if weights and weights != "balanced":
        custom_weights = {name: dict(weights).get(name, 1.0) for name in classes}
        for name, weight in custom_weights.items():
            controls.render_control(
                st.number_input,
                _("Weight of {name}", name=name),
                f"weight-{name}",
                weight,
                partial(_set_class_weight, custom_weights, name),
                min_value=1e-6,
                step=1.0,
            )


def _set_class_weight(weights: dict[str, float], name: str, weight: float) -> None:
    """Set the weight of the class `name`. The others keep their current weights, or take those in `weights`."""
    if (current := session.get_analysis().model.class_weight) != "balanced":
        weights = {other: dict(current).get(other, 1.0) for other in weights}
    session.set_setting("model.class_weight", tuple((weights | {name: weight}).items()))


def _render_cost_editor(study: Study) -> None:
    classes = study.prepared.target.categories
    if len(classes) > MAX_EDITABLE_CLASSES:
        return
    costs = {(actual, predicted): cost for actual, predicted, cost in study.analysis.model.costs}
    pairs = [(actual, predicted) for actual in classes for predicted in classes if actual != predicted]
    table = pd.DataFrame([(*pair, costs.get(pair, 1.0)) for pair in pairs], columns=["actual", "predicted", "cost"])
    key = f"costs-{hash((classes, study.analysis.model.costs))}"

    def store_costs() -> None:
        edited_costs = {pairs[int(row)]: cells["cost"] for row, cells in st.session_state[key]["edited_rows"].items()}
        updated_costs = costs | edited_costs
        session.set_setting(
            "model.costs",
            tuple((*pair, updated_costs[pair]) for pair in pairs if updated_costs.get(pair) not in (None, 1)),
        )

    rendering.render_note(_("Misclassification costs: how bad each kind of mistake is."))
    if is_balance_preset(study):
        rendering.render_note(
            _(
                "The presets balance the classes, so missing a rarer class costs at least the ratio of their sizes. "
                "For a lower cost, set the class weights to Equal."
            )
        )
    columns: dict[str, Any] = {
        "actual": _("Actual"),
        "predicted": _("Predicted"),
        "cost": st.column_config.NumberColumn(_("Cost"), min_value=0),
    }
    st.data_editor(
        table,
        key=key,
        on_change=controls.make_callback(store_costs),
        hide_index=True,
        disabled=["actual", "predicted"],
        column_config=columns,
    )
