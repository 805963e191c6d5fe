"""The Importance step: the ranking, a verdict on every field, the self-screens, and redundancy."""

from copy import copy

import numpy as np
import pandas as pd

from ...all_rows.stored import Counted
from ...messages import Listing, Message, _
from ...stats import relevance
from ...stats.redundancy import MAX_ASSOCIATION_ROWS
from ...stats.significance import adjust_benjamini_hochberg
from ..all_rows import describe_basis, label_with_basis
from ..blocks import Block, Column, Grid, Text
from ..charts import statistics as charts
from ..pair_report import build_deviation_column, build_statistic_column, describe_p_value, name_test
from ..profile_report import build_driver_grid
from .bins import build_screening_column
from .quality import build_variation_column
lazy from ...all_rows.relations import RelationCounts
lazy from ...study.study import Study

MAX_RANKED_FIELDS, MAX_HEAT_MAP_FIELDS, MAX_LISTED_DRIVERS = 30, 20, 5


def _label_reason(reason: Message, study: Study) -> Message:
    """Return `reason` with the user's names for the fields and the event."""
    labelled, terms = copy(reason), study.terms
    labelled.values = dict(reason.values)
    for key, value in reason.values.items():
        if key == "name":
            labelled.values[key] = terms.get_label(str(value))
        elif key == "reason" and isinstance(value, Message):
            labelled.values[key] = _label_reason(value, study)
        elif key == "rate" and (
            study.screening.measures.rare_class in (None, *terms.target.categories[study.positive :][:1])
        ):
            labelled.values[key] = terms.rate
    return labelled


def _get_counted_tests(study: Study) -> Counted[RelationCounts] | None:
    counted = study.get_count(study.relation_request)
    return counted if counted and counted.result.training_count is not None else None


def _apply_counted_tests(study: Study, counts: RelationCounts) -> pd.DataFrame:
    """Return the screening table with the tests on all training rows. The sample gives each design effect."""
    fields, design_effects = study.screening.fields, study.screening.measures.table["design_effect"]
    rows = [
        (test.test, *test.compute_statistic_and_p(design_effects[name]))
        if (test := counts.training_tests.get(name))
        else (relevance.NOT_TESTABLE, np.nan, np.nan)
        for name in fields.index
    ]
    tests = pd.DataFrame(rows, fields.index, ["test", "statistic", "p_value"])
    p_values = tests["p_value"].to_numpy()
    return fields.assign(**tests, p_adjusted=adjust_benjamini_hochberg(p_values), importance=1 - p_values)


def label_fields(study: Study) -> pd.DataFrame:
    """Return the screening table with any tests on all rows, indexed by label, with its reasons as text."""
    counted = _get_counted_tests(study)
    fields = _apply_counted_tests(study, counted.result) if counted else study.screening.fields
    reasons = [str(_label_reason(reason, study)) for reason in fields["reason"]]
    return fields.assign(reason=reasons).rename(index=study.terms.get_label)


def build_conclusion(study: Study) -> Text:
    screening, fields = study.screening, label_fields(study)
    counts = {"kept": len(screening.kept), "count": len(study.prepared.fields) - 1}
    strongest = fields.index[fields["keep"] & fields["important"]][:3]
    if not screening.kept:
        text = _("No field is kept, so no tree can be built. See the reasons below, and keep at least one.")
    elif len(strongest):
        text = _(
            "{kept:,} of {count:,} {count:field|fields} {kept:is a candidate|are candidates} for the tree. "
            "Most important for {target}: {names}.",
            target=study.terms.event if study.terms.event_name else study.terms.target_label,
            names=Listing(strongest),
            **counts,
        )
    else:
        text = _(
            "{kept:,} of {count:,} {count:field|fields} {kept:is a candidate|are candidates} for the tree. "
            "None is clearly linked with {target} by itself, but together they may still predict it.",
            target=study.terms.event if study.terms.event_name else study.terms.target_label,
            **counts,
        )
    return Text(text=text, style="lead")


