"""One statistical test: an overview, and the textbook steps from the hypothesis to the conclusion."""

import numpy as np
import pandas as pd

from ..messages import _
from ..stats.anova import MAX_PAIRWISE_GROUPS, Anova, FTest
from ..stats.chi_square import ChiSquare
from ..stats.contingency import ExactP
from ..stats.correlation import Correlation
from ..stats.pair import PairTest
from ..stats.relevance import ANOVA, CHI_SQUARE, CORRELATION
from ..stats.variables import NumericVariable
from .all_rows import label_as_sample
from .blocks import Block, Column, Figure, Figures, Format, Grid, Text
from .charts import statistics as charts
from .numbers import format_interval, format_number, format_p_value, format_percent

MAX_ROWS, MAX_COLUMNS, MAX_PAIRS = 20, 8, 15
_MAX_SIDE_BY_SIDE_COLUMNS = 4  # per table, for two tables to fit in one row

type BlockRow = list[Block]  # blocks that a page may lay out side by side


def _build_heading(text: str) -> BlockRow:
    return [Text(text=text, style="heading")]


def _build_paragraph(text: str) -> BlockRow:
    return [Text(text=text)]


def _build_note(text: str) -> BlockRow:
    return [Text(text=text, style="note")]


def _format_p(value: float, name: str = "p") -> str:
    text = format_p_value(value)
    return f"{name} {text}" if text.startswith("<") else f"{name} = {text}"


def _format_confidence(test: PairTest) -> str:
    return f"{100 * (1 - test.significance):.10g}%"


def _get_exact_p_name(exact: ExactP) -> str:
    return _("Fisher's exact p") if exact.draws is None else _("Monte Carlo p")


def _format_deciding_p(test: ChiSquare) -> str:
    if test.exact and test.exact.p_value == test.deciding_p:
        return _format_p(test.deciding_p, _get_exact_p_name(test.exact))
    return _format_p(test.p_value)


def describe_p_value() -> str:
    return _("The chance of a result at least this extreme if there were really no link.")


def name_test(test: str) -> str:
    """Return the translated name of `test`, which is one of the names in `relevance`."""
    names = {CHI_SQUARE: _("Chi-square"), ANOVA: _("ANOVA"), CORRELATION: _("Correlation")}
    return names.get(test) or _("not testable")


def build_statistic_column() -> Column:
    return Column(label=_("Statistic"), format="number", help=_("χ², F or r, as the test has it."))


def _describe_dof() -> str:
    return _("How many values are free to vary. It fixes which distribution the statistic is compared with.")


def _build_decision(test: PairTest, statistic: Figure, dof: str, *extra_figures: Figure) -> list[BlockRow]:
    """Return the statistic and conclusion steps of `test`. `dof` is the formatted degrees of freedom."""
    figures = [
        statistic,
        Figure(label=_("Degrees of freedom"), value=dof, format="text", help=_describe_dof()),
        Figure(
            label=_("Critical value at {level:g}", level=test.significance),
            value=test.critical,
            help=_("A statistic beyond this value rejects the null hypothesis."),
        ),
        Figure(label="p", value=test.p_value, format="p", help=describe_p_value()),
        *extra_figures,
    ]
    values = {
        "statistic": format_number(abs(test.statistic)),
        "critical": format_number(test.critical),
        "level": test.significance,
    }
    if abs(test.statistic) > test.critical:
        comparison = _("The statistic, {statistic}, is beyond the critical value, {critical}.", **values)
    else:
        comparison = _("The statistic, {statistic}, does not pass the critical value, {critical}.", **values)
    if isinstance(test, ChiSquare) and test.exact:
        comparison = _(
            "{comparison} Expected counts are small, so that is only a guide, and the decision rests on {p}.",
            comparison=comparison,
            p=_format_deciding_p(test),
        )
    if test.significant:
        decision = _("{comparison} Reject the null hypothesis at the {level:g} level.", comparison=comparison, **values)
    else:
        decision = _(
            "{comparison} Do not reject the null hypothesis at the {level:g} level.", comparison=comparison, **values
        )
    return [
        _build_heading(_("3. Statistic")),
        [Figures(items=figures)],
        _build_heading(_("4. Conclusion")),
        _build_paragraph(_("{first} {second}", first=decision, second=describe_result(test))),
    ]


