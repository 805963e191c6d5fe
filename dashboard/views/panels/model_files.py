"""The downloads of the deployed model: PMML, the model file, and a scorecard's worksheet."""

import streamlit as st

from analytics.errors import DataError
from analytics.export.model_file import serialize_model
from analytics.export.pmml import check_expressible, describe_computed_inputs, is_parsed_from_text, list_input_fields
from analytics.export.worksheet import to_worksheet
from analytics.messages import Listing, _
from analytics.models.model import Model
from analytics.study.study import Study

from ...ui import rendering
from ...ui.downloads import make_file_name, render_download
from .consent import request_consent


def _describe_pmml(model: Model) -> str:
    if model.policy:
        return _("It gives the same action and rule, missing values included.")
    if model.scorecard:
        return _("A Scorecard with reason codes. It gives the same points, prediction and reasons.")
    if model.is_regression:
        return _("It gives the same prediction and rule, missing values included.")
    if model.first_member.kind == "tree":
        return _("It gives the same prediction, confidence, rule and probability, missing values included.")
    return _("It gives the same prediction. PMML cannot give a rule set's probability or deciding rule.")


def render_model_files(study: Study) -> None:
    model = study.annotated_deployed_model
    stem = "policy" if model.policy else "model"
    *worksheet_columns, pmml_column, json_column = st.columns(3 if model.scorecard else 2, border=True)
    for column in worksheet_columns:
        with column:
            rendering.render_heading(_("Scoring worksheet"))
            rendering.render_text(_("Type one customer's values, and its formulas give the score and the reasons."))
            name = make_file_name(study.name, "scorecard.xlsx")
            render_download(_("Worksheet (Excel)"), name, lambda: to_worksheet(model))
    with pmml_column:
        rendering.render_heading("PMML 4.4")
        rendering.render_text(_("The standard file for moving a model into other scoring software."))
        try:
            check_expressible(model)
        except DataError as error:
            rendering.render_warning(error)
        else:
            render_download(
                _("Policy (PMML)") if model.policy else _("Model (PMML)"),
                make_file_name(study.name, f"{stem}.pmml"),
                model.to_pmml,
            )
            rendering.render_note(_describe_pmml(model))
            for note in describe_computed_inputs(model):
                rendering.render_note(str(note))
            used_fields = list_input_fields(model)
            if any(field.kind == "date" for field in used_fields):
                rendering.render_note(_("Give it dates as seconds since the start of 1970."))
            if names := [field.name for field in used_fields if is_parsed_from_text(field)]:
                rendering.render_note(_("Give it {names} as text, written as in your file.", names=Listing(names)))
    with json_column:
        rendering.render_heading(_("Ponkan model file"))
        rendering.render_text(_("For scoring files of any size from the command line. It holds none of your rows."))
        name = make_file_name(study.name, f"{stem}.json")
        render_download(
            _("Policy (JSON)") if model.policy else _("Model (JSON)"),
            name,
            lambda: serialize_model(model),
            disabled=not request_consent(study),
        )
        st.code(f"ponkan score {name} new.csv --out scored.csv", None, wrap_lines=True)
