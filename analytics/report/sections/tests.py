"""The Tests step: the chosen pair of fields in full, and the strongest fields against the target."""

from ...all_rows.stored import Counted
from ...errors import DataError
from ...messages import _
from ...stats.chi_square import ChiSquare
from ...stats.correlation import Correlation
from .. import pair_report, profile_report
from ..all_rows import describe_basis, label_with_basis
from ..blocks import Block, Column, Grid, Text
from ..pair_report import BlockRow, build_statistic_column, name_test
lazy from ...study.study import Study

MAX_REPORTED_FIELDS = 3


def list_testable_fields(study: Study) -> list[str]:
    """Return the target, then the other fields from the strongest down. Private fields are excluded."""
    private = study.audit.table["private"]
    ranked = study.screening.fields.sort_values("keep", ascending=False, kind="stable").index
    allowed = set(private.index[~private])
    return [name for name in dict.fromkeys([study.target, *ranked, *private.index]) if name in allowed]


def get_selected_pair(study: Study) -> tuple[str, str]:
    """Return the user's two fields, if still testable; the defaults are the strongest field and the target."""
    choice, names = study.analysis.test, list_testable_fields(study)
    if len(names) < 2:
        raise DataError("A test needs two fields that are not IDs. Change a field's role on the Prepare page.")
    first = choice.first if choice.first in names else None
    second = choice.second if choice.second in names else next(name for name in names if name != first)
    return first or next(name for name in names if name != second), second


def _describe_basis(study: Study, counted: Counted | None = None) -> list[BlockRow]:
    return [[text] for text in describe_basis(study, counted)]


def _describe_disagreement(is_counted: bool) -> str:
    if is_counted:
        return _(
            "On all rows, the classroom test below reaches the other conclusion. More rows reveal smaller differences, "
            "and only the comparison above allows for curves, missing values and a customer's repeated rows."
        )
    return _(
        "The classroom test below reaches the other conclusion. The comparison above also allows for curves, "
        "missing values, extreme values, small groups and a customer's repeated rows."
    )


def _build_target_rows(study: Study, first: str, second: str) -> list[BlockRow]:
    """Return the report on the fields `first` and `second`, one of which is the target."""
    profile = study.compute_profile(second if first == study.target else first)
    conclusion, *details = profile_report.build_profile_rows(profile, study.terms, study.analysis.test.significance)
    rows = [conclusion, *_describe_basis(study), *details]
    counted_test, sample = study.get_counted_test(first, second), None
    try:
        sample = study.run_pair_test(first, second)
    except DataError as error:  # such as for a field with one value and blanks
        if counted_test is None:
            return [*rows, [Text(text=str(error), style="note")]]
    test = counted_test or sample
    assert test
    if profile_report.is_significant(profile, test.significance) != test.significant:
        rows.append([Text(text=_describe_disagreement(test is not sample), style="note")])
    if study.prepared.weight:
        rows.append([Text(text=_("Each row counts once here, whatever its weight."), style="note")])
    heading, *steps = pair_report.build_step_rows(test, sample)
    rows += [
        heading,
        *_describe_basis(study, study.get_count(study.relation_request) if counted_test else None),
        *steps,
    ]
    if isinstance(test, ChiSquare) and len(study.prepared.target.categories) <= 2:
        return rows  # the shares of two classes would repeat the profile
    if isinstance(counted_test, Correlation):  # its density needs single rows
        if not isinstance(sample, Correlation):
            return rows
        return [*rows, *_describe_basis(study), *pair_report.build_overview_rows(sample)]
    is_class_target = second == study.target and not study.is_regression
    highlighted = study.prepared.target.categories[study.positive] if is_class_target else None
    return rows + pair_report.build_overview_rows(test, highlighted)


def build_counted_blocks(study: Study) -> list[Block]:
    """Return each field's test against the target on all rows; nothing unless they were counted."""
    if (counted := study.get_count(study.relation_request)) is None:
        return []
    tests = {name: counted.result.tests[name] for name in list_testable_fields(study) if name in counted.result.tests}
    strength = Column(label=_("Strength"), format="number", help=_("Cramér's V, η or r, as the test has it."))
    columns = [
        (Column(label=_("Field")), list(map(study.terms.get_label, tests))),
        (Column(label=_("Test used")), [name_test(test.test) for test in tests.values()]),
        (Column(label=_("Rows"), format="integer"), [test.row_count for test in tests.values()]),
        (build_statistic_column(), [test.statistic for test in tests.values()]),
        (
            Column(label="p", format="p", help=pair_report.describe_p_value()),
            [test.compute_statistic_and_p()[1] for test in tests.values()],
        ),
        (strength, [test.strength for test in tests.values()]),
    ]
    title = label_with_basis(_("Each field against {target}", target=study.terms.target_label), study, counted)
    advice = _("With very many rows, even a tiny link has a small p. Judge a field by its strength.")
    return [Grid.from_columns(columns, title), *describe_basis(study, counted), Text(text=advice, style="note")]


def build_pair_rows(study: Study, first: str, second: str) -> list[BlockRow]:
    """Return the report on the fields `first` and `second`: the conclusion, the figures, then the test."""
    if first == second:
        return [[Text(text=_("Choose two different fields."), style="lead")]]
    try:
        if study.target in (first, second):
            return _build_target_rows(study, first, second)
        test = study.run_pair_test(first, second)
    except DataError as error:
        return [[Text(text=str(error), style="lead")]]
    return [
        [Text(text=pair_report.describe_result(test), style="lead")],
        *_describe_basis(study),
        *pair_report.build_overview_rows(test),
        *pair_report.build_step_rows(test, test),
    ]


def build_blocks(study: Study) -> list[Block]:
    selected_pair, kept = get_selected_pair(study), set(study.screening.kept)
    result = [block for block_row in build_pair_rows(study, *selected_pair) for block in block_row]
    names = list_testable_fields(study)
    strongest = [name for name in names if name in kept][:MAX_REPORTED_FIELDS] if study.target in names else []
    for name in strongest:
        if {name, study.target} != set(selected_pair):
            result += [block for block_row in build_pair_rows(study, name, study.target) for block in block_row]
    return result + build_counted_blocks(study)
