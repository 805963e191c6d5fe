"""A reader's use of a scorecard: only the text of its displayed cells."""

import re
from decimal import Decimal

import pandas as pd


def parse_number(text):
    return Decimal(text.replace(",", ""))


def passes_condition(text, row, known_categories):
    """Return whether `row` passes the condition whose English text is `text`."""
    name = next(word for word in text.split() if word in row)
    value = row[name]
    is_missing = pd.isna(value) or (name in known_categories and value not in known_categories[name])
    if text.endswith(("is missing", "is missing or new")):
        return is_missing
    if is_missing:
        return text.endswith("(or missing)")
    text = text.removesuffix(" (or missing)")
    if text.endswith("has a value"):
        return True
    if match := re.fullmatch(rf"{name} is (?:in \{{(.*)\}}|(.*))", text):
        names = match[1].split(", ") if match[1] else [match[2]]
        return value in (names if name in known_categories else map(float, names))
    low, operator, bound = re.fullmatch(rf"(?:(\S+) < )?{name} ([≤>]) (\S+)", text).groups()
    return (value <= float(bound) if operator == "≤" else value > float(bound)) and (not low or value > float(low))


def read_card(cells, row, known_categories, reason_sign):
    """Return the total and the reasons' texts for `row`.

    `cells` holds the card's rows as text: the field, the bin and the points first, and the average last.
    `reason_sign` is -1 if reasons are below the average, and 1 if they are above it.
    """
    total, impacts = parse_number(cells[0][2]), []
    for title, text, points, *_, average in cells[1:]:
        if title:
            baseline = parse_number(average)
        if all(passes_condition(part, row, known_categories) for part in text.split(" AND ")):
            total += parse_number(points)
            impacts.append((reason_sign * (parse_number(points) - baseline), text))
        elif title == "Bonus line":
            impacts.append((reason_sign * -baseline, f"Bonus line not met: {text}"))
    return total, [text for impact, text in sorted(impacts, key=lambda pair: -pair[0]) if impact > 0][:3]
