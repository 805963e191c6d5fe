"""Time the Bins tab on a million rows: python -m benchmarks.bins"""

import tempfile
from pathlib import Path

from analytics import Analysis, Study
from analytics.report.sections import bins

from .tables import make_mixed_table
from .timing import measure_duration

ROW_COUNT = 1_000_000


def build_tab(study: Study, name: str) -> None:
    table = study.bin_tables[name]
    bins.build_bin_grid(study, table)
    bins.build_bin_chart(study, table)
    bins.build_field_list(study)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        frame = make_mixed_table(ROW_COUNT)
        frame.to_parquet(path := Path(directory, "table.parquet"))
        study = Study(path, Analysis(target=frame.columns[-1]))
        name = next(name for name in study.screening.kept if not study.prepared.fields[name].is_categorical)
        clicks = {
            "First opening": [],
            "Another field": [],
            "Another trend": [{"field": name, "trend": "free"}],
            "Typed cuts": [{"field": name, "cuts": range(-3, 4)}],
        }
        for title, fields in clicks.items():
            edited = study.under(study.analysis.with_setting("bins.fields", fields))
            duration = measure_duration(lambda edited=edited: build_tab(edited, name), repeats=1)
            print(f"{title}: {duration.wall_seconds:.2f} s, {duration.cpu_seconds:.2f} s of CPU")


if __name__ == "__main__":
    main()
