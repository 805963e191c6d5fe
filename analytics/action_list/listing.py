"""An action list as a table and as a file."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.atomic_files import write_atomically
from ..messages import _
from ..models.conditions import PathConditions
from ..models.formatting import MAX_LISTED_CATEGORIES, RuleFormatter, negate_conditions
from ..models.model import Model
from ..models.score_columns import REASON_COLUMNS, choose_unused_names
from ..models.terminology import Terminology
from ..scoring import ScoreSummary, check_output_path
from ..tables.new_data.files import FileArgument, RelatedArgument, collect_files
from ..tables.new_data.table import open_new_table
from ..tables.schema import Field
from ..tables.settings import ReadOptions
from ..tables.values.alignment import match_columns, normalize_name
from ..tables.writers.table_files import choose_number_formats, write_csv_batches, write_excel_batches
from .candidates import Candidates, scan_candidates
from .exclusions import read_id_file
from .selection import ActionSummary, get_action_label, select_customers
from .settings import ActionListSettings

LIST_SUFFIXES = (".xlsx", ".csv")
_COLUMN_WIDTHS = frozendict(
    rank=8, segment=24, reason=70, warning=24, **dict.fromkeys(REASON_COLUMNS, 36)
)  # in characters


@dataclass(frozen=True, eq=False)
class ActionList:
    """The selected customers. Text is in the language that is current when it is read."""

    model: Model
    candidates: Candidates
    selected: pd.DataFrame  # from `select_customers`
    summary: ActionSummary

    @property
    def scores(self) -> ScoreSummary:
        """The field checks and the drift of the whole file."""
        return self.candidates.scores

    @cached_property
    def terms(self) -> Terminology:
        return Terminology(self.model.target, self.model.positive, self.model.annotations.naming)

    def get_segment_name(self, segment: int) -> str:
        """Return the user's name for the rule `segment`, or else its number. A scorecard's segment is a reason."""
        if scorecard := self.model.scorecard:
            fields = scorecard.characteristics[scorecard.outcome_characteristics[segment - 1]].fields if segment else ()
            return " × ".join(self.terms.get_label(self.model.fields[index].name) for index in fields) or _("No reason")
        if policy := self.model.policy:
            return rule.name if (rule := policy.get_rule(segment)) else _("No rule hit")
        if segment <= 0:
            return _("No single rule")
        return dict(self.model.annotations.segment_names).get(segment) or _("Segment {number}", number=segment)

    def describe_segments(self, segments: Collection[int]) -> dict[int, str]:
        """Return the conditions of each of `segments`. "Or missing" is said of a field that has gaps in this file."""
        model, tree = self.model, self.model.first_member.tree
        if model.policy:
            conditions = model.policy.list_conditions(model.fields, model.derivation)
            return {segment: conditions[segment - 1] for segment in segments}
        checks = {index: self.scores.fields[model.fields[index].name] for index in model.list_tested_fields()}
        complete = {index for index, check in checks.items() if not check.missing_share + check.unseen_share}
        formatter = RuleFormatter(
            model.fields,
            model.target,
            complete,
            model.annotations.flag_fields,
            MAX_LISTED_CATEGORIES,
            self.terms,
            has_bins=bool(model.scorecard),
        )
        paths = PathConditions(tree, model.fields) if tree else None

        def describe_segment(segment: int) -> str:
            if (card := model.scorecard) and segment > len(card.lines):
                return negate_conditions(describe_segment(card.line_slices[segment - len(card.lines) - 1].start + 1))
            if segment > 0:
                return formatter.format_conditions(model.rule(segment).conditions)
            if model.scorecard:
                return ""
            if not (segment and tree and paths):
                return _("No rule for its predicted class applies")
            node = -1 - segment
            field = int(tree.field[node])
            gap = _("{field} is missing or new", field=self.terms.get_label(model.fields[field].name))
            conditions = paths.get_conditions(node)
            return _(" AND ").join([formatter.format_conditions(conditions), gap]) if conditions else gap

        return {segment: describe_segment(segment) for segment in segments}

    def _name_columns(self) -> dict[str, str]:
        """Return the heading of each added column, none of which is the name of a column of the file."""
        is_regression = self.model.is_regression
        headings = {
            "rank": _("rank"),
            "row": _("data row"),
            "group": _("list group"),
            "score": _("prediction") if is_regression else _("probability"),
            "product": _("prediction × value") if is_regression else _("probability × value"),
            "segment": _("segment"),
            "reason": _("reason"),
            "warning": _("warning"),
            "points": _("points"),
            "action": _("action"),
        }
        headings |= {name: _("reason {number}", number=number) for number, name in enumerate(REASON_COLUMNS, 1)}
        if self.model.policy:
            headings |= {"segment": _("rule"), "reason": _("condition")}
        return {key: choose_unused_names([heading], self.candidates.columns)[0] for key, heading in headings.items()}

    def tabulate_rows(self, max_rows: int | None = None) -> pd.DataFrame:
        """Return the first `max_rows` of the list, without the file's other columns. The control group comes last.

        The index is each row's index in the file.
        """
        names, summary = self._name_columns(), self.summary
        rows = self.selected.assign(rank=np.arange(1, len(self.selected) + 1))
        rows = rows.sort_values("is_control", kind="stable").iloc[:max_rows].set_index("row", drop=False)
        segments = rows["segment"].unique().tolist()
        columns = {names["rank"]: rows["rank"]}
        if summary.id_column:
            columns[summary.id_column] = rows["id"]
        if not rows["has_id"].all():
            columns[names["row"]] = rows["row"] + 1
        if summary.control_count:
            columns[names["group"]] = rows["is_control"].map({False: _("contact"), True: _("control: do not contact")})
        if summary.action:
            columns[names["action"]] = pd.Series(get_action_label(summary.action), rows.index)
        columns[names["score"]] = rows["score"]
        if self.model.scorecard and not self.model.is_regression:
            columns[names["points"]] = rows["points"]
        if summary.value_column:
            columns[summary.value_column] = rows["value"]
        if summary.is_weighted:
            columns[names["product"]] = (rows["score"] * rows["value"]).where(rows["value"] >= 0)
        if self.model.scorecard:
            texts = self.describe_segments(np.unique(rows[list(REASON_COLUMNS)]).tolist())
            return pd.DataFrame(columns | {names[name]: rows[name].map(texts) for name in REASON_COLUMNS}).rename_axis(
                None
            )
        columns[names["segment"]] = rows["segment"].map(
            {segment: self.get_segment_name(segment) for segment in segments}
        )
        if (has_failed := rows["segment"].isin(self.model.annotations.failed_rules)).any():
            columns[names["warning"]] = has_failed.map({False: "", True: _("✗ This rule failed on the holdout")})
        columns[names["reason"]] = rows["segment"].map(self.describe_segments(segments))
        return pd.DataFrame(columns).rename_axis(None)

    def to_frame(self) -> pd.DataFrame:
        """Return the whole list, followed by the file's other columns as it wrote them."""
        table = self.tabulate_rows()
        others = self.candidates.read_rows(table.index).drop(columns=table.columns, errors="ignore")
        return pd.concat([table, others], axis=1)

    def get_number_columns(self) -> tuple[str, str]:
        """Return the headings of the score, and of the score times the value."""
        names = self._name_columns()
        return names["score"], names["product"]

    def save(self, out: str | PathLike[str]) -> None:
        """Write `to_frame` to `out`, an .xlsx or .csv file, atomically."""
        table = self.candidates.table
        suffix = check_output_path(Path(out), LIST_SUFFIXES, table.main.path, *table.related_paths)
        frame, names = self.to_frame(), self._name_columns()
        with write_atomically(Path(out)) as temporary_path:
            if suffix == ".csv":
                write_csv_batches([frame], temporary_path)
                return
            formats = choose_number_formats([frame]) | {names["product"]: "#,##0.00"}
            if not self.model.is_regression:
                is_extreme = frame[names["score"]].sub(0.5).abs().ge(0.4995).any()  # one decimal would show 0% or 100%
                formats[names["score"]] = "0.0000%" if is_extreme else "0.0%"
            widths = {names[key]: width for key, width in _COLUMN_WIDTHS.items()}
            write_excel_batches([frame], temporary_path, formats, widths)


