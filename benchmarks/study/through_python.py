"""Each step of a study, with the steps before it cached."""

from collections.abc import Callable
from contextlib import redirect_stderr
from functools import cache, partial
from io import StringIO

from analytics import Analysis, Study, load_model, read_database, score_table
from analytics.learners.registry import METHODS
from analytics.models.stored_conditions import Edit
from analytics.report import content, html, rule_files, slides, workbook
from analytics.report.sections import evaluation, importance, quality, rules, tests
from analytics.scoring import score_file
from analytics.study import policy_edits
from analytics.tables.related.edits import add_table
from analytics.tables.related.settings import Recipe

from .inputs import AS_OF, DATABASE_SAMPLE_ROWS, FORMULA, RULES, Inputs, write_inputs
from .results import Results


def _list_steps(inputs: Inputs) -> dict[str, Callable[[], object]]:
    analysis, directory = Analysis(target="target"), inputs.directory
    study = Study(inputs.customers, analysis)

    def change_setting(path: str, value: object) -> Study:
        return study.under(analysis.with_setting(path, value))

    def train_model(path: str, value: object) -> object:
        return change_setting(path, value).model

    def summarise_payments() -> object:
        recipe = add_table(Recipe(as_of=AS_OF), "payments", "payments")
        return Study(inputs.customers, analysis.but(recipe=recipe), attachments={"payments": inputs.payments}).table

    get_report = cache(lambda: content.report(study))
    get_policy_study = cache(lambda: study.under(policy_edits.paste_rules(study, RULES)))
    url = f"duckdb:///{inputs.database}"
    get_sample = cache(lambda: read_database(url, "customers", analysis, sample_size=DATABASE_SAMPLE_ROWS))
    methods = {name: spec for name, spec in METHODS.items() if name != "c50"}
    return {
        "read": lambda: study.table,
        "prepare and partition": lambda: study.split,
        "audit": lambda: quality.build_blocks(study),
        "screen": lambda: importance.build_blocks(study),
        "tests": lambda: tests.build_blocks(study),
        "bins": lambda: study.bin_tables,
        "C5.0 tree, with its presets": lambda: study.model,
        "re-prune": partial(train_model, "model.prune_confidence", 0.9),
        "edit a node": partial(train_model, "edits", (Edit(place=()),)),
        "rules with evidence": lambda: rules.build_blocks(study),
        "evaluation": lambda: evaluation.build_blocks(study),
        "stability": lambda: study.stability,
        "rules as CSV": lambda: rule_files.to_csv(study),
        "save the model": lambda: study.model.save(directory / "model.json"),
        "load the model": lambda: load_model(directory / "model.json"),
        "SQL": lambda: study.model.to_sql("customers"),
        "PMML": lambda: study.model.to_pmml(),
        "score a file": lambda: score_file(study.model, study.source, directory / "scored.csv"),
        "action list": study.build_action_list,
        "resize the list": lambda: change_setting("action_list.top", 300).build_action_list(),
        "evidence of a 20-rule policy": lambda: get_policy_study().policy_evidence,
        "its stability": lambda: get_policy_study().policy_stability,
        "search for rules": study.search_rules,
        "look for a better method": lambda: study.better_method,
        "size curve": lambda: study.size_curve,
        "compare": lambda: study.comparison,
        "build the report": get_report,
        "write HTML": lambda: html.to_html(get_report()),
        "write the workbook": lambda: workbook.to_workbook(get_report()),
        "write the slides": lambda: slides.to_slides(get_report()),
        "C5.0 rule set": partial(train_model, "model.rules", True),
        **{str(spec.title): partial(train_model, "model.method", name) for name, spec in methods.items()},
        "a formula": lambda: change_setting("preparation.formulas", [{"name": "ratio", "expression": FORMULA}]).columns,
        "read and summarise a related table": summarise_payments,
        "a numeric target, from its file to rules": lambda: rules.build_blocks(Study(inputs.numeric, analysis)),
        "DuckDB: read a sample and train": lambda: get_sample().model,
        "DuckDB: count on all rows": lambda: get_sample().count_all_rows(),
        "DuckDB: write scores": lambda: score_table(get_sample().model, url, "customers", "scored"),
    }


def _time_steps(inputs: Inputs, results: Results) -> None:
    for step, function in _list_steps(inputs).items():
        results.time_call(step, function)


def measure_steps(inputs: Inputs, results: Results) -> None:
    if not (directory := inputs.directory.with_name("warm-up")).exists():  # imports and kernel loading are not timed
        with redirect_stderr(StringIO()):
            _time_steps(write_inputs("5,000", directory), Results("warm-up"))
    _time_steps(inputs, results)
