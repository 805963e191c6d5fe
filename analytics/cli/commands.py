"""The commands `train`, `report`, `sql` and `export`. The library loads only when one runs, so help is instant."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Unpack

import typer
from typer import Option

from ..core.atomic_files import write_atomically
from .database_options import resolve_address
from .option_groups import TrainingOptions, expand_options, list_input_paths
from .options import Language, ModelFile, PolicyFile, Quiet, ScoringDate, Source
from .policy_command import run_policy
from .related_option import parse_table_names
from .score_command import score
from .search_command import run_search
from .terminal import check_output, handle_command_errors, print_blocks, print_results, run_with_progress
lazy from ..export.model_file import load_model
lazy from ..export.worksheet import to_worksheet
lazy from ..report import content, html, privacy, slides, workbook
lazy from ..report.blocks import Block, Text
lazy from ..report.sections import data, evaluation, scorecard, tree, validity
lazy from .studies import create_trained_study, list_assumptions

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

# By the output's suffix. A lambda defers the writer's import.
_REPORT_WRITERS: dict[str, Callable[[content.Report], bytes]] = {
    ".html": lambda report: html.to_html(report).encode(),
    ".xlsx": lambda report: workbook.to_workbook(report),
    ".pptx": lambda report: slides.to_slides(report),
}


@app.command("train")
@expand_options
def run_training(
    table: Source,
    out: Annotated[Path, Option(help="The model file to write, such as model.json.")],
    **options: Unpack[TrainingOptions],
) -> None:
    """Train a model and save it."""
    quiet = options["quiet"]

    def train_and_save_model() -> tuple[list[object], list[Block]]:
        study = create_trained_study(source, options)
        if options["counts_all_rows"] and study.model_count_request:
            study = study.count_all_rows(study.model_count_request)
        findings = (
            []
            if quiet
            else [
                *list_assumptions(study),
                (scorecard if study.model.scorecard else tree).build_conclusion(study).text,
                evaluation.build_conclusions(study)[0].text,
            ]
        )
        warnings = [] if quiet else [*validity.build_warnings(study), *data.build_guess_warnings(study)]
        privacy.require_consent(study)
        study.annotated_model.save(out)
        card: list[Block] = []
        if study.model.scorecard and not quiet:
            card = [scorecard.build_card_grid(study), Text(text=scorecard.describe_scaling(study))]
            warnings += [warning for warning in scorecard.build_warnings(study) if warning.style == "warning"]
        return [*findings, *(warning.text for warning in warnings)], card

    with handle_command_errors(options["language"]):
        check_output(out, (".json",), *list_input_paths(table, options))
        source = resolve_address(table, options["source_table"]) or table
        findings, card = run_with_progress(train_and_save_model, quiet)
        print_blocks(card, quiet)
        print_results(findings, out, quiet)


@app.command("report")
@expand_options
def run_report(
    table: Source,
    out: Annotated[Path, Option(help="The report to write: .html, .xlsx, or .pptx for slides.")],
    question: Annotated[str | None, Option(help="The business question, which heads the report.")] = None,
    policy_file: PolicyFile = None,
    period_field: Annotated[
        str | None, Option("--period", help="The date or period field for stability. Default: the suggested one.")
    ] = None,
    period_unit: Annotated[
        Literal["day", "week", "month", "quarter", "half", "year"] | None,
        Option(help="The length of a period. Default: month, unless the span is very short or long."),
    ] = None,
    **options: Unpack[TrainingOptions],
) -> None:
    """Run the whole study and write its report."""
    quiet = options["quiet"]

    def write_report() -> list[object]:
        report_options = {
            "question": question,
            "policy_file": policy_file,
            "period_field": period_field,
            "period_unit": period_unit,
        }
        study = create_trained_study(source, {**options, **report_options})
        study = study.count_all_rows() if options["counts_all_rows"] and study.is_sample else study
        contents = content.report(study)
        output = _REPORT_WRITERS[out.suffix.lower()](contents)
        with write_atomically(out) as temporary:
            temporary.write_bytes(output)
        return [
            *list_assumptions(study),
            *(block.text for block in contents.sections[0].blocks if block.kind == "text"),
        ]

    with handle_command_errors(options["language"]):
        check_output(out, _REPORT_WRITERS, policy_file, *list_input_paths(table, options))
        source = resolve_address(table, options["source_table"]) or table
        print_results(run_with_progress(write_report, quiet), out, quiet)


app.command("policy")(run_policy)
app.command()(score)
app.command("search")(run_search)


@app.command("sql")
def run_sql_export(
    model: ModelFile,
    out: Annotated[Path, Option(help="The query to write, such as score.sql.")],
    table: Annotated[str, Option(help="The table to score, optionally after a schema and a dot.")] = "customers",
    dialect: Annotated[str, Option(help="duckdb, postgres, mysql, sqlite, spark or hive.")] = "duckdb",
    related: Annotated[
        list[str] | None,
        Option(metavar="NAME=TABLE", help="The database's name for a related table, if it differs. May be repeated."),
    ] = None,
    as_of: ScoringDate = None,
    language: Language = None,
    quiet: Quiet = False,
) -> None:
    """Write the query that scores a table inside a database."""
    with handle_command_errors(language):
        check_output(out, (".sql",), model)
        query = load_model(model).to_sql(table, dialect, related=parse_table_names(related), as_of=as_of)
        with write_atomically(out) as temporary:
            temporary.write_bytes(f"{query};\n".encode())
        print_results([], out, quiet)


@app.command("export")
def run_export(
    model: ModelFile,
    out: Annotated[Path, Option(help="The file to write: .pmml, or .xlsx for a scorecard's worksheet.")],
    language: Language = None,
    quiet: Quiet = False,
) -> None:
    """Write a model as PMML, or a scorecard as a worksheet whose formulas compute a score."""
    with handle_command_errors(language):
        check_output(out, (".pmml", ".xlsx"), model)
        loaded = load_model(model)
        output = to_worksheet(loaded) if out.suffix.lower() == ".xlsx" else loaded.to_pmml().encode()
        with write_atomically(out) as temporary:
            temporary.write_bytes(output)
        print_results([], out, quiet)
