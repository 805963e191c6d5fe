"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

ModelFile = Annotated[Path, Argument(help="A model file, from `train`, `policy` or the dashboard.")]
Language = Annotated[Literal["en", "zh"] | None, Option(help="Of messages and reports. Default: the system's.")]
Quiet = Annotated[bool, Option("--quiet", help="Print errors only.")]
Source = Annotated[
    str,
    Argument(help="CSV, Excel, Parquet, SPSS, SAS, Stata or another table; or a database URL, with --source-table."),
]
PolicyFile = Annotated[
    Path | None, Option("--policy", help="A text file with a rule per line, such as: Young: Age <= 24 -> review")
]
Related = Annotated[
    list[str] | None,
    Option(
        metavar="[NAME=]FILE[#SHEET]",
        help="A related table, such as usage or a list of who left. With a database, also [NAME=]TABLE. Repeatable.",
    ),
]
ScoringDate = Annotated[
    str | None, Option(metavar="DATE", help="The last day whose rows count for these customers, such as 2024-07-31.")
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(help="Such as utf-8 or gb18030.")]
Separator = Annotated[str | None, Option(help="One character, or the word tab.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")]
DateOrder = Annotated[Literal["dmy", "mdy", "ymd"] | None, Option(help="The order of day, month and year.")]
SkipRows = Annotated[int | None, Option(help="Rows above the table.")]
HeaderRows = Annotated[int | None, Option(help="Rows of column names; 0 for none.")]
