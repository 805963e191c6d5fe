"""The first ever start, with an empty kernel cache: the time to a default study's rules, and to the last kernel."""

import os
import tempfile
import time
from pathlib import Path

from analytics.warmup import background
lazy from analytics.study.analysis import Analysis
lazy from analytics.study.study import Study

lazy from .tables import make_mixed_table

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ |= {"NUMBA_CACHE_DIR": directory, "PONKAN_WARM_UP": "1"}
        start = time.perf_counter()
        background.start_compilation()
        make_mixed_table(5000).to_csv(path := Path(directory, "table.csv"), index=False)
        study = Study(path, Analysis(target="target"))
        _results = study.screening, study.tree_view, study.evidence
        print(f"From a file to its rules: {time.perf_counter() - start:.1f} s.", flush=True)
        while background.get_warmup_progress() is not None:
            time.sleep(0.1)
        print(f"All kernels compiled: {time.perf_counter() - start:.1f} s.")