def get_value_field(model: Model, settings: ActionListSettings) -> Field | None:
    """Return how to read `settings.value_column`: as in training, if `model` has a record of that."""
    if settings.value_column is None:
        return None
    field = model.annotations.value_field
    is_known = field and normalize_name(field.name) == normalize_name(settings.value_column)
    return field if is_known else Field(name=settings.value_column, kind="number")


def build_action_list(
    model: Model,
    source: str | PathLike[str],
    settings: ActionListSettings | None = None,
    options: ReadOptions | None = None,
    *,
    related: RelatedArgument[FileArgument] = (),
    as_of: date | str | None = None,
    excluded_ids: Collection[object] = (),
    exclusion_files: Collection[str | PathLike[str]] = (),
    force: bool = False,
) -> ActionList:
    """Rank the customers of a file, in bounded memory.

    Args:
        model: `Study.annotated_model`, or a model file made from it. Any other model has no segment names, and its
            expected totals rest on its training rates.
        source: The file of customers.
        settings: The size, ranking and control group of the list.
        options: How to read `source`; None detects the options.
        related: As for `score_file`.
        as_of: As for `score_file`.
        excluded_ids: The IDs to leave out.
        exclusion_files: Tables of further IDs to leave out.
        force: As for `score_file`.

    Raises:
        DataError: A column is absent, a field check fails, or no customer is left.
    """
    settings = settings or ActionListSettings()
    recipe, files = model.scoring_recipe, collect_files(source, options, related, as_of)
    list_names = match_columns(recipe.names, filter(None, (settings.value_column, settings.id_column))).values()
    candidates = scan_candidates(
        model,
        open_new_table(recipe, files, [*model.list_tested_names(), *list_names], model.target.name),
        settings.id_column,
        get_value_field(model, settings),
        preferred_id_column=model.annotations.id_column,
        force=force,
    )
    ids = [
        *excluded_ids,
        *(item for path in exclusion_files for item in read_id_file(path, candidates.id_column or "")),
    ]
    return ActionList(model, candidates, *select_customers(model, candidates, settings, ids))
