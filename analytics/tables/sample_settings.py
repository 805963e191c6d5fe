"""The settings of a sample of a database table."""

from ..core.frozen import Frozen


class SampleSettings(Frozen):
    uses_rare_rows: bool = True  # learn from further rows of a class of which the sample has too few
    rare_rows_file: str | None = None  # the key in `Study.attachments` of those that were last drawn
