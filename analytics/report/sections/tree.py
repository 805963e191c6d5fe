"""The Tree step: the model in a sentence, its size, its drawing, and the user's edits."""

from math import isnan

from ...evaluation.rule_evidence import Mark
from ...export.dot import build_boxes_dot
from ...learners.registry import METHODS
from ...messages import Listing, _
from ...models.node_paths import resolve_conditions
from ...models.stored_conditions import Edit
from ...study.study import Study
from ..all_rows import label_with_basis
from ..blocks import Block, Column, Drawing, Figure, Figures, Grid, Text
from ..cutoff import describe_cutoff
from ..evidence_basis import describe_model_basis
from .presets import build_preset_notes

MAX_PRINTED_ENDS, MAX_PRINTED_DEPTH = 14, 4
MAX_FIELDS = 15


def build_blocks(study: Study) -> list[Block]:
    view = study.tree_view
    boxes = view.build_boxes(0, view.select_expanded_nodes(0, MAX_PRINTED_ENDS, MAX_PRINTED_DEPTH))
    drawing = Drawing(dot=build_boxes_dot(view, boxes), view=view.to_dict())
    return [
        build_conclusion(study),
        *describe_model_basis(study),
        build_figures(study),
        *build_preset_notes(study),
        *build_notes(study),
        drawing,
        _describe_drawing(study),
        *build_edit_blocks(study),
        *build_importance_blocks(study),
    ]


def _describe_drawing(study: Study) -> Text:
    """Return the key to the drawing, which in print has no legend."""
    view = study.tree_view
    if study.is_regression:
        bars = _("a histogram on common bins, from {first} to {last}", first=view.classes[0], last=view.classes[-1])
    else:
        bars = _(
            "a bar of the classes, in the order {classes}",
            classes=Listing(view.classes[label] for label in view.class_order),
        )
    text = _(
        "Each node shows its {rate} in the training rows, and {bars}. A leaf ends with its holdout check.",
        rate=study.terms.rate,
        bars=bars,
    )
    return Text(text=text, style="note")


def is_one_leaf(study: Study) -> bool:
    return len(study.tree.field) == 1


def build_conclusion(study: Study) -> Text:
    """Return the tree in a sentence. Its range of rates or means leaves out the leaves that failed on the holdout."""
    view, terms, scale = study.tree_view, study.terms, study.scale
    method, base = METHODS[study.model.method].get_title(study.is_regression), scale.format_value(view.values[0])
    if is_one_leaf(study):
        text = _("{method} made no split. The overall {rate} is {base}.", method=method, rate=terms.rate, base=base)
        return Text(text=text, style="lead")
    leaves = view.find_nonempty_leaves()
    has_failed = study.node_evidence.marks[leaves] == Mark.FAILS
    text = _(
        "{method} first splits on {field}, and ends in {count:,} {count:leaf|leaves}.",
        method=method,
        field=terms.get_label(study.fields[study.tree.field[0]].name),
        count=int(view.leaves[0]),
    )
    if failed_count := int(has_failed.sum()):
        text = _("{tree} {count:,} {count:fails|fail} on the holdout (✗).", tree=text, count=failed_count)
    if len(values := view.values[leaves[~has_failed]]):
        low, high = map(scale.format_value, (values.min(), values.max()))
        extent = {"tree": text, "rate": terms.rate, "low": low, "high": high, "base": base}
        if failed_count:
            text = _("{tree} In the others, {rate} runs from {low} to {high} ({base} overall).", **extent)
        else:
            text = _("{tree} Their {rate} runs from {low} to {high} ({base} overall).", **extent)
    return Text(text=text, style="lead")


