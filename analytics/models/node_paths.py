"""Conversion between conditions and their stored form, and look-up of a node by its stored path."""

from collections.abc import Iterable, Sequence
from math import inf, isinf

from ..tables.schema import Field
from .conditions import Condition, build_branch_conditions, merge_conditions
from .stored_conditions import NamedCondition, NodePath
from .tree import Tree


def to_named_condition(condition: Condition, fields: Sequence[Field]) -> NamedCondition:
    """Return `condition` with names from `fields` in place of indices."""
    field, codes = fields[condition.field], condition.categories
    return NamedCondition(
        field=field.name,
        low=None if isinf(condition.low) else condition.low,
        high=None if isinf(condition.high) else condition.high,
        categories=None if codes is None else tuple(field.categories[code] for code in sorted(codes)),
        or_missing=condition.or_missing,
    )


def to_node_path(conditions: Iterable[Condition], fields: Sequence[Field]) -> NodePath:
    """Return the stored form of a node's or rule's merged `conditions`."""
    return tuple(
        sorted((to_named_condition(condition, fields) for condition in conditions), key=lambda stored: stored.field)
    )


def resolve_conditions(stored: Iterable[NamedCondition], fields: Sequence[Field]) -> tuple[Condition, ...] | None:
    """Return the `stored` conditions on `fields`, or None if a field is absent or has changed its type."""
    indices = {field.name: index for index, field in enumerate(fields)}
    conditions = []
    for condition in stored:
        index = indices.get(condition.field)
        if index is None or fields[index].is_categorical != (condition.categories is not None):
            return None
        names = set(condition.categories or ())
        codes = frozenset(code for code, name in enumerate(fields[index].categories) if name in names)
        conditions.append(
            Condition(
                index,
                -inf if condition.low is None else condition.low,
                inf if condition.high is None else condition.high,
                None if condition.categories is None else codes,
                condition.or_missing,
            )
        )
    return tuple(conditions)


def find_node(tree: Tree, fields: Sequence[Field], node_path: NodePath) -> int | None:
    """Return the shallowest node whose merged conditions equal `node_path`, or None."""
    expected = resolve_conditions(node_path, fields)
    if expected is None:
        return None
    by_field = {condition.field: condition for condition in expected}
    pending: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    for node, path in pending:
        if set(path) == set(expected):
            return node
        if (target := by_field.get(int(tree.field[node]))) is not None:
            branches = zip(tree.get_children(node), build_branch_conditions(tree, fields, node), strict=True)
            pending += [
                (child, merge_conditions((*path, branch))) for child, branch in branches if branch & target == target
            ]
    return None