def build_warnings(study: Study) -> list[Block]:
    fields, texts = label_fields(study), []
    kept, leaks = fields["keep"], fields["status"] == "leak"
    if len(names := fields.index[leaks & ~kept]):
        texts.append(_("Dropped as a leak, since it restates the target: {names}.", names=Listing(names)))
    if len(names := fields.index[(leaks | fields["suspicious"]) & kept]):
        texts.append(
            _(
                "Possible leak: {names}. A field this strong may be recorded only after the outcome. "
                "If so, drop it, or the model will look better than it is.",
                names=Listing(names),
            )
        )
    if len(names := fields.index[fields["missing_predicts"] & ~fields["status"].isin(["leak", "duplicate"])]):
        texts.append(
            _(
                "Being missing predicts the target in: {names}. Check that the outcome is not why a value is missing.",
                names=Listing(names, 5),
            )
        )
    return [Text(text=text, style="warning") for text in texts]


def _describe_effect() -> str:
    return _("Effect: how well a field alone tells the target, from 0 to 1. Numbers and categories share this scale.")


def build_driver_blocks(study: Study) -> list[Block]:
    """Return the highest and lowest groups of the strongest fields; nothing if no field is important."""
    drivers = study.drivers[:MAX_LISTED_DRIVERS]
    return [build_driver_grid(drivers, study.terms)] if drivers else []


def build_ranking_blocks(study: Study) -> list[Block]:
    fields = label_fields(study)
    if len(fields) > MAX_RANKED_FIELDS:
        title = _("The {shown} strongest of {count:,} fields", shown=MAX_RANKED_FIELDS, count=len(fields))
    else:
        title = _("Fields by their effect on the target")
    note = _describe_effect()
    if study.is_regression:
        ranks = _("It is measured on the target's ranks, so curves count and a few extreme values do not.")
        note = _("{first} {second}", first=note, second=ranks)
    return [charts.plot_effects(fields.head(MAX_RANKED_FIELDS), title), Text(text=note, style="note")]


def explain_unscreened_fields(study: Study) -> dict[str, str]:
    """Return the reason for each field that is excluded before screening, by name."""
    prepared, screened = study.prepared, {*study.screening.fields.index, study.target}
    reasons = dict.fromkeys(prepared.ids, _("An ID: it names rows, and says nothing about new ones.")) | {
        prepared.weight: _("It weights the rows, so it is no input."),
    }
    reasons |= dict.fromkeys(
        study.analysis.partition.reserved_columns,
        _("It divides the rows into training and holdout, so it is no input."),
    )
    ignored = _("Ignored, as chosen on the Prepare page.")
    return {name: reasons.get(name, ignored) for name in prepared.fields if name not in screened}


def _build_field_table(study: Study) -> pd.DataFrame:
    """Return the screening table, followed by the fields that are excluded before screening."""
    table, reasons = label_fields(study), explain_unscreened_fields(study)
    if not reasons:
        return table
    unscreened = pd.DataFrame({"keep": False, "reason": list(reasons.values())}, list(reasons))
    return pd.concat([table, unscreened.rename(index=study.terms.get_label)])


def build_field_grid(study: Study, table: pd.DataFrame, with_verdict: bool = True) -> Grid:
    """Return the screening table `table` as a grid; `with_verdict` adds the kept or dropped column."""
    effect = Column(label=_("Effect"), format="number", help=_describe_effect())
    information = build_screening_column()
    adjusted = Column(
        label=_("Adjusted p"),
        format="p",
        help=_("p, raised to allow for testing many fields at once (the false-discovery rate)."),
    )
    importance = Column(
        label="1 − p",
        format="number",
        help=_("Importance as SPSS Modeler shows it. Most useful fields tie at 1, so the order follows the effect."),
    )
    counted = _get_counted_tests(study)

    def label_column(column: Column, basis: Counted | None) -> Column:
        return column.model_copy(update={"label": label_with_basis(column.label, study, basis)}) if counted else column

    verdicts = [_("Kept") if keep else _("Dropped") for keep in table["keep"]]
    columns = [
        (Column(label=_("Field")), table.index),
        *([(Column(label=_("Verdict")), verdicts)] if with_verdict else []),
        (label_column(effect, None), table["effect"].round(3)),
        *(
            [(label_column(information, None), table["information_value"])]
            if table["information_value"].notna().any()
            else []
        ),
        (Column(label=_("Test used")), table["test"].map(name_test, na_action="ignore")),
        (label_column(build_statistic_column(), counted), table["statistic"]),
        (label_column(Column(label="p", format="p", help=describe_p_value()), counted), table["p_value"]),
        (label_column(adjusted, counted), table["p_adjusted"]),
        (label_column(importance, counted), table["importance"].round(3)),
        (label_column(Column(label=_("Reason"), wide=True), None), table["reason"]),
    ]
    return Grid.from_columns(columns)


