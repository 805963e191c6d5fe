"""PMML's elements and expressions, and the derived fields of a document."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import isfinite
from xml.etree.ElementTree import Element

INVALID_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

type Term = Element | str | float  # an expression, a field's name or a number


def create_element(tag: str, content: Iterable[Element] | str = (), **attributes: object) -> Element:
    element = Element(tag, {name: str(value) for name, value in attributes.items()})
    if isinstance(content, str):
        element.text = content
    else:
        element.extend(list(content))
    return element


def _to_expression(term: Term) -> Element:
    if isinstance(term, Element):
        return term
    if isinstance(term, str):
        return create_element("FieldRef", field=term)
    return create_element("Constant", str(term), dataType="double")


def quote_text(text: str) -> Element:
    """Return a constant. pypmml misreads &, <, > and ] in one, so users' text goes through `flag_values`."""
    return create_element("Constant", text, dataType="string")


def apply_function(function: str, *terms: Term) -> Element:
    return create_element("Apply", map(_to_expression, terms), function=function)


def flag_values(name: str, values: Sequence[str]) -> Element:
    """Return 1 if the field `name` has one of `values`, else 0."""
    flags = [create_element("NormDiscrete", field=name, value=value) for value in values]
    return flags[0] if len(flags) == 1 else apply_function("sum", *flags)


def create_discretization(name: str, bins: Iterable[tuple[float, float, str]]) -> Element:
    """Return the text of the (low, high, text) in `bins` that holds the field `name`; missing if there is none.

    A bin includes `high`, and includes `low` only if the two are equal.
    """
    elements = []
    for low, high, text in bins:
        margins = {key: margin for key, margin in (("leftMargin", low), ("rightMargin", high)) if isfinite(margin)}
        interval = create_element("Interval", (), closure="closedClosed" if low == high else "openClosed", **margins)
        elements.append(create_element("DiscretizeBin", [interval], binValue=text))
    return create_element("Discretize", elements, field=name, dataType="string")


class Namespace:
    """The field names in one document, and its derived fields."""

    def __init__(self, reserved_names: Iterable[str]) -> None:
        self._reserved_names = set(reserved_names)
        self._suffixes: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._constants: dict[tuple[str | float | None, str], str] = {}
        self.derived_fields: list[Element] = []

    def reserve_name(self, name: str) -> str:
        names = (f"{name}_{number}" if number > 1 else name for number in self._suffixes[name])
        self._reserved_names.add(unused_name := next(name for name in names if name not in self._reserved_names))
        return unused_name

    def add_field(self, name: str, term: Term, data_type: str) -> None:
        """Define the field `name`, which is already reserved."""
        optype = "continuous" if data_type == "double" else "categorical"
        self.derived_fields.append(
            create_element("DerivedField", [_to_expression(term)], name=name, optype=optype, dataType=data_type)
        )

    def define_field(self, name: str, term: Term, data_type: str = "double") -> str:
        self.add_field(name := self.reserve_name(name), term, data_type)
        return name

    def define_constant(self, value: str | float | None, data_type: str) -> str:
        """Return a field that is always `value`. Any text is safe in it, unlike in `quote_text`."""
        if (value, data_type) not in self._constants:
            term: Term
            if isinstance(value, float):
                term = value
            else:  # a value outside the one bin is missing
                zero = self.define_constant(0.0, "double")
                term = create_discretization(zero, [(1, 2, "0") if value is None else (-1, 1, value)])
            self._constants[value, data_type] = self.define_field("constant", term, data_type)
        return self._constants[value, data_type]
