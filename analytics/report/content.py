"""The content of a report, from which the HTML file, the workbook, the slides and a share link are rendered."""

from datetime import date
from importlib import import_module

from pydantic import BaseModel

from ..core.progress import get_progress
from ..errors import DataError
from ..messages import Message, _, get_language
from .blocks import Block, Section, Text
from .findings import Findings
from .model_forms import MODEL_STEP, get_model_form
from .privacy import require_consent
lazy from ..study.study import Study
lazy from .all_rows import describe_basis
lazy from .finding_builders.answer import build_findings
lazy from .sections import data, settings, summary, validity

# The report's steps, in order. Each key is a module in `sections` that has `build_blocks(study) -> list[Block]`.
_STEPS = frozendict(
    {
        "data": Message("Goal and data"),
        "recipe": Message("Recipe"),
        "quality": Message("Quality"),
        "tests": Message("Tests"),
        "prepare": Message("Prepare"),
        "importance": Message("Importance"),
        "bins": Message("Bins"),
        "tree": Message("Tree"),
        "compare": Message("Compare"),
        "rules": Message("Rules"),
        "evaluation": Message("Evaluation"),
        "policy": Message("Policy"),
        "stability": Message("Stability"),
    }
)
# The steps whose figures are never counted on all rows. Each other step states its own basis.
_SAMPLE_STEPS = ("data", "recipe", "prepare", "importance", "bins", "compare", "stability")


class Report(BaseModel, frozen=True, ser_json_inf_nan="constants", defer_build=True):
    """A study's results, translated into `get_language`."""

    language: str
    title: str  # the business question
    table_name: str
    date: date
    sections: list[Section]
    findings: Findings | None = None  # None in a version 1 link
    sample_note: str = ""  # if the table is a sample: its size and date


def report(study: Study) -> Report:
    """Build the report of `study` in the current language, training the model if necessary.

    Args:
        study: The table and settings to report on.

    Returns:
        The input of `html.to_html`, `workbook.to_workbook` and `slides.to_slides`.

    Raises:
        DataError: No model can be trained, or the report would show private values without consent.
    """
    require_consent(study)  # also raises if no model can be trained
    findings = build_findings(study)
    sections = [
        Section(
            step="summary", title=_("Summary"), blocks=summary.build_blocks(findings, data.build_guess_warnings(study))
        ),
        *_build_step_sections(study),
        Section(step="settings", title=_("Settings"), blocks=settings.build_blocks(study)),
    ]
    return Report(
        language=get_language(),
        title=study.analysis.question.strip() or _build_default_title(study, findings),
        table_name=study.name,
        date=date.today(),
        sections=sections,
        findings=findings,
        sample_note=_describe_sample(study),
    )


def _describe_sample(study: Study) -> str:
    if (origin := study.source_table.origin) is None or not origin.is_sample:
        return ""
    return origin.describe_sample(len(study.source_table.frame), f"{origin.read_at:%Y-%m-%d %H:%M} UTC")


def _build_default_title(study: Study, findings: Findings) -> str:
    if findings.policy:
        return _("What does “{name}” achieve?", name=study.active_policy.name)
    if study.is_regression:
        return _("Where is {target} highest, and what drives it?", target=study.terms.target_label)
    return _("Where is the {rate} highest, and what drives it?", rate=study.terms.rate)


def _build_step_sections(study: Study) -> list[Section]:
    """Return a section for each step that has blocks."""
    steps, warnings = [], validity.build_warnings(study)
    form = get_model_form(study.method)
    for index, (step, title) in enumerate((_STEPS | {MODEL_STEP: form.title}).items()):
        get_progress().report(Message("Writing the report: {step}", step=title), index / len(_STEPS))
        if blocks := _build_step_blocks(form.module if step == MODEL_STEP else step, study):
            if step in validity.WARNED_STEPS:
                blocks = [blocks[0], *warnings, *blocks[1:]]
            if step in _SAMPLE_STEPS:
                blocks = [blocks[0], *describe_basis(study, None), *blocks[1:]]
            steps.append(Section(step=step, title=str(title), blocks=blocks))
    return steps


def _build_step_blocks(module: str, study: Study) -> list[Block]:
    """Return the blocks of section `module`. A `DataError` becomes a warning block, so that the report continues."""
    try:
        return import_module(f".sections.{module}", __package__).build_blocks(study)
    except DataError as error:
        return [Text(text=str(error), style="warning")]
