"""The edits of a policy, each with the blocks that the page then shows: python -m benchmarks.policy [ROWS [RULES]]"""

import sys
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

from analytics import Analysis, Study, evaluate_rules
from analytics.policy.settings import PolicySettings
from analytics.report.sections import policy as blocks
from analytics.study import policy_edits

from .tables import make_mixed_table
from .timing import measure_duration


def _write_rule(number: int) -> str:
    return f"region = 'region{number % 30}' AND balance / income > {0.04 + number / 10_000} AND tenure < 60"


def _render_page(study: Study) -> None:
    blocks.build_overview(study)
    blocks.build_rule_grid(study)


def main(row_count: int = 1_000_000, rule_count: int = 20) -> None:
    frame, rules = make_mixed_table(row_count), list(map(_write_rule, range(rule_count)))
    with tempfile.TemporaryDirectory() as directory:
        frame.to_parquet(path := Path(directory, "table.parquet"))
        empty = Study(path, Analysis(target="target", policy=PolicySettings(value_column="monthly_charge")))
        _render_page(empty)  # reads, prepares and screens the table
    numbers = count(rule_count)
    study = empty.under(policy_edits.paste_rules(empty, "\n".join(rules)))

    def edit_rule() -> Study:
        return study.under(policy_edits.edit_rule(study, 0, condition=_write_rule(next(numbers))))

    actions: dict[str, Callable[[], object]] = {
        "first evidence": lambda: _render_page(study),
        "edit a rule": lambda: _render_page(edit_rule()),
        "move a rule": lambda: _render_page(study.under(policy_edits.move_rule(study, 0, next(numbers) % 4 + 1))),
        "sweep a threshold": lambda: study.sweep_threshold(study.active_policy, next(numbers) % rule_count, 0),
        "edit and swap sets": lambda: study.compare_policies(edit_rule().active_policy, study.active_policy),
        "evaluate_rules": lambda: evaluate_rules(frame, "target", "yes", rules),
    }
    print(f"{row_count:,} rows, {rule_count} rules")
    for name, action in actions.items():
        duration = measure_duration(action, repeats=1 if name == "first evidence" else 3)
        print(f"{name:20}{duration.wall_seconds:7.2f} s{duration.cpu_seconds:7.2f} s of CPU")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
