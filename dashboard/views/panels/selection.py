"""The tree viewer's state, carried over when the tree changes."""

from analytics.models.conditions import PathConditions
from analytics.models.node_paths import find_node, to_node_path
from analytics.study.study import Study

from ...state import session
from ...ui.tree_viewer.explorer import ViewerState


def get_viewer_state(study: Study) -> ViewerState:
    """Return the viewer's state for the tree of `study`.

    Node indices change with the tree, so nodes are matched by their conditions.
    """
    state = session.get_page_state()
    old_tree, old_fields, previous = state.get("viewer", (study.tree, study.fields, ViewerState()))
    current = previous
    if old_tree is not study.tree:
        paths, view = PathConditions(old_tree, old_fields), study.tree_view

        def map_node(node: int | None) -> int | None:
            return (
                None
                if node is None
                else find_node(study.tree, study.fields, to_node_path(paths.get_conditions(node), old_fields))
            )

        current = ViewerState(map_node(previous.root) or 0, map_node(previous.selected))
        if current.selected is not None:
            current.expanded = {*view.get_ancestors(current.selected), current.selected}
    state["viewer"] = study.tree, study.fields, current
    return current
