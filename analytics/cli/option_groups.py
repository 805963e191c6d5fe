"""The groups of options that several commands take as `**options`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, TypedDict, get_args

from typer import Option

from ..learners.registry import Method
from .database_options import SourceTable, get_table_path
from .options import (
    DateOrder,
    Decimal,
    Encoding,
    HeaderRows,
    Language,
    Quiet,
    Related,
    Separator,
    Sheet,
    SkipRows,
)
from .related_option import list_related_paths


class ReadingOptions(TypedDict):
    sheet: Sheet
    encoding: Encoding
    separator: Separator
    decimal: Decimal
    date_order: DateOrder
    skip_rows: SkipRows
    header_rows: HeaderRows


class _TableOptions(TypedDict):
    target: Annotated[str | None, Option(help="The column to predict. Default: the suggested one.")]
    target_type: Annotated[
        Literal["classes", "number"] | None,
        Option(help="How to take a target of numbers. Default: as classes if it has few values."),
    ]
    positive: Annotated[str | None, Option(help="The class of interest. Default: the suggested one.")]
    settings: Annotated[
        Path | None, Option("--analysis", help="A settings file from the dashboard. Other options override it.")
    ]
    source_table: SourceTable
    sample_size: Annotated[
        int | None,
        Option(metavar="ROWS", help="A larger database table is sampled to about this size. Default: up to 1,000,000."),
    ]
    sample_key: Annotated[
        str | None,
        Option(metavar="COLUMN", help='The customer ID to sample by; "" for single rows. Default: the detected one.'),
    ]
    related: Related
    as_of: Annotated[
        str | None,
        Option(
            metavar="DATE", help="The last day whose rows count, such as 2024-06-30; or a column with each row's own."
        ),
    ]
    time_zone: Annotated[
        str | None,
        Option(metavar="NAME", help="Your business's, such as Asia/Shanghai. Related times in UTC need it."),
    ]
    formulas: Annotated[
        list[str] | None, Option("--formula", metavar='"NAME = EXPRESSION"', help="A new field. May be repeated.")
    ]
    collapse: Annotated[
        bool | None,
        Option("--collapse/--no-collapse", help="Summarise a table with a row per customer and period to a row each."),
    ]
    inactive: Annotated[
        str | None,
        Option(
            metavar="TABLE=DAYS", help="The target: no row in a related table for so many days after the as-of date."
        ),
    ]
    holdout: Annotated[float | None, Option(help="The share of rows held out for testing. Default: 0.3.")]
    seed: Annotated[int | None, Option(help="Chooses the held-out rows. Default: 1.")]


class _ResultOptions(TypedDict):
    counts_all_rows: Annotated[
        bool,
        Option("--count-all-rows", help="If the table is sampled: count the results on all its rows, in the engine."),
    ]
    value_column: Annotated[
        str | None, Option("--value", help="The value column of action lists. A derived one is stored with the model.")
    ]
    show_values: Annotated[
        bool,
        Option("--show-values", help="Consent to showing the values of tested fields that could identify customers."),
    ]


class _ModelOptions(TypedDict):
    method: Annotated[Method | None, Option(help="Default: c50, or segment for a numeric target.")]
    presets: Annotated[
        bool | None,
        Option(
            "--presets/--no-presets",
            help="Let the study choose the class balance, minimum size and global pruning; or use the method's own "
            "defaults. Default: presets.",
        ),
    ]
    prune_confidence: Annotated[float | None, Option(help="From 0 to below 1; higher prunes more. Default: 0.75.")]
    max_depth: Annotated[int | None, Option(help="The most tests on the way to a leaf.")]
    min_cases: Annotated[int | None, Option(help="The minimum size of a branch, in rows.")]
    rules: Annotated[bool | None, Option("--rules/--tree", help="C5.0: a rule set, or a tree.")]
    trials: Annotated[int | None, Option(help="C5.0: boosting trials.")]
    max_terms: Annotated[int | None, Option(help="Scorecard: the number of lines. Default: by cross-validation.")]
    interactions: Annotated[
        bool | None, Option("--interactions/--no-interactions", help="Scorecard: allow bonus lines on two fields.")
    ]
    rising: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="Scorecard: the risk or amount may only rise with it. Repeatable."),
    ]
    falling: Annotated[list[str] | None, Option(metavar="FIELD", help="Scorecard: as --rising, but only fall.")]
    forced_fields: Annotated[
        list[str] | None, Option("--force-field", metavar="FIELD", help="Scorecard: give it a line. Repeatable.")
    ]
    omitted_fields: Annotated[
        list[str] | None, Option("--omit-field", metavar="FIELD", help="Scorecard: give it no line. Repeatable.")
    ]
    base_score: Annotated[int | None, Option(help="Scorecard: the points at the base odds. Default: 600.")]
    base_odds: Annotated[float | None, Option(help="Scorecard: the odds against the event there. Default: 50.")]
    points_to_double: Annotated[
        float | None, Option("--pdo", help="Scorecard: the points that double the odds. Default: 20.")
    ]
    cutoff: Annotated[
        float | None, Option(help="From 0 to 1: predict the class of interest from this probability up. Default: none.")
    ]
    uses_rare_rows: Annotated[
        bool | None,
        Option(
            "--rare-rows/--no-rare-rows",
            help="Learn from more rows of a class that the sample has few of. Default: yes.",
        ),
    ]


class StudyOptions(_TableOptions, ReadingOptions):
    """The options of every command that creates a study."""

    language: Language
    quiet: Quiet


class PolicyOptions(_TableOptions, _ResultOptions, StudyOptions):
    """The options of `policy`. The order of the bases is that of the help."""


class TrainingOptions(_TableOptions, _ModelOptions, PolicyOptions):
    """The options of `train` and `report`."""


def expand_options[Command: Callable[..., None]](command: Command) -> Command:
    """Show Typer `**options: Unpack[Group]` as a parameter per key of `Group`, whose default is None or False."""
    signature = inspect.signature(command)
    *parameters, options = signature.parameters.values()
    for name, annotation in get_args(options.annotation)[0].__annotations__.items():
        default = False if get_args(annotation)[0] is bool else None
        parameters.append(inspect.Parameter(name, options.KEYWORD_ONLY, default=default, annotation=annotation))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return command


def list_input_paths(table: str, options: StudyOptions) -> list[Path | None]:
    """Return the files that `table` and `options` name, which no output may replace."""
    return [get_table_path(table), options["settings"], *list_related_paths(options["related"])]
