"""The interactive tree viewer: its layout, displayed root, expanded nodes and selection."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from analytics.explain.tree_view import Box, TreeView
from analytics.export.dot import build_full_dot
from analytics.messages import _
from analytics.report.blocks import Drawing

from ...state import session
from .. import controls, rendering
from ..downloads import render_download
from ..markdown import escape_markdown
from . import views
from .component import render_clickable_html
from .node_summary import build_alerts, build_node_summary

# Per layout: the maximum number of terminal boxes and the maximum depth, before the user expands a node.
INITIAL_LIMITS = frozendict(diagram=(7, 4), outline=(40, 1000), icicle=(150, 5))
PANEL_WIDTH = 390  # pixels
MAX_UNFOLDED_LEAVES = 150  # for the Unfold button
MAX_VISIBLE_ANCESTORS = 6  # levels shown above the target of `navigate_to`


@dataclass
class ViewerState:
    """The user's navigation state in one tree. All values are node indices."""

    root: int = 0  # of the displayed subtree
    selected: int | None = None
    expanded: set[int] = field(default_factory=set)
    collapsed: set[int] = field(default_factory=set)

    def navigate_to(self, view: TreeView, node: int) -> None:
        """Select `node`, and expand the path to it."""
        path = view.get_ancestors(node)[-MAX_VISIBLE_ANCESTORS:]
        self.root, self.selected, self.expanded, self.collapsed = path[0] if path else 0, node, {*path, node}, set()


def render_toolbar(view: TreeView, viewer: ViewerState, file_stem: str) -> str:
    """Render the controls that change `viewer`, and return the selected layout. `file_stem` names downloads."""

    def navigate_to_rule(number: int | None) -> None:
        if number is not None and (nodes := np.flatnonzero(view.rules == number)).size:
            viewer.navigate_to(view, int(nodes[0]))

    def expand_all() -> None:
        viewer.expanded, viewer.collapsed = view.select_expanded_nodes(viewer.root, MAX_UNFOLDED_LEAVES), set()

    # A phone is too narrow for the diagram, so the outline is its default.
    layouts = {"diagram": _("Diagram"), "outline": _("Outline"), "icicle": _("Icicle")}
    is_phone = "Mobi" in st.context.headers.get("User-Agent", "")
    kind = controls.render_tabs(_("View"), "tree-view", {"outline": ""} | layouts if is_phone else layouts)
    hint = escape_markdown(_("Unfolds the largest {count} branches.", count=MAX_UNFOLDED_LEAVES))
    st.button(_("Unfold"), on_click=expand_all, icon=":material/unfold_more:", type="tertiary", help=hint)
    if view.rules.any():
        options: dict[str, Any] = {
            "min_value": 1,
            "max_value": int(view.rules.max()),
            "label_visibility": "collapsed",
            "width": 105,
        }
        controls.render_control(
            st.number_input,
            _("Go to rule"),
            "go-to-rule",
            None,
            navigate_to_rule,
            placeholder=_("Go to rule"),
            **options,
        )
    render_download(
        "DOT",
        f"{file_stem}.dot",
        lambda: build_full_dot(view),
        type="tertiary",
        help=escape_markdown(_("The whole tree, for Graphviz.")),
    )
    return kind


def render_full_screen_button() -> None:
    """Render the button that enters or leaves full screen. Its style hides all else while the exit button exists."""
    state = session.get_page_state()
    is_full_screen = state.get("full screen", False)
    if is_full_screen:
        st.html(Path(__file__).with_name("full_screen.css"))
    st.space("stretch")
    st.button(
        _("Exit full screen") if is_full_screen else _("Full screen"),
        key="exit-full-screen" if is_full_screen else "enter-full-screen",
        on_click=state.update,
        args=({"full screen": not is_full_screen},),
        icon=":material/fullscreen_exit:" if is_full_screen else ":material/fullscreen:",
        type="tertiary",
        shortcut="Esc" if is_full_screen else None,
    )


def _render_root_button(label: str, icon: str, viewer: ViewerState, node: int) -> None:
    st.button(label, on_click=setattr, args=(viewer, "root", node), icon=f":material/{icon}:", type="tertiary")


def render_close_button(viewer: ViewerState) -> None:
    st.button(
        "",
        on_click=setattr,
        args=(viewer, "selected", None),
        icon=":material/close:",
        type="tertiary",
        key="close-node",
        help=_("Close"),
    )


def render_subtree_button(view: TreeView, viewer: ViewerState, node: int) -> None:
    """Render the button that makes `node` the displayed root, if that would change anything."""
    if node != viewer.root and view.get_children(node):
        _render_root_button(_("Open at this node"), "center_focus_strong", viewer, node)


def _render_root_path(view: TreeView, viewer: ViewerState) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        _render_root_button(_("Up"), "arrow_back", viewer, int(view.parents[viewer.root]))
        _render_root_button(_("Whole tree"), "first_page", viewer, 0)
        rendering.render_note(_("Opened at: {conditions}", conditions=view.describe_path(viewer.root)))


def render_canvas(
    view: TreeView,
    viewer: ViewerState,
    kind: str,
    file_stem: str,
    render_panel: Callable[[int], None],
    add_pruned_branches: Callable[[list[Box]], list[Box]] | None = None,
) -> None:
    """Render `view` in the layout `kind`, beside the panel that `render_panel` fills for the selected node.

    `add_pruned_branches` extends the visible boxes with pruned nodes.
    """
    expanded = (view.select_expanded_nodes(viewer.root, *INITIAL_LIMITS[kind]) | viewer.expanded) - viewer.collapsed
    boxes = view.build_boxes(viewer.root, expanded)
    if add_pruned_branches:
        boxes = add_pruned_branches(boxes)

    def handle_click(action: str, node: int) -> None:
        if not 0 <= node < len(view.parents):
            return
        if action == "pick":
            viewer.selected = node
        elif node in expanded:
            viewer.collapsed.add(node)
        else:
            viewer.collapsed.discard(node)
            viewer.expanded.add(node)

    if kind == "diagram":
        html, box_details = views.build_diagram(view, boxes)
    else:
        html, box_details = (views.build_outline if kind == "outline" else views.build_icicle)(view, boxes), None
    if viewer.root:
        _render_root_path(view, viewer)
    scene_key = f"{kind}-{viewer.root}-{len(view.parents)}"
    with st.container(horizontal=True, wrap=False, gap="xsmall", key="canvas-row"):
        with st.container():
            render_clickable_html(
                html, "tree", handle_click, boxes=box_details, selected=viewer.selected, scene=scene_key, file=file_stem
            )
        if viewer.selected is not None:
            with st.container(width=PANEL_WIDTH, border=True, key="node"):
                render_panel(viewer.selected)


def render_stored_tree(drawing: Drawing) -> None:
    """Render the viewer for `drawing`, from a share link, which has no table."""
    view = TreeView.from_dict(drawing.view)
    viewer = session.get_page_state().setdefault(f"viewer-{len(view.parents)}", ViewerState())

    def render_panel(node: int) -> None:
        with st.container(horizontal=True, wrap=False):
            caption = view.get_caption(node)
            rendering.render_lead("\n".join(filter(None, [caption.name, view.describe_path(node), caption.conclusion])))
            render_close_button(viewer)
        rendering.render_blocks([*build_alerts(view, node), *build_node_summary(view, node)])
        render_subtree_button(view, viewer, node)

    with st.container(key="explorer"):
        with st.container(horizontal=True, vertical_alignment="center"):
            kind = render_toolbar(view, viewer, "tree")
            render_full_screen_button()
        render_canvas(view, viewer, kind, "tree", render_panel)