def _describe_strength(effect: float) -> str:
    """Describe the size of `effect` by Cohen's thresholds for a correlation."""
    if effect < 0.1:
        return _("The link is very weak.")
    if effect < 0.3:
        return _("The link is weak.")
    return _("The link is moderate.") if effect < 0.5 else _("The link is strong.")


def describe_result(test: PairTest) -> str:
    """Return the result of `test` in non-technical language."""
    if isinstance(test, ChiSquare):
        names = {"first": test.first.name, "second": test.second.name}
        if not test.significant:
            return _("There is no clear link between {first} and {second} (chi-square test).", **names)
        return _(
            "{first} and {second} are related (chi-square test). {strength}",
            strength=_describe_strength(test.table.corrected_v),
            **names,
        )
    if isinstance(test, Anova):
        names = {"value": test.value.name, "group": test.group.name}
        if not test.significant:
            return _("The mean of {value} does not clearly differ by {group} (ANOVA).", **names)
        return _(
            "The mean of {value} differs by {group} (ANOVA). {strength}",
            strength=_describe_strength(test.sums_of_squares.effect),
            **names,
        )
    values = {"first": test.first.name, "second": test.second.name, "r": test.r}
    if not test.significant:
        return _("There is no clear straight-line link between {first} and {second} (r = {r:.3f}).", **values)
    values["strength"] = _describe_strength(abs(test.r))
    if test.r > 0:
        return _("{second} tends to rise with {first} (r = {r:.3f}). {strength}", **values)
    return _("{second} tends to fall as {first} rises (r = {r:.3f}). {strength}", **values)


def _build_contingency_grid(
    table: pd.DataFrame, totals: tuple[np.ndarray, np.ndarray, int], title: str, format: Format
) -> Grid:
    row_totals, column_totals, total = totals
    columns = [
        (Column(label=str(name), format=format), [*values, column_total])
        for name, values, column_total in zip(table.columns, table.to_numpy().T, column_totals, strict=True)
    ]
    first = Column(label=f"{table.index.name} \\ {table.columns.name}"), [*table.index, _("Total")]
    return Grid.from_columns(
        [first, *columns, (Column(label=_("Total"), format="integer"), [*row_totals, total])], title
    )


def _build_exact_figures(test: ChiSquare) -> list[Figure]:
    if test.exact is None:
        return []
    detail = _("{count:,} random tables", count=test.exact.draws) if test.exact.draws else ""
    help = _("A p that stays valid when expected counts are small.")
    return [Figure(label=_get_exact_p_name(test.exact), value=test.exact.p_value, format="p", detail=detail, help=help)]


def _build_chi_square_rows(test: ChiSquare) -> list[BlockRow]:
    cells = test.compute_cell_tables(MAX_ROWS, MAX_COLUMNS)
    totals = cells.row_totals, cells.column_totals, test.rows
    tables: BlockRow = [
        _build_contingency_grid(cells.observed, totals, _("Observed counts"), "integer"),
        _build_contingency_grid(cells.expected, totals, _("Expected counts"), "number"),
    ]
    is_narrow = cells.observed.shape[1] <= _MAX_SIDE_BY_SIDE_COLUMNS
    block_rows: list[BlockRow] = [
        _build_paragraph(
            _("Null hypothesis: {first} and {second} are independent.", first=test.first.name, second=test.second.name)
        ),
        _build_heading(_("2. Observed and expected counts")),
        *([tables] if is_narrow else [[table] for table in tables]),
        _build_note(_("Expected count = row total × column total / n: the count if the two fields were independent.")),
    ]
    if cells.observed.shape != test.table.shape:
        block_rows.append(
            _build_note(_("Only the largest categories are shown. The totals and the test use them all."))
        )
    if test.table.is_sparse:
        share = test.table.compute_low_expected_share(5)
        text = _(
            "{share} of the cells expect fewer than 5 rows, so the chi-square p is rough.",
            share=format_percent(share, 0),
        )
        block_rows.append([Text(text=text, style="warning")])
    statistic = Figure(
        label=_("Chi-square χ²"), value=test.statistic, help=_("The sum of (observed − expected)² / expected.")
    )
    effect_size = Figure(
        label=_("Cramér's V"), value=test.cramers_v, help=_("The strength of the link, from 0 (none) to 1 (complete).")
    )
    return [
        *block_rows,
        *_build_decision(test, statistic, f"{test.dof:,}", *_build_exact_figures(test), effect_size),
        [charts.plot_residuals(cells.residuals)],
        _build_note(
            _("An adjusted residual above 2 marks a cell with clearly more rows than expected; below −2, fewer.")
        ),
    ]


