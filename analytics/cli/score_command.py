"""The command `score`: every row with its prediction, in a file or a database; or with --top an action list."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from ..errors import DataError
from .database_options import SourceTable, get_table_path, resolve_address
from .options import (
    DateOrder,
    Decimal,
    Encoding,
    HeaderRows,
    Language,
    ModelFile,
    Quiet,
    Related,
    ScoringDate,
    Separator,
    Sheet,
    SkipRows,
    Source,
)
from .related_option import list_related_paths
from .terminal import check_output, handle_command_errors, print_results, run_with_progress
lazy from ..action_list.exclusions import split_pasted_ids
lazy from ..action_list.listing import LIST_SUFFIXES, build_action_list
lazy from ..database_scoring.tables import TableSource
lazy from ..database_scoring.writing import score_table
lazy from ..export.model_file import load_model
lazy from ..report.new_tables import describe_joins
lazy from ..report.sections import action_list as list_section
lazy from ..report.sections import score as score_section
lazy from ..scoring import OUTPUT_SUFFIXES, score_file
lazy from ..tables.new_data.files import parse_as_of
lazy from .recipes import list_scoring_files
lazy from .score_database import parse_related_tables, run_write, save_ranked_list
lazy from .studies import SCORING_PATHS, build_analysis


def _check_outputs(is_file: bool, is_list: bool, out: Path | None, output_table: str | None, key_only: bool) -> None:
    if is_file and output_table is not None:
        raise DataError("--output-table needs a database URL in place of the file, such as postgresql://host/crm.")
    if key_only and output_table is None:
        raise DataError("--key-only needs --output-table.")
    if is_list and output_table is not None:
        raise DataError("An action list is a file. Give --out, such as --out calls.xlsx, in place of --output-table.")
    if not (is_file or is_list) and (output_table is None or out):
        raise DataError(
            "A database writes every row's scores to a new table: give --output-table, such as --output-table scored, "
            "and no --out. For a file of the best customers, give --top and --out."
        )
    if out is None and output_table is None:
        raise DataError("Name the file to write with --out, such as --out scored.csv.")


def score(
    context: typer.Context,
    model: ModelFile,
    table: Source,
    out: Annotated[Path | None, Option(help="The file to write: .csv or .xlsx; without --top, also .parquet.")] = None,
    source_table: SourceTable = None,
    output_table: Annotated[
        str | None, Option(metavar="TABLE", help="With a database URL: the new table that the engine writes.")
    ] = None,
    key_only: Annotated[
        bool, Option("--key-only", help="With --output-table: write only the ID (--id) and the scores.")
    ] = False,
    settings: Annotated[
        Path | None, Option("--analysis", help="A settings file, for how to read the table and to make the list.")
    ] = None,
    related: Related = None,
    as_of: ScoringDate = None,
    force: Annotated[bool, Option("--force", help="Score even if a field or a related file fails its checks.")] = False,
    top: Annotated[int | None, Option(help="Write an action list of this many customers, and not every row.")] = None,
    action: Annotated[
        str | None, Option(help="Write a list of the customers to whom a policy gives this action, such as call.")
    ] = None,
    value_column: Annotated[
        str | None, Option("--value", help="List: rank by probability, or prediction, times this column.")
    ] = None,
    rank_by: Annotated[
        Literal["value", "score"] | None, Option(help="List: with score, --value only breaks ties and is totalled.")
    ] = None,
    lowest_first: Annotated[
        bool | None, Option("--lowest-first/--highest-first", help="List: which predictions of a number come first.")
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", help="The customer's ID, for a list or --key-only. Default: detected.")
    ] = None,
    exclusion_files: Annotated[
        list[Path] | None, Option("--exclude", help="List: a file of IDs to leave out. May be repeated.")
    ] = None,
    excluded_ids: Annotated[
        str | None, Option("--exclude-ids", help="List: IDs to leave out, separated by commas.")
    ] = None,
    skip_events: Annotated[
        bool | None,
        Option("--skip-events/--keep-events", help="List: customers who have had the event. Default: skipped."),
    ] = None,
    control_size: Annotated[
        int | None, Option("--control", help="List: this many further customers, as a control group.")
    ] = None,
    seed: Annotated[int | None, Option(help="List: orders ties and draws the control group. Default: 1.")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    separator: Separator = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    skip_rows: SkipRows = None,
    header_rows: HeaderRows = None,
    language: Language = None,
    quiet: Quiet = False,
) -> None:
    """Add each row's prediction, or with --top list the customers to act on first."""

    is_list = top is not None or action is not None

    def score_rows(path: Path, out: Path) -> list[object]:
        reading = analysis.reading.but(detection_version=2)  # 1 is for a stored table
        findings, files = [], list_scoring_files(related, analysis.recipe, context.params)
        if not is_list:
            summary = score_file(loaded, path, out, reading, related=files, as_of=as_of, force=force)
        else:
            actions = build_action_list(
                loaded,
                path,
                analysis.action_list,
                reading,
                related=files,
                as_of=as_of,
                excluded_ids=ids,
                exclusion_files=exclusion_files or (),
                force=force,
            )
            actions.save(out)
            summary, findings = actions.scores, list_section.list_findings(actions)
        blocks = score_section.build_conclusion(summary), *describe_joins(summary), *score_section.build_notes(summary)
        return [*(block.text for block in blocks), *findings]

    path, list_id = get_table_path(table), None if output_table else id_column
    list_options = value_column, rank_by, lowest_first, list_id, excluded_ids, skip_events, control_size, seed
    with handle_command_errors(language):
        _check_outputs(path is not None, is_list, out, output_table, key_only)
        if not is_list and (exclusion_files or any(value is not None for value in list_options)):
            raise DataError("The options of an action list need its size. Add --top, such as --top 500.")
        if out:
            inputs = path, model, *(exclusion_files or ()), *list_related_paths(related)
            check_output(out, LIST_SUFFIXES if is_list else OUTPUT_SUFFIXES, *inputs)
        analysis, loaded = build_analysis(settings, context.params, SCORING_PATHS), load_model(model)
        if lowest_first and not loaded.is_regression:
            raise DataError("--lowest-first needs a numeric target. For another class, train with --positive.")
        if action and not loaded.policy:
            raise DataError("--action needs a policy's model file. For a model's list, use --top.")
        ids, address = split_pasted_ids(excluded_ids or ""), resolve_address(table, source_table)
        if path and out:
            print_results(run_with_progress(partial(score_rows, path, out), quiet), out, quiet)
            return
        assert address and source_table is not None
        source = TableSource(address, source_table, parse_related_tables(loaded, related), parse_as_of(as_of))
        if out:
            save = partial(
                save_ranked_list, loaded, source, analysis.action_list, out, ids, exclusion_files or [], force
            )
            print_results([*run_with_progress(save, quiet)], out, quiet)
            return
        write = partial(
            score_table,
            loaded,
            address,
            source_table,
            output_table or "",
            related=source.related,
            as_of=source.as_of,
            columns="key" if key_only else "all",
            id_column=analysis.action_list.id_column,
            force=force,
        )
        print_results([*run_write(write, quiet)], None, quiet)
