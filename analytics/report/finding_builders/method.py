"""How the findings were obtained."""

from functools import reduce

from ...evaluation.assessment import assess
from ...learners.registry import METHODS
from ...messages import Listing, _
from ...study.study import Study
from ..all_rows import label_with_basis
from ..blocks import Cell, Column, Grid
from ..cutoff import describe_cutoff
from ..evidence_basis import add_sample_prefix
from ..findings import TableFinding
from ..numbers import format_cell
from ..recipe_text import describe_as_of
from ..sections import data, evaluation, presets, recipe, scorecard
from ..verdict import join_sentences

_MAX_DEFINITIONS = 16  # two slides


def describe_model(study: Study) -> str:
    """Return the method and the size of the model."""
    model, method = study.model, METHODS[study.method].get_title(study.is_regression)
    if (trial_count := len(model.predictor.members)) > 1:
        return _("{method} boosted over {count} trials", method=method, count=trial_count)
    if model.scorecard:
        return _("{method} with {count:,} {count:line|lines}", method=method, count=model.scorecard.size)
    if model.predictor.kind == "rule_set":
        return _("{method} with {count:,} {count:rule|rules}", method=method, count=model.size)
    return _("{method} with {count:,} {count:leaf|leaves}", method=method, count=int(study.tree_view.leaves[0]))


def _build_recipe_rows(study: Study) -> list[list[Cell]]:
    texts = {
        _("Related tables"): recipe.describe_tables(study),
        _("As-of date"): describe_as_of(study.analysis.recipe, study.join_reports),
        _("New fields"): recipe.describe_usage(study),
    }
    return [[label, text] for label, text in texts.items() if text]


def build_new_fields(study: Study) -> TableFinding | None:
    """Return the definitions of the target and the model's fields, where they are new; None if none is."""
    definitions = recipe.define_new_fields(study)
    names = [study.target] * (study.target in definitions) + recipe.list_used_fields(study, definitions)
    if not names:
        return None
    omitted_count = len(names[_MAX_DEFINITIONS:])
    return TableFinding(
        headline=_("Method: how the new fields are defined"),
        grid=recipe.build_definition_grid(study, definitions, names[:_MAX_DEFINITIONS]),
        caption=_("The report defines {count:,} more.", count=omitted_count) if omitted_count else "",
    )


def build_method(study: Study) -> TableFinding:
    model, assessment = describe_model(study), assess(study)
    headline = {
        "holdout": _(
            "Method: {model}, tested on {count:,} unseen rows", model=model, count=assessment.judged.ranking.rows
        ),
        "folds": _(
            "Method: {model}, tested by {count}-fold cross-validation", model=model, count=len(assessment.folds)
        ),
        "training": _("Method: {model}, not tested on unseen rows", model=model),
    }[assessment.basis]
    headline = label_with_basis(headline, study, study.evaluation_counts)
    tested = [study.terms.get_label(study.model.fields[index].name) for index in study.model.list_tested_fields()]
    fields = _("{count:,} candidate {count:field|fields} passed screening.", count=len(study.fields))
    if tested:
        fields = join_sentences(
            fields, _("The model uses {count:,}: {names}.", count=len(tested), names=Listing(tested))
        )
    notes = [_("{text}.", text=model), presets.describe_presets(study) or ""]
    notes += [text.text for text in describe_cutoff(study.model)]
    if study.model.scorecard:
        constraints = scorecard.describe_constraints(study)
        notes += [scorecard.describe_scaling(study), constraints and _("{text}.", text=constraints)]
    elif edit_count := sum(study.edited.applied) if study.analysis.edits else 0:
        notes.append(_("The analyst made {count:,} {count:edit|edits} to the tree.", count=edit_count))
    metrics = [
        _("{label}: {value}", label=item.label, value=format_cell(item.value, item.format))
        for item in evaluation.build_figures(study).items
        if item.value is not None
    ]
    rows: list[list[Cell]] = [
        [_("Data"), data.build_conclusion(study).text],
        *_build_recipe_rows(study),
        [_("Partition"), add_sample_prefix(study, str(study.split.note))],
        [_("Screening"), fields],
        [_("Model"), reduce(join_sentences, notes)],
        [label_with_basis(_("Evaluation"), study, study.evaluation_counts), " · ".join(metrics)],
    ]
    columns = [Column(label=_("Step")), Column(label=_("What was done"), wide=True)]
    return TableFinding(headline=headline, grid=Grid(columns=columns, rows=rows), caption="")
