"""The command `search`."""

from pathlib import Path
from typing import Annotated, Literal, Unpack

from typer import Option

from ..core.atomic_files import write_atomically
from ..errors import DataError
from .database_options import resolve_address
from .option_groups import StudyOptions, expand_options, list_input_paths
from .options import Source
from .terminal import check_output, handle_command_errors, print_results, run_with_progress
lazy from ..report import search_results
lazy from .database_study import describe_sample
lazy from .studies import create_study


@expand_options
def run_search(
    table: Source,
    out: Annotated[Path, Option(help="The rules to write, such as rules.csv.")],
    direction: Annotated[
        Literal["highest", "lowest"] | None, Option(help="Of the event rate, or of the mean. Default: highest.")
    ] = None,
    count: Annotated[int | None, Option(help="The most rules to find, up to 50. Default: 10.")] = None,
    max_conditions: Annotated[int | None, Option(help="In a rule, from 1 to 3. Default: 3.")] = None,
    min_share: Annotated[float | None, Option(help="Of the training rows that a rule hits. Default: 0.02.")] = None,
    max_share: Annotated[float | None, Option(help="Of the training rows that a rule hits. Default: 1.")] = None,
    is_next: Annotated[
        bool, Option("--next", help="Search only the rows that the policy in --analysis does not hit.")
    ] = False,
    **options: Unpack[StudyOptions],
) -> None:
    """Search for the best rules of up to three conditions."""
    quiet = options["quiet"]

    def write_rules() -> list[object]:
        study = create_study(source, options)
        values = {
            "direction": direction,
            "count": count,
            "max_conditions": max_conditions,
            "min_share": min_share,
            "max_share": max_share,
        }
        changes = {name: value for name, value in values.items() if value is not None}
        study = study.under(study.analysis.but(search=study.analysis.search.but(**changes)))
        if is_next and not study.active_policy.enabled_rules:
            raise DataError("--next needs a policy with an enabled rule. Give --analysis a settings file that has one.")
        result = study.suggest_next_rules() if is_next else study.search_rules()
        with write_atomically(out) as temporary:
            temporary.write_bytes(search_results.to_csv(study, result))
        return [
            *describe_sample(study),
            *study.table.notes,
            *study.prepared.notes,
            search_results.describe_findings(study, result),
            *result.conditions,
            *search_results.describe_method(result),
        ]

    with handle_command_errors(options["language"]):
        check_output(out, (".csv",), *list_input_paths(table, options))
        source = resolve_address(table, options["source_table"]) or table
        print_results(run_with_progress(write_rules, quiet), out, quiet)