def _build_anova_grid(test: Anova) -> Grid:
    table = test.table
    squares = Column(label=_("Sum of squares"), format="number", help=_("How much of the variation lies there."))
    mean = Column(label=_("Mean square"), format="number", help=_("The sum of squares per degree of freedom."))
    return Grid.from_columns(
        [
            (Column(label=_("Source of variation")), [_("Between groups"), _("Within groups"), _("Total")]),
            (squares, table["sum_of_squares"]),
            (Column(label=_("Degrees of freedom"), format="integer", help=_describe_dof()), table["dof"]),
            (mean, table["mean_square"]),
            (Column(label="F", format="number", help=_describe_f_statistic()), table["statistic"]),
            (Column(label="p", format="p", help=describe_p_value()), table["p_value"]),
        ]
    )


def _describe_f_statistic() -> str:
    return _("The mean square between groups divided by that within them.")


def _build_check_figure(label: str, test: FTest, help: str) -> Figure:
    if np.isnan(test.statistic):
        return Figure(label=label, value=None, detail=_("not testable"), help=help)
    detail = f"F({format_number(test.df_between)}, {format_number(test.df_within)}) = {format_number(test.statistic)}"
    return Figure(label=label, value=test.p_value, format="p", detail=detail, help=help)


def _build_pairwise_rows(test: Anova) -> list[BlockRow]:
    pairs = test.pairs.head(MAX_PAIRS)
    adjusted = Column(
        label=_("Adjusted p"), format="p", help=_("Welch's t test, with Holm's adjustment for comparing many pairs.")
    )
    verdicts = [
        _("not testable") if np.isnan(p) else _("They differ") if differ else _("No clear difference")
        for p, differ in zip(pairs["p_value"], pairs["differ"], strict=True)
    ]
    columns = [
        (Column(label=_("Group")), pairs["first"]),
        (Column(label=_("Compared with")), pairs["second"]),
        (Column(label=_("Difference of means"), format="number"), pairs["difference"]),
        (adjusted, pairs["p_value"]),
        (Column(label=_("Conclusion")), verdicts),
    ]
    block_rows: list[BlockRow] = [[Grid.from_columns(columns, _("Which pairs differ"))]]
    if len(test.pairs) > MAX_PAIRS:
        text = _(
            "{differing} of the {count} pairs among the {groups} largest groups differ. The clearest are shown.",
            differing=int(test.pairs["differ"].sum()),
            count=len(test.pairs),
            groups=min(MAX_PAIRWISE_GROUPS, len(test.group.levels)),
        )
        block_rows.append(_build_note(text))
    return block_rows


def _build_mean_rows(test: Anova) -> list[BlockRow]:
    means = test.means(MAX_ROWS)
    interval_help = _("The range that holds the true value, at this level of confidence.")
    intervals = [format_interval(*bounds, "number") or None for bounds in zip(means["low"], means["high"], strict=True)]
    groups = [
        (Column(label=test.group.name), means.index),
        (Column(label=_("Rows"), format="integer"), means["rows"]),
        (Column(label=_("Mean"), format="number"), means["mean"]),
        (build_deviation_column(), means["deviation"]),
        (Column(label=_("{confidence} interval", confidence=_format_confidence(test)), help=interval_help), intervals),
    ]
    chart = charts.plot_means(means, test.value.name, test.group.name, _format_confidence(test))
    block_rows: list[BlockRow] = [[Grid.from_columns(groups, _("Group means")), chart]]
    if len(means) < len(test.group.levels):
        block_rows.append(
            _build_note(_("Only the largest categories are shown. The totals and the test use them all."))
        )
    return block_rows


def _label_sample_figure(figure: Figure, test: PairTest, sample: PairTest | None) -> Figure:
    """Return `figure`, which is of `sample`, labelled as such unless that is `test`."""
    return figure if sample is test else figure.model_copy(update={"label": label_as_sample(figure.label)})


