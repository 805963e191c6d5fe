"""What is needed to reproduce the study: the table, the version and the settings."""

import shlex
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from ...evaluation.column_totals import format_total_title
from ...learners.registry import METHODS
from ...messages import Listing, _
from ...models.terminology import capitalize_first
from ...settings_file import pin_settings, settings_json
from ..blocks import Block, Cell, Column, Grid, Text
from ..cutoff import format_cutoff
from ..evidence_basis import add_sample_prefix
from ..privacy import redact_settings
from ..recipe_text import describe_activity_target, format_as_of
from .presets import describe_presets
from .profit import describe_assumptions
from .recipe import describe_tables
from .scorecard import describe_constraints, describe_scaling
lazy from ...study.study import Study


def build_blocks(study: Study) -> list[Block]:
    redacted = redact_settings(study)
    lead = _("The same table, settings and version of Ponkan give the same model and the same numbers.")
    values = {
        _("Table"): study.name,
        _("The file's fingerprint (SHA-256)"): study.checksum,
        **_describe_recipe(study),
        **_describe_target(study),
        _("Partition"): add_sample_prefix(study, str(study.split.note)),
        **_describe_model(study),
        **_describe_uses(study),
        _("Version of Ponkan"): _get_version(),
    }
    rows: list[list[Cell]] = [[label, value] for label, value in values.items() if value]
    table_names = {table.file: table.name for table in study.analysis.recipe.tables if table.file}  # one per file
    related_options = "".join(f" --related {shlex.quote(f'{name}=FILE')}" for name in table_names.values())
    result: list[Block] = [
        Text(text=lead, style="lead"),
        Grid(columns=[Column(label=_("Setting")), Column(label=_("Value"))], rows=rows),
        Text(text=_("Every setting"), style="heading"),
        Text(
            text=_(
                "To repeat the study, save the text below as settings.json and run: {command}",
                command=f"ponkan report TABLE{related_options} --analysis settings.json --out report.html",
            )
        ),
        Text(text=settings_json(pin_settings(study, redacted), compact=True).decode(), style="note"),
    ]
    if redacted != study.analysis:
        warning = _(
            "Settings that could identify customers are left out here. To repeat the study exactly, "
            "ask its author for the settings file."
        )
        result.append(Text(text=warning, style="warning"))
    return result


def _join_items(items: Iterable[str]) -> str:
    return str(Listing(items, None))


def _describe_recipe(study: Study) -> dict[str, str | None]:
    recipe = study.analysis.recipe
    return {
        _("Related tables"): describe_tables(study),
        _("As-of date"): format_as_of(recipe),
        _("Time zone"): recipe.time_zone,
        _("Outcome after the as-of date"): describe_activity_target(recipe),
        _("Formulas"): _join_items(formula.name for formula in study.analysis.preparation.formulas),
    }


def _describe_target(study: Study) -> dict[str, str | None]:
    terms = study.terms
    labels = (
        f"{item.field} → {terms.get_label(item.field)}" + f" ({item.unit})" * bool(item.unit)
        for item in study.analysis.naming.labels
        if item.field in study.columns.fields
    )
    return {
        _("Target"): study.target,
        _("Predicted as"): _("A number") if study.is_regression else _("A class"),
        _("Class of interest"): None if study.is_regression else study.model.classes[study.positive],
        _("Name of the event"): terms.event_name,
        _("Field labels and units"): _join_items(labels),
    }


def _describe_model(study: Study) -> dict[str, str | None]:
    model, cutoff = study.analysis.model, study.model.cutoff
    return {
        _("Method"): str(METHODS[study.method].get_title(study.is_regression)),
        _("Presets"): describe_presets(study),
        _("Depth limit"): str(model.max_depth or ""),
        _("Minimum size, in rows"): f"{model.min_cases:,}" if model.min_cases else None,
        _("Number of segments"): str(model.max_leaves or "") if study.method == "segment" else None,
        **(_describe_scorecard(study) if study.model.scorecard else {}),
        _("Cut-off"): None if cutoff is None else format_cutoff(cutoff),
        _("Rules conclude with"): _("The predicted class") if study.uses_class_form else study.terms.rate_title,
    }


def _describe_scorecard(study: Study) -> dict[str, str | None]:
    model = study.analysis.model
    return {
        _("Depth limit"): None,
        _("Number of lines"): str(model.max_terms or ""),
        _("Bonus lines"): _("Allowed") if model.interactions else _("Not allowed"),
        _("Constraints"): describe_constraints(study),
        _("Scaling"): describe_scaling(study),
    }


def _describe_uses(study: Study) -> dict[str, str | None]:
    return {
        _("Column totals"): _join_items(format_total_title(total, study.terms) for total in study.active_totals),
        _("Profit"): describe_assumptions(study),
        _("Action list"): _describe_action_list(study),
    }


def _describe_action_list(study: Study) -> str:
    """Return the settings of the action list that differ from its defaults."""
    settings = study.analysis.action_list
    is_weighted = settings.rank_by == "value"
    value = settings.value_column and study.terms.get_label(settings.value_column)
    phrases = [
        settings.top and _("the top {count:,}", count=settings.top),
        value and (_("ranked by score × {field}", field=value) if is_weighted else _("valued by {field}", field=value)),
        settings.lowest_first and study.is_regression and _("lowest predictions first"),
        not settings.skip_events and not study.is_regression and _("including the {cases}", cases=study.terms.cases),
        settings.control_size
        and _("a control group of {count:,} (seed {seed})", count=settings.control_size, seed=settings.seed),
    ]
    return capitalize_first(_join_items(str(phrase) for phrase in phrases if phrase))


@cache
def _get_version() -> str:
    try:
        return metadata.version("ponkan")
    except metadata.PackageNotFoundError:  # a checkout that is not installed
        return tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8"))["project"]["version"]