def build_figures(study: Study) -> Figures:
    model, tree = study.model, study.tree
    items = [
        Figure(
            label=_("Leaves") if len(model.predictor.members) == 1 else _("Leaves (trial 1)"),
            value=int(study.tree_view.leaves[0]),
            format="integer",
            help=_("The groups that the tree ends in. Each is one rule."),
        )
    ]
    if len(model.predictor.members) > 1:
        items.append(
            Figure(
                label=_("Trials"), value=len(model.predictor.members), format="integer", help=_("The models that vote.")
            )
        )
    elif model.predictor.kind == "rule_set":
        items.append(
            Figure(label=_("Rules"), value=model.size, format="integer", help=_("The simplified rules that vote."))
        )
    else:
        depth = len(tree.find_path(len(tree.field) - 1)) - 1
        items.append(
            Figure(label=_("Depth"), value=depth, format="integer", help=_("The most tests on the way to a leaf."))
        )
    return Figures(items=[*items, _build_error_figure(study)])


def _build_error_figure(study: Study) -> Figure:
    label = _("Unexplained") if study.is_regression else _("Estimated error")
    estimate = study.fit.estimated_error
    if isnan(estimate) or not study.settings.is_single_tree or study.model.cutoff is not None:
        help = _(
            "The method estimates its error only for a single tree with no edits and no cut-off. Evaluation tests the "
            "model in use."
        )
        return Figure(label=label, value=None, detail=_("does not apply"), help=help)
    help = _(
        "The method's own estimate of the share of new rows that this tree gets wrong, from the training rows and "
        "with any class weights. Evaluation has the real test."
    )
    if study.is_regression:
        help = _("The share of the target's variance that the tree leaves in training. Evaluation has the real test.")
    return Figure(label=label, value=estimate, format="percent", help=help)


def build_notes(study: Study) -> list[Block]:
    """Return notes on how the drawn tree relates to the model."""
    notes = []
    if len(study.model.predictor.members) > 1:
        notes.append(_("This is the first trial's tree. Predictions come from the vote of all the trials."))
    elif not study.settings.is_single_tree:
        notes.append(_("This is the tree that the rule set was simplified from. Predictions come from the rules."))
    return [*(Text(text=note, style="note") for note in notes), *describe_cutoff(study.model)]


def build_edit_blocks(study: Study) -> list[Block]:
    if not study.analysis.edits:
        return []

    def describe_edit(edit: Edit) -> tuple[str, str]:
        conditions, branches = (
            resolve_conditions(edit.place, study.fields),
            resolve_conditions(edit.branches, study.fields),
        )
        location = (
            _("A node on {fields}", fields=Listing(study.terms.get_label(condition.field) for condition in edit.place))
            if conditions is None
            else study.wording.format_conditions(conditions)
        )
        if not edit.branches:
            return location, _("Made a leaf")
        split = (
            edit.branches[0].field if branches is None else " | ".join(map(study.wording.format_condition, branches))
        )
        return location, _("Split by hand and regrown: {split}", split=split)

    locations, changes = zip(*map(describe_edit, study.analysis.edits), strict=True)
    states = [
        _("In effect") if applied else _("Not in effect under the current settings") for applied in study.edited.applied
    ]
    columns = [
        (Column(label=_("Node"), wide=True), locations),
        (Column(label=_("Change"), wide=True), changes),
        (Column(label=_("Status")), states),
    ]
    return [Grid.from_columns(columns, title=_("Edits by the analyst (marked ✎)"))]


def build_importance_blocks(study: Study) -> list[Block]:
    table = study.predictor_importance
    used = table[table["usage"] > 0].head(MAX_FIELDS)
    if used.empty:
        return []
    columns = [
        (Column(label=_("Variable")), used["field"].map(study.terms.get_label)),
        (
            Column(
                label=_("Usage"),
                format="percent",
                help=_("The share of training rows whose prediction uses this field."),
            ),
            used["usage"],
        ),
        (Column(label=_("Tests on it"), format="integer"), used["splits"]),
    ]
    return [Grid.from_columns(columns, title=label_with_basis(_("Predictor importance"), study, None))]
