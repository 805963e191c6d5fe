"""Blocks for one node of the tree: its rows, its split, and its pruning decision."""

from math import isnan

from analytics.explain.pruning import explain_pruning
from analytics.explain.splits import SplitStatus, classify_split
from analytics.learners.base import PruningOutcome, SplitEvaluation
from analytics.messages import Message, _
from analytics.models.conditions import Condition, PathConditions
from analytics.models.formatting import join_rule
from analytics.models.terminology import capitalize_first
from analytics.report.blocks import Block, Column, Grid, Text
from analytics.report.evidence_basis import is_sample_evidence
from analytics.report.numbers import format_number
from analytics.study.study import Study

from ...ui.tree_viewer.node_summary import build_node_summary

MAX_CANDIDATES = 12


def get_conditions(study: Study, node: int) -> tuple[Condition, ...]:
    return PathConditions(study.tree, study.fields).get_conditions(node)


def describe_node(study: Study, node: int) -> Text:
    """Return `node` as a rule, under its segment's name if it has one."""
    view, evidence, conditions = study.tree_view, study.node_evidence, get_conditions(study, node)
    caption, value = view.get_caption(node), evidence.lead_values[node]
    if not node and not study.uses_class_form:
        values = {"rate": study.terms.rate, "value": study.scale.format_value(view.values[0])}
        is_sample = is_sample_evidence(study)
        text = (
            _("Whole sample: {rate} is {value}.", **values)
            if is_sample
            else _("All rows: {rate} is {value}.", **values)
        )
    elif study.uses_class_form:
        text = study.wording.format_rule(conditions, int(view.labels[node]))
    elif caption.has_failed or isnan(value):
        text = study.wording.format_conditions(conditions)
    else:
        outcome = study.scale.describe_outcome(value, evidence.lead_bases[node])
        text = join_rule(map(study.wording.format_condition, conditions), outcome)
    return Text(text=f"{caption.name}\n{text}" if caption.name else text, style="lead")


def build_count_blocks(study: Study, node: int) -> list[Block]:
    view, children = study.tree_view, study.tree.get_children(node)
    blocks = build_node_summary(view, node)
    if children and (missing_count := int(view.counts[node].sum() - view.counts[children].sum())):
        text = _(
            "{rows:,} of these rows have no value for {field}. C5.0 spreads them over the branches, so no one branch "
            "counts them.",
            rows=missing_count,
            field=_get_label(study, study.tree.field[node]),
        )
        blocks.append(Text(text=text, style="note"))
    return blocks


def build_split_blocks(study: Study, node: int) -> list[Block]:
    """Return why `node` has its test, and the best `MAX_CANDIDATES` fields' scores, the deciding one first."""
    evaluation = study.score_splits(node)
    status = _describe_split_status(study, node, evaluation)
    blocks: list[Block] = [Text(text=status)]
    if candidates := evaluation.candidates[:MAX_CANDIDATES]:
        names = [
            _get_label(study, candidate.field)
            + "\u00a0✓" * (candidate.field == evaluation.chosen_field)
            + "\u00a0*" * bool(candidate.remark)
            for candidate in candidates
        ]
        *others, deciding = (
            (_build_measure_column(measure), [candidate.scores[index] for candidate in candidates])
            for index, measure in enumerate(evaluation.measures)
        )
        blocks.append(Grid.from_columns([(Column(label=_("Variable")), names), deciding, *others]))
    remarks = dict.fromkeys(str(candidate.remark) for candidate in candidates if candidate.remark)
    blocks += [Text(text=f"* {remark}", style="note") for remark in remarks]
    if len(evaluation.candidates) > len(candidates):
        text = _("The best {shown} of {count:,} fields.", shown=len(candidates), count=len(evaluation.candidates))
        blocks.append(Text(text=text, style="note"))
    impurity = _(
        "{name} at this node: {value}.", name=evaluation.impurity_name, value=format_number(evaluation.impurity)
    )
    return [
        *blocks,
        *(Text(text=text, style="note") for text in (capitalize_first(impurity), _describe_criterion(study))),
    ]


def _get_label(study: Study, field_index: int) -> str:
    return study.terms.get_label(study.fields[field_index].name)


