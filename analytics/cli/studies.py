"""From a command's options to an `Analysis` and a `Study`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import DataError
from ..learners.registry import METHODS
from ..messages import Listing, _, get_language
from ..study.analysis import Analysis
from ..tables.readers.text import detect_encodings, iter_text_blocks
from .scorecard_options import VALUE_OPTIONS, apply_field_options
lazy from ..databases.address import Address
lazy from ..learners.base import load_learner_class
lazy from ..report import privacy
lazy from ..report.sections import prepare, presets
lazy from ..report.sections.score import describe_cutoff
lazy from ..settings_file import load_settings
lazy from ..study.database_tables import is_sample_depleted, redraw_sample
lazy from ..study.policy_edits import add_policy, paste_rules
lazy from ..study.study import Study
lazy from ..study.target_settings import replace_target, replace_target_type
lazy from ..tables.formulas.forms import make_unique_name
lazy from ..tables.preparation.merges import find_category
lazy from .database_study import describe_counts, describe_sample, open_database_study
lazy from .recipes import add_formulas, apply_recipe_options, describe_recipe


def _map_options(group: str, names: str) -> dict[str, str]:
    return {name: f"{group}{name}" for name in names.split()}


# The setting path of each option.
_READING_PATHS = _map_options("reading.", "sheet encoding separator decimal date_order skip_rows header_rows")
STUDY_PATHS = frozendict(
    _READING_PATHS
    | _map_options("", "question target positive presets")
    | _map_options("model.", "method prune_confidence max_depth min_cases rules trials")
    | _map_options("model.", " ".join(VALUE_OPTIONS))
    | {"seed": "partition.seed", "holdout": "partition.share", "cutoff": "evaluation.cutoff"}
    | _map_options("action_list.", "value_column")
    | _map_options("sample.", "uses_rare_rows")
    | {"period_unit": "stability.unit"}
)
SCORING_PATHS = frozendict(
    _READING_PATHS
    | _map_options(
        "action_list.", "top action value_column rank_by lowest_first id_column skip_events control_size seed"
    )
)


def build_analysis(settings: Path | None, options: Mapping[str, Any], paths: Mapping[str, str]) -> Analysis:
    """Return the settings in the file `settings`, overridden by the `options` that have an entry in `paths`."""
    analysis = load_settings(settings) if settings else Analysis()
    if options.get("target") not in (None, analysis.target):
        analysis = replace_target(analysis, options["target"]).but(positive=None)
    if options.get("target_type"):
        analysis = replace_target_type(analysis, options["target_type"])
    if options.get("period_field") not in (None, analysis.stability.period_field):
        analysis = analysis.but(stability=analysis.stability.with_period_field(options["period_field"]))
    for name, value in options.items():
        if name in paths and value is not None:
            analysis = analysis.with_setting(paths[name], "\t" if (name, value) == ("separator", "tab") else value)
    if options.get("holdout") is not None:
        analysis = analysis.with_setting("partition.scheme", "holdout")
    return analysis


def _open_study(source: str | Address, analysis: Analysis, options: Mapping[str, Any]) -> Study:
    """Return the study of a file or a database, with its related tables and formulas."""
    if isinstance(source, str):
        if options["sample_size"] is not None or options["sample_key"] is not None or options.get("counts_all_rows"):
            raise DataError("A file is read whole. Drop --sample-size, --sample-key and --count-all-rows.")
        study, files = Study(Path(source), analysis), options["related"] or []
    else:
        study, files = open_database_study(source, analysis, options)
    study = add_formulas(apply_recipe_options(study, options, files), options["formulas"] or ())
    return redraw_sample(study, applies_filters=True) if study.address and is_sample_depleted(study) else study


def create_study(source: str | Address, options: Mapping[str, Any]) -> Study:
    """Return the study of `source`. Raise `DataError` for one of `options` that its target or method would ignore."""
    study = _open_study(source, analysis := build_analysis(options["settings"], options, STUDY_PATHS), options)
    if (name := options.get("value_column")) and name not in study.summable_columns:
        raise DataError(
            "The table has no column {name}. Choose one of: {names}.",
            name=name,
            names=Listing(study.summable_columns, max_items=30),
        )
    if options.get("period_field") or options.get("period_unit"):
        study = study.under(study.analysis.with_setting("stability.in_report", True))
        study.periods  # noqa: B018  # raises for a field or a unit that gives no periods
    if study.is_regression:
        if options["positive"] is not None or options.get("cutoff") is not None:
            raise DataError(
                "The target {name} is a number, so it has no class of interest or cut-off. "
                "Drop --positive and --cutoff, or add --target-type classes.",
                name=study.target,
            )
        if options.get("method"):
            load_learner_class(options["method"], is_regression=True)  # raises for a method without regression
    elif analysis.positive is not None and find_category(study.prepared.target, analysis.positive) is None:
        raise DataError(
            "The target {name} has no class {value}. Give --positive one of: {classes}.",
            name=study.target,
            value=analysis.positive,
            classes=Listing(study.prepared.target.categories),
        )
    if (options.get("rules") or options.get("trials")) and not METHODS[study.method].has_rules_and_boosting:
        raise DataError("Only C5.0 has rule sets and boosting. Drop --rules and --trials, or use --method c50.")
    if options.get("prune_confidence") is not None and not METHODS[study.method].prunes_by_errors:
        raise DataError("Only C5.0 and the textbook tree have a prune confidence. Drop --prune-confidence.")
    study = apply_field_options(study, options)
    return _add_policy_file(study, options["policy_file"]) if options.get("policy_file") else study


def _add_policy_file(study: Study, path: Path) -> Study:
    """Return `study` with the rules in the text file at `path` as its active policy, which is named after the file."""
    try:
        text = "".join(iter_text_blocks(path, detect_encodings(path, 2)[get_language()]))
    except OSError as error:
        raise DataError(
            "The file of rules {path} cannot be read ({reason}). Check its name and folder.",
            path=path,
            reason=error.strerror,
        ) from error
    name = make_unique_name(path.stem, [policy.name for policy in study.analysis.policy.policies])
    study = study.under(add_policy(study, name))
    return study.under(paste_rules(study, text))


def create_trained_study(source: str | Address, options: Mapping[str, Any]) -> Study:
    """As `create_study`, with further rows of a rare class, and any consent to showing tested values."""
    study = create_study(source, options)
    study = study.draw_rare_rows() if study.address else study
    return privacy.grant_consent(study) if options["show_values"] else study


def _describe_target(study: Study) -> list[str]:
    if study.is_regression:
        return [_("Target: {name}, predicted as a number.", name=study.target)]
    classes = study.prepared.target.categories
    positive = classes[study.positive]
    lines = [_("Target: {name}; class of interest: {value}.", name=study.target, value=positive)]
    if study.columns.fields[study.target].kind == "number" and len(classes) > 2:
        lines.append(_("Its numbers are taken as classes. To predict a number, add --target-type number."))
    return lines


def list_table_assumptions(study: Study) -> list[object]:
    """Return the notes and warnings on the table and its target. They need no model."""
    notes = *study.table.notes, *describe_recipe(study), *study.prepared.notes, *prepare.list_warnings(study)
    return [*describe_sample(study), *notes, *_describe_target(study)]


def list_assumptions(study: Study) -> list[object]:
    """Return the notes and warnings that the dashboard shows before the model."""
    lines = list_table_assumptions(study)
    if not study.is_regression and study.model.cutoff is not None:
        lines.append(describe_cutoff(study.model.cutoff, study.model.classes[study.positive]))
    lines += [note.text for note in presets.build_preset_notes(study)]
    if study.split.customers:
        lines.append(study.split.note)
    if unapplied_count := study.edited.applied.count(False):
        lines.append(_("Edits that do not fit the new tree, and were not applied: {count}.", count=unapplied_count))
    return lines + describe_counts(study, study.model_counts)
