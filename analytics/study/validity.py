"""Conditions under which a study's metrics overstate its model, and the settings that remove them."""

from collections.abc import Iterable

from ..evaluation.partition import Customers
from ..stats.clustering import RowPairs
from .analysis import Analysis
from .model_steps import ModelSteps

_STABLE_TARGET_AGREEMENT = 0.5  # kappa, or intraclass correlation, of the target within a customer


def find_suspected_leaks(study: ModelSteps) -> list[str]:
    """Return the fields that screening suspects of leaking the target and that the model tests, strongest first."""
    fields, model = study.screening.fields, study.model
    tested = {model.fields[index].name for index in model.list_tested_fields()}
    return [name for name in fields.index[fields["suspicious"] | (fields["status"] == "leak")] if name in tested]


def drop_fields(analysis: Analysis, names: Iterable[str]) -> Analysis:
    return analysis.but(screening=analysis.screening.with_overrules(dict.fromkeys(names, False)))


def find_divided_customers(study: ModelSteps) -> Customers | None:
    """Return the repeated customers, if `Partition.by_customer` is off and a random partition divides their rows."""
    split, partition = study.split, study.analysis.partition
    is_random = not partition.is_by_column and (partition.scheme == "folds" or len(split.holdout) > 0)
    return split.customers if is_random and not partition.by_customer else None


def count_memorisable_customers(study: ModelSteps) -> int:
    """Count the customers on both sides of a partition by column; 0 if the target varies within customers."""
    split = study.split
    if split.customers is None or not len(split.holdout) or find_divided_customers(study):
        return 0
    shared_count = split.customers.count_shared(split.train, split.holdout)
    if not shared_count or not (pairs := RowPairs.sample_from_groups(split.customers.codes)):
        return 0
    compute_agreement = pairs.compute_correlation if study.is_regression else pairs.compute_agreement
    return shared_count if compute_agreement(study.labels) >= _STABLE_TARGET_AGREEMENT else 0


def enable_customer_partition(analysis: Analysis) -> Analysis:
    """Partition by customer, and give repeated IDs the role ID, since they predict nothing for unseen customers."""
    partition = analysis.partition.but(by_customer=True, customer_column=None)
    if partition.scheme == "column":
        partition = partition.but(scheme="holdout", column=None, held_values=(), held_from=None)
    return analysis.but(partition=partition, preparation=analysis.preparation.but(extended_id_detection=True))