def _build_measure_column(measure: Message) -> Column:
    if measure.template.endswith("p-value"):
        return Column(label=str(measure), format="p")
    return Column(label=capitalize_first(str(measure)), format="number")


def _describe_split_status(study: Study, node: int, evaluation: SplitEvaluation) -> str:
    best_field = evaluation.chosen_field
    if node in study.tree_view.edited:
        return _("You edited this node. These are the method's own scores.")
    best_name = None if best_field is None else _get_label(study, best_field)
    match classify_split(study.tree, node, best_field):
        case SplitStatus.BEST_SPLIT:
            return _("{field} wins, judged by “{measure}”.", field=best_name, measure=evaluation.measures[-1])
        case SplitStatus.NO_VALID_SPLIT:
            return _("No field offers a split that is good enough here.")
        case SplitStatus.SPLIT_REMOVED:
            return _("{field} would split this node best, but pruning or a size limit left it a leaf.", field=best_name)
        case SplitStatus.CHOSEN_ON_OTHER_ROWS:
            return _(
                "The test on {field} was chosen on other rows, before pruning or an edit changed the tree above it. "
                "These scores are for the rows here now.",
                field=_get_label(study, study.tree.field[node]),
            )


def _describe_criterion(study: Study) -> str:
    match study.method:
        case "segment" | "cart" if study.is_regression:
            return _(
                "Variance measures how far the values are from their mean. The split that explains the largest share "
                "of it wins."
            )
        case "c50":
            return _(
                "Entropy measures how mixed the classes are, and gain is how far a split lowers it. Split information "
                "grows with the number of branches. The gain ratio is gain ÷ split information."
            )
        case "textbook" | "segment":
            return _("Entropy measures how mixed the classes are, and gain is how far a split lowers it.")
        case "cart":
            return _(
                "Gini impurity is the chance that two rows drawn here differ in class. The split that lowers it most "
                "wins."
            )
    return _("A smaller p means stronger evidence that the field is related to the target here.")


def _describe_outcome(outcome: PruningOutcome) -> str:
    return {
        PruningOutcome.NEVER_SPLIT: _(
            "Growth stopped here, so there was nothing to prune: the node is uniform or too small, no field helps, or "
            "a limit was reached."
        ),
        PruningOutcome.KEPT: _("Kept: the branches below are expected to do better than one leaf."),
        PruningOutcome.PRUNED: _(
            "Pruned: one leaf is expected to do as well as the branches that grew here, or nearly."
        ),
        PruningOutcome.RAISED: _(
            "Kept, but simplified: the largest branch did as well on all of this node's rows, so its test moved up "
            "here."
        ),
        PruningOutcome.PRUNED_GLOBALLY: _(
            "Pruned in the final pass over the whole tree: the branches here saved too few errors for their number of "
            "leaves."
        ),
        PruningOutcome.MERGED: _("Leaves that predict the same class were joined into this one."),
        PruningOutcome.EDITED: _("You edited this node, so pruning leaves it alone."),
    }[outcome]


def build_pruning_blocks(study: Study, node: int) -> list[Block]:
    """Return what pruning did with `node`, and the costs that it compared."""
    if (decision := explain_pruning(study.fit, study.tree, node)) is None:
        text = _("This tree was saved by another version. Change a setting to train it again and see its pruning.")
        return [Text(text=text)]
    blocks: list[Block] = [Text(text=_describe_outcome(decision.outcome))]
    costs = {_("As a leaf"): decision.leaf_cost, _("As a subtree"): decision.subtree_cost}
    if not (costs := {name: cost for name, cost in costs.items() if not isnan(cost)}):
        return blocks
    cost_column = _build_measure_column(decision.measure)
    blocks.append(Grid.from_columns([(Column(label=""), list(costs)), (cost_column, list(costs.values()))]))
    if study.learner.size_setting == "prune_confidence":
        text = _(
            "At {confidence:.0%} prune confidence. An estimate is the training errors plus a margin, which grows "
            "with the confidence and weighs most on small leaves.",
            confidence=study.fit.size,
        )
        blocks.append(Text(text=text, style="note"))
    elif study.learner.size_setting != "alpha":
        text = _("Each leaf is charged a price, which the size control sets. The lower total wins.")
        blocks.append(Text(text=text, style="note"))
    return blocks
