"""Every rule with its evidence, as CSV, Markdown or JSON."""

import json
import re
from math import isfinite

import pandas as pd

from ..messages import _
from ..models.model import Model
from ..models.node_paths import to_node_path
from ..study.study import Study
from ..tables.writers.csv_file import to_csv_bytes
from .all_rows import get_basis_label
from .blocks import Column, Grid
from .numbers import format_cell
from .rule_grid import build_rule_grid
from .sections.policy import rules as policy_rules
from .segments import describe_segments

_MARKDOWN_METACHARACTERS = re.compile(r"[\\`*_\[\]<>|&~$#!]")


def _build_grid(study: Study) -> Grid:
    return build_rule_grid(study, study.evidence.list_rules(), exact=True, is_full=True)


def to_csv(study: Study) -> bytes:
    return _write_csv(_build_grid(study))


def to_policy_csv(study: Study) -> bytes:
    """Return the active policy's rules with their figures on the holdout, or on all rows if there is none."""
    grid = policy_rules.build_rule_grid(study)
    if basis := get_basis_label(study, study.policy_counts):
        columns, rows = [*grid.columns, Column(label=_("Counted on"))], [[*row, basis] for row in grid.rows]
        grid = Grid(columns=columns, rows=rows)
    return _write_csv(grid)


def _write_csv(grid: Grid) -> bytes:
    # Eight decimals keep one row in a million apart from 0 and from 1.
    return to_csv_bytes(pd.DataFrame(grid.rows, columns=[column.label for column in grid.columns]).round(8))


def to_markdown(study: Study) -> str:
    def format_row(cells: list[str]) -> str:
        return (
            "| "
            + " | ".join(_MARKDOWN_METACHARACTERS.sub(r"\\\g<0>", " ".join(cell.split())) for cell in cells)
            + " |\n"
        )

    grid = _build_grid(study)
    alignments = ["---" if column.format == "text" else "--:" for column in grid.columns]
    rows = [
        [format_cell(cell, column.format) for cell, column in zip(row, grid.columns, strict=True)] for row in grid.rows
    ]
    return "".join(map(format_row, [[column.label for column in grid.columns], alignments, *rows]))


def _describe_outcome(model: Model, number: int) -> dict[str, object]:
    """Return the points of the rule with this `number` on a scorecard, and otherwise its prediction."""
    if card := model.scorecard:
        return {"points": card.to_units(card.line_points[number - 1]).item()}
    rule = model.rule(number)
    return {"prediction": rule.mean if model.is_regression else model.classes[rule.label]}


def to_json(study: Study) -> str:
    """Return the rules of `study` as JSON, with language-independent keys and structured conditions."""
    model, table = study.model, study.evidence.list_rules()
    figures = table.drop(columns=["label", "mark", "level", "importance"], errors="ignore")
    if study.is_regression:
        figures = figures.rename(columns=lambda name: name.replace("rate", "mean").replace("hits", "sum"))
    entries, segments = [], describe_segments(study, table.index, exact=True)
    for segment, evidence in zip(segments, json.loads(figures.to_json(orient="records")), strict=True):
        rule = model.rule(segment.number)
        node_path = to_node_path(rule.conditions, study.fields)
        entries.append(
            {
                "rule": segment.number,
                "name": segment.user_name,
                "note": segment.note,
                "text": segment.text,
                "conditions": [condition.model_dump(exclude_none=True) for condition in node_path],
                **_describe_outcome(model, segment.number),
                "check": segment.mark.name.lower(),
                "level": None if segment.level is None else segment.level.name.lower(),
                **evidence,
                "totals": [
                    setting.model_dump() | {"value": total.value if isfinite(total.value) else None}
                    for setting, total in zip(study.rule_totals.totals, segment.totals, strict=True)
                ],
            }
        )
    document: dict[str, object] = {
        "target": model.target.name,
        "class_of_interest": None if study.is_regression else model.classes[study.positive],
        "cutoff": model.cutoff,
        "rules": entries,
    }
    if study.is_sample:
        document["counted_on"] = "all_rows" if study.model_counts else "sample"
    if card := model.scorecard:
        document["base_points"] = card.to_units(card.base_points).item()
    return json.dumps(document, ensure_ascii=False, indent=1)
