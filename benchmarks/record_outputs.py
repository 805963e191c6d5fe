"""Record every method's outputs on a few tables, so that `diff -r` shows whether a change altered any.

python -m benchmarks.record_outputs OUTPUT_DIRECTORY [TABLE...]

It uses documented names only, and so also runs on an earlier commit.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from analytics import Analysis, DataError, Study
from analytics.export.sql import rule_queries
from analytics.messages import speaking
from analytics.report import content
from analytics.scoring import score_file
from analytics.settings_file import settings_json

DIALECTS = ("duckdb", "sqlite", "postgres", "mysql", "spark", "hive")
VARIANTS = {
    **{method: {"model": {"method": method}} for method in ("c50", "textbook", "segment", "chaid", "cart", "quest")},
    "rules": {"model": {"rules": True}},
    "boosted": {"model": {"trials": 4}},
    "boosted-rules": {"model": {"trials": 3, "rules": True, "class_weight": "balanced"}},
    "cutoff": {"model": {"class_weight": "balanced"}, "evaluation": {"cutoff": 0.3}, "partition": {"scheme": "folds"}},
}


def render_report(study: Study, language: str) -> str:
    with speaking(language):
        text = content.report(study).model_dump_json(indent=1)
    return re.sub(r'"date": "[-\d]+"', '"date": ""', text)


def iter_outputs(study: Study) -> Iterator[tuple[str, Callable[[], str]]]:
    model = study.model
    for dialect in DIALECTS:
        yield f"{dialect}.sql", partial(model.to_sql, "customers", dialect)
        yield f"rules-{dialect}.sql", partial(rule_queries, model, "customers", dialect)
    for language in ("en", "zh_CN"):
        yield f"report-{language}.json", partial(render_report, study, language)
    yield "model.pmml", model.to_pmml
    yield "tree.dot", model.to_dot
    yield "rules.csv", model.rules().to_csv
    yield "importance.csv", model.importance().to_csv
    yield "settings.json", settings_json(study.analysis).decode


def record_study(study: Study, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    study.model.save(output_directory / "model.json")
    score_file(study.model, study.source, output_directory / "scored.csv")
    for name, render_output in iter_outputs(study):
        try:
            text = render_output()
        except DataError:
            text = "refused"
        (output_directory / name).write_text(text, "utf-8")


def main() -> None:
    output_directory, *tables = map(Path, sys.argv[1:])
    for table in tables or sorted(Path("data").glob("*.csv")):
        study = Study(table)
        for name, settings in VARIANTS.items():
            record_study(study.under(Analysis(**settings)), output_directory / table.stem / name)


if __name__ == "__main__":
    main()
