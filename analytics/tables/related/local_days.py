"""Times that are stored in UTC. Only the business's time zone tells which day each belongs to."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...messages import Listing, Message
from ..provenance import get_specification, update_provenance
from ..readers.reading import Table
from ..schema import Field
from ..specification import InputSpecification
from ..values.time_zones import add_offsets, record_column_offsets, resolve_offsets, to_seconds
from ..zone_rules import check_time_zone


def _are_midnights(times: np.ndarray) -> bool:
    return bool(((times == times.astype("datetime64[D]")) | np.isnat(times)).all())


def has_utc_times(column: pd.Series, specification: InputSpecification) -> bool:
    """Return whether `column` has times in UTC that need a time zone. A column of midnights holds calendar dates."""
    return column.dtype.kind == "M" and specification.has_unconverted_utc and not _are_midnights(column.to_numpy())


def list_utc_columns(frame: pd.DataFrame) -> tuple[str, ...]:
    columns = frame.select_dtypes("datetime").items()
    return tuple(str(name) for name, column in columns if has_utc_times(column, get_specification(column)))


def describe_utc_columns(names: tuple[str, ...]) -> Message:
    return Message(
        "Times in {names} are in UTC, and so are their hours, days and periods. For local ones, set the time zone of "
        "your business (--time-zone on the command line).",
        names=Listing(names),
    )


def with_time_zone(
    specification: InputSpecification, time_zone: str | None, is_date_only: bool = False
) -> InputSpecification:
    """Return `specification` for local times. It converts those in UTC to `time_zone`, unless it has its own."""
    if time_zone is None or specification.time_zone:
        return specification.but(is_local_time=True)
    check_time_zone(time_zone)
    return specification.but(is_local_time=True, time_zone=time_zone, is_date_only=is_date_only)


def localize_table(table: Table, time_zone: str | None) -> Table:
    """Return `table` with local times, as `with_time_zone` reads them, and without `offsets`."""
    frame, specifications = table.frame.copy(deep=False), {}
    for name in map(str, frame.columns):
        specification = get_specification(column := table.frame[name])
        if name in table.offsets:
            times, offsets = table.compute_utc_times(name), table.offsets[name]
            specifications[name] = with_time_zone(specification, time_zone, _are_midnights(add_offsets(times, offsets)))
            if specifications[name].has_zone:  # not if every time with a zone is a placeholder
                field = Field(name=name, kind="date", specification=specifications[name])
                offsets = resolve_offsets(to_seconds(times), offsets, field)
            frame[name] = add_offsets(times, offsets)
        elif column.dtype.kind == "M":
            specifications[name] = with_time_zone(specification, time_zone, _are_midnights(column.to_numpy()))
        elif time_zone and (specification := record_column_offsets(specification, column)).utc_offsets:
            specifications[name] = with_time_zone(specification, time_zone)  # text, whose type may be changed to date
    update_provenance(frame, specifications)
    return replace(table, frame=frame, offsets={})