def build_self_screen_grid(study: Study) -> Grid:
    """Return each field's univariate checks, with the failing fields first."""
    fields = study.screening.fields
    outcomes = pd.Series(_("Passes"), fields.index)
    outcomes[fields["rescued"]] = _("Fails, but predicts")
    outcomes[fields["status"].isin(["id", "constant", "self-screen"])] = _("Fails")
    order = (outcomes == _("Passes")).sort_values(kind="stable").index
    fields = fields.loc[order]
    categories = Column(
        label=_("Categories per row"), format="percent", help=_("The number of categories, as a share of the rows.")
    )
    largest_category = Column(
        label=_("Largest category"), format="percent", help=_("The share of rows in the commonest category.")
    )
    columns = [
        (Column(label=_("Field")), fields.index.map(study.terms.get_label)),
        (Column(label=_("Missing"), format="percent"), fields["missing"]),
        (categories, fields["categories"]),
        (largest_category, fields["one_category"]),
        (build_variation_column(), fields["variation"]),
        (build_deviation_column(), fields["deviation"]),
        (Column(label=_("Verdict")), outcomes[order]),
    ]
    return Grid.from_columns(columns, _("Each field by itself"))


def build_redundancy_blocks(study: Study) -> list[Block]:
    """Return the heat map of the strongest fields, in column order so that related fields stay adjacent."""
    fields = study.screening.fields
    usable = fields.index[~fields["status"].isin(["id", "constant"])]
    strongest = set(usable[:MAX_HEAT_MAP_FIELDS])
    names = [name for name in study.prepared.inputs if name in strongest]
    if len(names) < 2:
        return []
    if len(usable) > len(names):
        title = _("Association among the {count} strongest fields", count=len(names))
    else:
        title = _("Association among the fields")
    explanation = _(
        "From 0 (unrelated) to 1 (one tells the other): Spearman's ρ for two numbers, Cramér's V for two category "
        "fields, and η for one of each, on up to {count:,} training rows.",
        count=MAX_ASSOCIATION_ROWS,
    )
    table = study.compute_associations(tuple(names))
    return [
        charts.plot_associations(table.rename(index=study.terms.get_label, columns=study.terms.get_label), title),
        Text(text=explanation, style="note"),
    ]


def describe_counted_tests(study: Study) -> list[Block]:
    """Return notes on which figures of the field grid are from all rows; none if they were not counted."""
    if (counted := _get_counted_tests(study)) is None:
        return []
    text = _(
        "The statistics and p-values are from all {count:,} training rows of the table. "
        "Every other figure, and each verdict, is from the sample.",
        count=counted.result.training_count,
    )
    return [*describe_basis(study, counted), Text(text=text, style="note")]


def describe_scope(study: Study) -> Text:
    if study.is_sample:
        text = _("Screening sees the sample's {count:,} training rows.", count=len(study.split.train))
    elif len(study.split.holdout):
        text = _("Screening sees the {count:,} training rows only.", count=len(study.split.train))
    else:
        text = _("Screening sees all {count:,} rows, since none is held out.", count=len(study.split.train))
    if study.split.groups is not None:
        correction = _("Its tests allow for a customer's rows being alike, which lowers the statistics and raises p.")
        text = _("{first} {second}", first=text, second=correction)
    return Text(text=text, style="note")


def build_blocks(study: Study) -> list[Block]:
    return [
        build_conclusion(study),
        *build_warnings(study),
        *describe_basis(study, None),
        *build_driver_blocks(study),
        *build_ranking_blocks(study),
        build_field_grid(study, _build_field_table(study)),
        *describe_counted_tests(study),
        build_self_screen_grid(study),
        *build_redundancy_blocks(study),
        describe_scope(study),
    ]
