"""Reports: downloads of the slides, the reports, the rules, the model and the settings."""

import streamlit as st

from analytics.export.model_file import serialize_model
from analytics.messages import _
from analytics.report import content, rule_files
from analytics.report.finding_builders.answer import build_findings
from analytics.report.sections import summary
from analytics.settings_file import pin_settings, settings_json

from ...state import session
from ...ui import rendering
from ...ui.downloads import make_file_name, render_download, render_rule_downloads
from ...ui.report_downloads import render_html_download, render_slides_download, render_workbook_download
from ..panels.consent import request_consent
from ..panels.validity import render_validity_warnings


def render_page() -> None:
    study = session.get_study()
    rendering.render_lead(
        _("Download a report to hand in. It is in the language chosen above, and holds results but no rows.")
    )
    render_validity_warnings(study)
    disabled = not request_consent(study)
    report_column, rule_column, reuse_column = (
        column.container(border=True, height="stretch") for column in st.columns([5, 4, 5])
    )
    with report_column:
        rendering.render_heading(_("For readers"))
        rendering.render_note(
            _("The slides have the findings, and are editable. The report and the workbook have every step.")
        )
        render_slides_download(study.name, lambda: content.report(study), type="primary", disabled=disabled)
        render_html_download(study.name, lambda: content.report(study), disabled=disabled)
        render_workbook_download(study.name, lambda: content.report(study), disabled=disabled)
    with rule_column:
        rendering.render_heading(_("The rules alone"))
        if study.active_policy.enabled_rules:
            file_name = make_file_name(study.name, "policy.csv")
            render_download(_("The policy's rules (CSV)"), file_name, lambda: rule_files.to_policy_csv(study))
            rendering.render_note(_("The model's rules:"))
        render_rule_downloads(study)
    with reuse_column:
        rendering.render_heading(_("For next month"))
        rendering.render_note(_("The model scores new rows. The settings repeat the whole study on a new table."))
        render_download(
            _("Model file"),
            make_file_name(study.name, "model.json"),
            lambda: serialize_model(study.annotated_model),
            disabled=disabled,
        )
        render_download(
            _("Settings file"), make_file_name(study.name, "settings.json"), lambda: settings_json(pin_settings(study))
        )
    with st.expander(_("Use these files on the command line")):
        st.code(
            f"ponkan score {make_file_name(study.name, 'model.json')} new.csv --out scored.csv\n"
            f"ponkan report new.csv --analysis {make_file_name(study.name, 'settings.json')} --out slides.pptx",
            language=None,
        )
    rendering.render_heading(_("The main findings"))
    findings = build_findings(study)
    rendering.render_blocks([summary.build_conclusion(findings), *summary.build_finding_blocks(findings)])