def _build_anova_rows(test: Anova, sample: PairTest | None) -> list[BlockRow]:
    levene = sample.levene if isinstance(sample, Anova) else FTest(np.nan, np.nan, np.nan)
    effect_size = Figure(
        label="η²", value=test.eta_squared, help=_("The share of the variation that the groups explain.")
    )
    checks = [
        _label_sample_figure(
            _build_check_figure(_("Levene's p"), levene, _("A small p says that the groups differ in spread.")),
            test,
            sample,
        ),
        _build_check_figure(_("Welch's p"), test.welch, _("The same test of means, without assuming equal spreads.")),
    ]
    dof = _("{between:,} and {within:,}", between=test.df_between, within=test.df_within)
    names = {"value": test.value.name, "group": test.group.name}
    block_rows: list[BlockRow] = [
        _build_paragraph(_("Null hypothesis: {value} has the same mean in every group of {group}.", **names)),
        _build_heading(_("2. ANOVA table")),
        [_build_anova_grid(test)],
        *_build_decision(test, Figure(label="F", value=test.statistic, help=_describe_f_statistic()), dof, effect_size),
        _build_heading(_("Further checks")),
        [Figures(items=checks)],
    ]
    if levene.p_value < test.significance and not np.isnan(test.welch.statistic):
        if (test.welch.p_value < test.significance) == test.significant:
            block_rows.append(
                _build_note(_("The groups differ in spread, but Welch's test reaches the same conclusion."))
            )
        else:
            text = _("The groups differ in spread, and Welch's test reaches the other conclusion. Trust Welch's.")
            block_rows.append([Text(text=text, style="warning")])
    return block_rows + (_build_pairwise_rows(test) if len(test.group.levels) > 2 else [])


def build_deviation_column() -> Column:
    return Column(label=_("Standard deviation"), format="number", help=_("How far values typically lie from the mean."))


def _build_correlation_rows(test: Correlation, sample: PairTest | None) -> list[BlockRow]:
    low, high = test.interval
    figures = [
        Figure(
            label=_("Pearson's r"),
            value=test.r,
            detail=_(
                "{confidence} interval: {low:.3f} to {high:.3f}",
                confidence=_format_confidence(test),
                low=low,
                high=high,
            ),
            help=_("How closely the rows follow a straight line, from −1 to 1."),
        ),
        Figure(label=_("Rows"), value=test.rows, format="integer"),
    ]
    if isinstance(sample, Correlation):
        spearman = Figure(
            label=_("Spearman's ρ"),
            value=sample.spearman.r,
            detail=_format_p(sample.spearman.p_value),
            help=_("The correlation of the ranks. Outliers and bends disturb it less."),
        )
        figures.insert(1, _label_sample_figure(spearman, test, sample))
    statistic = Figure(label="t", value=test.statistic, help=_("r × √((n − 2) / (1 − r²)); its sign is ignored."))
    names = {"first": test.first.name, "second": test.second.name}
    return [
        _build_paragraph(_("Null hypothesis: the correlation between {first} and {second} is zero.", **names)),
        _build_heading(_("2. Correlation")),
        [Figures(items=figures)],
        *_build_decision(test, statistic, f"{test.dof:,}"),
    ]


def _build_date_notes(*fields: NumericVariable) -> list[BlockRow]:
    return [
        _build_note(_("{name} is counted in days from {origin}.", name=field.name, origin=field.origin))
        for field in fields
        if field.origin
    ]


def build_overview_rows(test: PairTest, highlighted: str | None = None) -> list[BlockRow]:
    """Return the shares, the group means or the density behind `test`.

    `highlighted` is the second field's category to draw in orange.
    """
    if isinstance(test, ChiSquare):
        cells = test.compute_cell_tables(MAX_ROWS, MAX_COLUMNS)
        return [[charts.plot_shares(cells.observed, cells.row_totals, highlighted)]]
    return _build_mean_rows(test) if isinstance(test, Anova) else [[charts.plot_density(test)]]


def build_step_rows(test: PairTest, sample: PairTest | None) -> list[BlockRow]:
    """Return the textbook steps of `test`. `sample` gives the checks that need single rows; it may be `test`."""
    if isinstance(test, ChiSquare):
        name, steps = CHI_SQUARE, _build_chi_square_rows(test)
    elif isinstance(test, Anova):
        name, steps = ANOVA, _build_anova_rows(test, sample) + _build_date_notes(test.value)
    else:
        name, steps = CORRELATION, _build_correlation_rows(test, sample) + _build_date_notes(test.first, test.second)
    rows = _("The test uses all {count:,} rows in which both fields have a value.", count=test.rows)
    return [_build_heading(_("1. Hypothesis ({test})", test=name_test(name))), *steps, _build_note(rows)]
