"""Warnings of a target leak or of customers on both sides of the partition, shown with each conclusion on the model."""

from ...messages import Listing, _
from ...study.validity import find_divided_customers, find_suspected_leaks
from ..blocks import Text
lazy from ...study.study import Study

WARNED_STEPS = ("tree", "rules", "evaluation")  # the warnings follow these steps' conclusions


def build_leak_warning(study: Study) -> Text | None:
    if not (names := find_suspected_leaks(study)):
        return None
    text = _(
        "Suspected leak: the model relies on {names}, which predicts {target} suspiciously well. "
        "Unless it is known before the outcome, drop it: these results would not hold for new customers.",
        names=Listing(map(study.terms.get_label, names)),
        target=study.terms.target_label,
    )
    return Text(text=text, style="warning")


def build_customer_warning(study: Study) -> Text | None:
    if customers := find_divided_customers(study):
        text = _(
            "These figures may be too good: the {rows:,} rows are of {count:,} customers (by {column}), and the model "
            "is judged on customers that it was trained on. Hold out whole customers for a fair test.",
            rows=len(customers.codes),
            count=customers.count,
            column=customers.column,
        )
    elif shared_count := study.memorisable_customer_count:
        text = _(
            "These figures may be too good: {count:,} {count:customer is|customers are} on both sides of the "
            "partition, and {target} seldom changes within a customer. Hold out whole customers for a fair test.",
            count=shared_count,
            target=study.terms.target_label,
        )
    else:
        return None
    return Text(text=text, style="warning")


def build_warnings(study: Study) -> list[Text]:
    return [warning for warning in (build_leak_warning(study), build_customer_warning(study)) if warning]
