"""Write the simulated sample in data/subscriptions: `python scripts/generate_subscription_sample.py`.

Some customers lose interest: their data use falls month by month, and they are then likely to leave.
Complaints and a monthly contract raise the risk too. Age, region, plan and call minutes have no effect.
"""

import csv
import math
import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

SEED = 2024
OUTPUT_DIRECTORY = Path(__file__).parents[1] / "data" / "subscriptions"
CUSTOMER_COUNT = 2000
NEW_CUSTOMER_COUNT = 150  # who join after the as-of date
HISTORY_MONTHS = 12
# Months are indices from 0 for July 2023.
AS_OF_MONTH, LAST_OUTCOME_MONTH, NEXT_AS_OF_MONTH = 11, 14, 15
PLANS = frozendict(basic=(29, 6), standard=(59, 14), premium=(99, 30))  # monthly fee, median GB


@dataclass
class Customer:
    attributes: dict[str, object]
    first_month: int
    last_month: int = NEXT_AS_OF_MONTH + 1  # in which the customer leaves
    usage: dict[int, dict[str, object]] = field(default_factory=dict)  # by month


def format_month(month: int) -> str:
    year, month_index = divmod(2023 * 12 + 6 + month, 12)
    return f"{year}-{month_index + 1:02}"


def simulate_customer(generator: random.Random, number: int, first_month: int) -> Customer:
    plan = generator.choices(list(PLANS), [4, 4, 2])[0]
    fee, median_gb = PLANS[plan]
    is_monthly = generator.random() < 0.55
    attributes: dict[str, object] = {
        "customer_id": f"C{number:04}",
        "age": round(generator.triangular(18, 75, 32)),
        "region": generator.choice(["north", "east", "south", "west"]),
        "plan": plan,
        "contract": "monthly" if is_monthly else "annual",
        "monthly_fee": fee + generator.choice([0, 0, 10, 20]),
    }
    customer = Customer(attributes, first_month)
    usual_gb, usual_minutes = median_gb * generator.lognormvariate(0, 0.5), 220 * generator.lognormvariate(0, 0.5)
    complaint_probability = 0.45 if generator.random() < 0.12 else 0.03
    decline_start = generator.randint(5, 13) if generator.random() < 0.36 else math.inf
    retention = generator.uniform(0.74, 0.88)  # of the data use, per month of decline
    complaints = []
    for month in range(max(first_month, 0), NEXT_AS_OF_MONTH + 1):
        decline_months = max(0, month - max(decline_start, first_month))
        complaints.append(sum(generator.random() < complaint_probability for _ in range(2)))
        customer.usage[month] = {
            "data_gb": round(usual_gb * retention**decline_months * generator.lognormvariate(0, 0.12), 1),
            "minutes": round(usual_minutes * generator.lognormvariate(0, 0.2)),
            "complaints": complaints[-1],
        }
        hazard = 0.012 + 0.3 * (decline_months >= 4) + 0.17 * (sum(complaints[-6:]) >= 3)
        # The sample starts from the customers who are still there on the as-of date.
        if month > max(AS_OF_MONTH, first_month) and generator.random() < hazard * (1.2 if is_monthly else 0.35):
            customer.last_month = month
            break
    return customer


def write_csv(path: Path, rows: Iterable[dict[str, object]]) -> None:
    first, *others = rows
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(first), lineterminator="\n")
        writer.writeheader()
        writer.writerows([first, *others])


def write_extract(directory: Path, customers: list[Customer], as_of_month: int, last_month: int) -> list[Customer]:
    """Write and return the customers at the end of `as_of_month`, with their usage up to `last_month`."""
    active = [customer for customer in customers if customer.first_month <= as_of_month < customer.last_month]
    write_csv(
        directory / "customers.csv",
        (customer.attributes | {"tenure_months": as_of_month - customer.first_month + 1} for customer in active),
    )
    write_csv(
        directory / "usage.csv",
        (
            {"customer_id": customer.attributes["customer_id"], "month": format_month(month)} | values
            for customer in active
            for month, values in customer.usage.items()
            if as_of_month - HISTORY_MONTHS < month <= last_month
        ),
    )
    return active


def write_sample(output_directory: Path) -> None:
    generator = random.Random(SEED)
    first_months = [generator.randint(-60, AS_OF_MONTH - 2) for _ in range(CUSTOMER_COUNT)]
    first_months += [generator.randint(AS_OF_MONTH + 1, NEXT_AS_OF_MONTH) for _ in range(NEW_CUSTOMER_COUNT)]
    customers = [simulate_customer(generator, number, month) for number, month in enumerate(first_months, 1)]
    active = write_extract(output_directory, customers, AS_OF_MONTH, LAST_OUTCOME_MONTH)
    write_csv(
        output_directory / "churned.csv",
        (
            {"customer_id": customer.attributes["customer_id"]}
            for customer in active
            if customer.last_month <= LAST_OUTCOME_MONTH
        ),
    )
    write_extract(output_directory / "next_month", customers, NEXT_AS_OF_MONTH, NEXT_AS_OF_MONTH)


if __name__ == "__main__":
    write_sample(OUTPUT_DIRECTORY)
