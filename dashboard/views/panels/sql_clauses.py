"""The WHERE clause of each rule, on the SQL page."""

from functools import partial
from math import ceil

import streamlit as st

from analytics.action_list.selection import get_action_label
from analytics.export.missing_values import has_spreading_test
from analytics.export.sql import build_joined_query, rule_queries, where_clause
from analytics.export.sql.clauses import list_rule_conditions
from analytics.messages import _
from analytics.models.model import Model
from analytics.report.numbers import format_amount
from analytics.report.sections import rules
from analytics.report.sections.points_card import format_line
from analytics.study.study import Study

from ...ui import rendering
from ...ui.downloads import make_file_name, render_download
from .sql_source import SqlSource

RULES_PER_PAGE = 8
MAX_UNSCROLLED_CHARACTERS = 600  # a longer clause scrolls
CLAUSE_HEIGHT = 140  # pixels, of a clause that scrolls


def _describe_clauses(model: Model) -> str:
    tree = model.first_member.tree
    if model.policy:
        return _("Each clause selects all the rows that a rule hits. Only the scoring query applies the rules' order.")
    if model.scorecard:
        return _("Each clause selects a bin's rows. Only the scoring query adds up their points.")
    if model.predictor.kind == "ensemble":
        return _(
            "These are the rules of the first boosting trial. Only the scoring query gives the model's prediction."
        )
    if tree is None:
        return _("Each clause selects a rule's rows. Rules overlap, and only the scoring query counts their votes.")
    if has_spreading_test(tree):
        return _("Each clause selects a rule's rows. A row that lacks a tested value is left to the scoring query.")
    return _("Each clause selects a rule's rows, and every row belongs to exactly one rule.")


def _format_title(study: Study, number: int) -> str:
    model = study.deployed_model
    if model.policy:
        rule = next(rule for rule in model.policy.rules if rule.number == number)
        return f"{rule.name} → {get_action_label(rule.action)}"
    if scorecard := model.scorecard:
        return f"{format_line(study, number)} → {scorecard.format_points(scorecard.line_points[number - 1], '+')}"
    label = model.rule_labels[number - 1]
    return (
        f"{rules.format_title(study, number)} → {format_amount(label) if model.is_regression else model.classes[label]}"
    )


def render_clauses(study: Study, source: SqlSource, dialect: str) -> None:
    model, (table, columns, related, as_of) = study.deployed_model, source
    remark, conditions = _describe_clauses(model), {}
    if model.policy or model.scorecard:
        numbers = list(conditions := dict(list_rule_conditions(model)))
    else:
        numbers = study.evidence.list_rules().index.tolist()
    name = make_file_name(study.name, f"rules-{dialect}.sql")
    with st.container(horizontal=True, vertical_alignment="center"):
        build_script = partial(rule_queries, model, table, dialect, columns, related=related, as_of=as_of)
        render_download(_("All rules (SQL)"), name, build_script, type="primary")
        if model.recipe_plan.all_tables:
            joined = build_joined_query(model, table, dialect, columns, related=related, as_of=as_of)
            render_download(_("Joins (SQL)"), make_file_name(study.name, f"joins-{dialect}.sql"), lambda: f"{joined}\n")
            remark += " " + _("Put a clause after the joins, which add the summaries that it reads.")
        rendering.render_note(remark)
    container, page_count = st.container(), ceil(len(numbers) / RULES_PER_PAGE)
    start = (st.pagination(page_count, key=f"sql-page-{len(numbers)}") - 1) * RULES_PER_PAGE if page_count > 1 else 0
    for number in numbers[start : start + RULES_PER_PAGE]:
        title_column, clause_column = container.columns([1, 4], vertical_alignment="center")
        with title_column:
            rendering.render_text(_format_title(study, number))
        tested = conditions.get(number) or model.rule(number).conditions
        text = f"WHERE {where_clause(tested, model, dialect, columns, as_of=as_of)}"
        clause_column.code(
            text, "sql", wrap_lines=True, height=CLAUSE_HEIGHT if len(text) > MAX_UNSCROLLED_CHARACTERS else "content"
        )
