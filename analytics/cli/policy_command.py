"""The command `policy`: a list of rules, to its evidence and its model file."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Option

from ..errors import DataError
from .database_options import resolve_address
from .option_groups import PolicyOptions, expand_options, list_input_paths
from .options import PolicyFile, Source
from .terminal import check_output, handle_command_errors, print_blocks, print_results, run_with_progress
lazy from ..report import privacy
lazy from ..report.blocks import Block
lazy from ..report.sections import policy as policy_section
lazy from ..study.policy_edits import select_policy
lazy from .database_study import describe_counts
lazy from .studies import create_study, list_table_assumptions

_MEASURES = (
    "rows",
    "share",
    "rate",
    "interval",
    "lift",
    "unique_rows",
    "added_rows",
    "selected_share",
    "selected_rate",
)


@expand_options
def run_policy(
    table: Source,
    policy_file: PolicyFile = None,
    name: Annotated[str | None, Option(help="The policy in --analysis to use. Default: the active one.")] = None,
    out: Annotated[Path | None, Option(help="The model file to write, for `score`, `sql` and `export`.")] = None,
    **options: Unpack[PolicyOptions],
) -> None:
    """Show what each rule of a policy does, and save the policy as a model file."""
    quiet = options["quiet"]

    def evaluate_and_save_policy() -> tuple[list[object], list[Block]]:
        study = create_study(source, {**options, "policy_file": policy_file})
        if name is not None:
            study = study.under(select_policy(study, name))
        if (value_column := options["value_column"]) is not None:
            study = study.under(study.analysis.with_setting("policy.value_column", value_column))
        if options["counts_all_rows"] and study.policy_count_request:
            study = study.count_all_rows(study.policy_count_request)
        model, study = study.policy_model, study.with_policy_deployed()
        if out:
            privacy.require_consent(privacy.grant_consent(study) if options["show_values"] else study)
            model.save(out)
        blocks = [*policy_section.build_overview(study), policy_section.build_rule_grid(study, measures=_MEASURES)]
        assumptions = [*list_table_assumptions(study), *describe_counts(study, study.policy_counts)]
        return assumptions, [*blocks, *policy_section.build_swap_blocks(study)]

    with handle_command_errors(options["language"]):
        if not (policy_file or options["settings"]):
            raise DataError("Give the rules: a text file with --policy, or a settings file with --analysis.")
        if policy_file and name is not None:
            raise DataError("--name chooses a policy of the settings, and --policy adds one. Drop one of them.")
        if out:
            check_output(out, (".json",), policy_file, *list_input_paths(table, options))
        source = resolve_address(table, options["source_table"]) or table
        assumptions, blocks = run_with_progress(evaluate_and_save_policy, quiet)
        print_blocks(blocks, quiet)
        print_results(assumptions, out, quiet)
