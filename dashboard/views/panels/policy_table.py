"""The table of a policy's rules and their evidence, in which rules are selected, disabled and reordered."""

from html import escape

from analytics.messages import _
from analytics.policy.settings import PolicyRule
from analytics.report.blocks import Cell, Column
from analytics.report.numbers import format_cell
from analytics.report.sections.policy import build_rule_grid
from analytics.report.sections.policy.rules import list_measure_columns
from analytics.report.sections.policy.wording import PolicyWording
from analytics.study import policy_edits

from ...ui.policy_widgets.components import render_rule_table
from .policy_state import apply_rule_edit, get_policy_state, select_rule

_LEADING_COLUMNS = ("number", "name", "condition", "action", "check")  # of `build_rule_grid`, before its measures
# Each of the table's columns: its CSS classes, its main value, and the value that is shown below that.
_LAYOUT = (
    ("rule", "name", "condition"),
    ("decision", "action", "check"),
    ("pk-number", "share", "rows"),
    ("pk-number", "rate", "interval"),
    ("pk-number secondary", "lift", None),
    ("pk-number secondary", "unique_rows", "unique_rate"),
    ("pk-number secondary", "added_rows", "running_rows"),
    ("pk-number", "selected_share", "selected_rate"),
    ("pk-number secondary", "value", "event_value"),
)


def _handle_event(action: str, name: str, value: int) -> None:
    state = get_policy_state()
    if action == "select":
        select_rule(None if name == state.selected_name and not state.draft else name)
    elif action == "enable":
        apply_rule_edit(policy_edits.edit_rule, name, enabled=bool(value))
    else:
        apply_rule_edit(policy_edits.move_rule, name, value)
        state.revealed_name = name


def _format_cells(tag: str, texts: dict[str, tuple[str, str]]) -> str:
    """Return the cells of a row. `texts` has the text and the tooltip of each value, by name."""

    def format_element(element: str, name: str | None) -> str:
        if name not in texts:
            return ""
        return f'<{element} title="{escape(texts[name][1])}">{escape(texts[name][0])}</{element}>'

    return "".join(
        f'<{tag} class="{classes}">{format_element("span", main)}{format_element("small", detail)}</{tag}>'
        for classes, main, detail in _LAYOUT
        if main in texts
    )


def _format_row(index: int, rule: PolicyRule, cells: dict[str, tuple[Column, Cell]], is_alert: bool) -> str:
    texts = {name: (format_cell(value, column.format), "") for name, (column, value) in cells.items()}
    texts["condition"] = rule.condition, rule.condition
    flags = " data-disabled" * (not rule.enabled) + " data-alert" * is_alert
    label = escape(_("Apply {name}", name=rule.name))
    checkbox = f'<input type="checkbox" title="{label}"{" checked" * rule.enabled}>'
    return (
        f'<tr data-name="{escape(rule.name)}" draggable="true" tabindex="0"{flags}>'
        f'<td class="order">{checkbox}{index + 1}</td>{_format_cells("td", texts)}</tr>'
    )


def render_policy_table(wording: PolicyWording, selected_name: str | None) -> None:
    study = wording.study
    grid = build_rule_grid(study, wording.part)
    names = [*_LEADING_COLUMNS, *list_measure_columns(wording, study.policy_evidence)]
    headers = {name: (column.label, column.help) for name, column in zip(names, grid.columns, strict=True)}
    rows = [
        _format_row(
            index, rule, dict(zip(names, zip(grid.columns, row, strict=True), strict=True)), index in grid.alert_rows
        )
        for index, (rule, row) in enumerate(zip(study.active_policy.rules, grid.rows, strict=True))
    ]
    head = f"<tr><th>{escape(headers['number'][0])}</th>{_format_cells('th', headers)}</tr>"
    html = f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
    render_rule_table(html, "policy-rules", selected_name, get_policy_state().revealed_name, _handle_event)
