"""The command `score` on a database's table: a new table of scores, or an action list as a file."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from ..action_list.settings import ActionListSettings
from ..core.progress import CancelledError
from ..database_scoring.ranking import rank_table
from ..database_scoring.tables import TableSource, list_related_names
from ..database_scoring.writing import WrittenScores
from ..errors import DataError
from ..messages import Listing, _
from ..models.model import Model
from ..report.sections import action_list as list_section
from ..report.sections import database_scores
from ..tables.new_data.matching import compare_names
from .terminal import print_message, run_with_progress


def parse_related_tables(model: Model, texts: Iterable[str] | None) -> dict[str, str]:
    """Return the table of each of `texts`, [NAME=]TABLE, by its name in `model`. The default is the likeliest name."""
    known_names, tables = list_related_names(model), dict[str, str]()
    for text in texts or ():
        name, separator, table = map(str.strip, text.partition("="))
        if not separator:
            table = name
            ranks = {known: compare_names(known, table.rpartition(".")[2]) for known in known_names}
            names = [known for known, rank in ranks.items() if rank == max(ranks.values())]
            if len(names) != 1:
                raise DataError(
                    "Say which related table {table} is, as in --related NAME={table}. The model has: {names}.",
                    table=table,
                    names=Listing(known_names or ["-"]),
                )
            name = names[0]
        if tables.setdefault(name, table) != table:
            raise DataError("--related gives {name} twice. Combine its tables in a view.", name=name)
    return tables


def _describe_written(written: WrittenScores) -> list[str]:
    return [block.text for block in (database_scores.build_conclusion(written), *database_scores.build_notes(written))]


def run_write(write: Callable[[], WrittenScores], quiet: bool) -> list[str]:
    """Call `write` with progress, and return its findings. After Ctrl+C, print what became of the table."""
    outcome = Future[WrittenScores]()

    def record_outcome() -> None:
        try:
            outcome.set_result(write())
        except Exception as error:
            outcome.set_exception(error)

    try:
        run_with_progress(record_outcome, quiet)
    except KeyboardInterrupt:
        with suppress(TimeoutError):
            try:
                print_message(_describe_written(outcome.result(0))[0])
            except CancelledError:
                print_message(_("You stopped the query. Nothing was changed."))
            except DataError as error:
                print_message(error)
        raise
    return _describe_written(outcome.result())


def save_ranked_list(
    model: Model,
    source: TableSource,
    settings: ActionListSettings,
    out: Path,
    excluded_ids: list[str],
    exclusion_files: list[Path],
    force: bool,
) -> list[str]:
    """Write the action list of all rows of `source` to `out`, and return its findings."""
    ranked = rank_table(
        model, source, settings, excluded_ids=excluded_ids, exclusion_files=exclusion_files, force=force
    )
    ranked.actions.save(out)
    notes = database_scores.build_check_notes(ranked.check)
    return [*list_section.list_findings(ranked.actions), *(note.text for note in notes)]
