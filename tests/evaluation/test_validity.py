"""A suspected leak, a divided customer and a guessed target are named wherever results are."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from analytics.cli.commands import app
from analytics.evaluation.assessment import assess
from analytics.evaluation.settings import Partition
from analytics.learners.settings import ModelSettings
from analytics.report.content import report
from analytics.report.sections.validity import build_warnings
from analytics.settings_file import parse_settings
from analytics.study.validity import drop_fields, enable_customer_partition, find_suspected_leaks
from tests.evaluation.snapshots import make_leaky_table, make_snapshots


def find_steps_saying(study, phrase):
    return {
        section.step
        for section in report(study).sections
        if any(block.kind == "text" and phrase in block.text for block in section.blocks)
    }


@pytest.mark.parametrize("noise", [0.1, 0.4])
def test_a_leak_is_named_until_it_is_dropped(make_study, noise):
    study = make_study(make_leaky_table(noise))
    assert find_steps_saying(study, "relies on old_score") == {"summary", "tree", "rules", "evaluation"}
    fixed = study.under(drop_fields(study.analysis, find_suspected_leaks(study)))
    assert not build_warnings(fixed) and assess(fixed).judged.ranking.auc < 0.75


def test_a_field_filled_in_for_most_lost_customers_is_suspected(make_study):
    frame = make_leaky_table().drop(columns="old_score")
    reasons = np.random.default_rng(0).choice(["price", "service", "moved", "other", None], len(frame))
    assert find_suspected_leaks(make_study(frame.assign(reason=np.where(frame["y"] == "yes", reasons, None)))) == [
        "reason"
    ]


def test_a_suspicious_field_that_the_model_does_not_test_is_not_named(make_study):
    study = make_study(make_leaky_table(), model=ModelSettings(min_cases=600))
    assert study.screening.fields["suspicious"]["old_score"] and not find_suspected_leaks(study)


def test_sample_tables_get_no_warning(churn, credit, classroom):
    assert not any(map(build_warnings, (churn, credit, classroom)))


def test_version_1_settings_keep_their_model_with_a_warning_and_a_fix(make_study):
    content = json.dumps({"format": "ponkan-settings", "version": 1, "analysis": {"target": "y"}})
    study = make_study(make_snapshots()).under(parse_settings(content.encode()))
    assert "customer_id" in study.screening.kept and assess(study).judged.ranking.auc > 0.95
    disclosed = study.under(study.analysis.but(disclosed_fields=("customer_id",)))
    assert find_steps_saying(disclosed, "2,400 rows are of 200 customers") == {"summary", "tree", "rules", "evaluation"}
    fixed = study.under(enable_customer_partition(study.analysis))
    assert "customer_id" not in fixed.screening.kept and assess(fixed).judged.ranking.auc < 0.7
    assert not build_warnings(fixed)


def test_a_partition_by_month_warns_only_if_the_target_is_fixed_per_customer(make_study):
    frame, partition = make_snapshots(), Partition(scheme="column", column="month")
    study = make_study(frame, partition=partition)
    assert "200 customers are on both sides" in build_warnings(study)[0].text
    assert not build_warnings(study.under(enable_customer_partition(study.analysis)))
    assert not build_warnings(
        make_study(frame.assign(y=np.random.default_rng(0).permutation(frame["y"])), partition=partition)
    )


@pytest.mark.parametrize(("command", "output_name"), [("train", "model.json"), ("report", "report.html")])
@pytest.mark.parametrize("options", [(), ("--target", "y")])
def test_commands_name_a_leak_and_a_guess(tmp_path, command, output_name, options):
    make_leaky_table().to_csv(tmp_path / "table.csv", index=False)
    arguments = [command, str(tmp_path / "table.csv"), "--out", str(tmp_path / output_name), "--language", "en"]
    result = CliRunner().invoke(app, [*arguments, *options])
    assert result.exit_code == 0
    assert result.stderr.count("Suspected leak: the model relies on old_score") == 1
    assert result.stderr.count("“y” is only a guess") == (not options)
