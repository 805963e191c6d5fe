"""PMML fields for a model's formulas: the columns that they read, their results, and those results as inputs."""

from collections import defaultdict

from ...errors import DataError
from ...tables.formulas.derivation import Derivation
from ...tables.formulas.sources import list_missing_texts
from ...tables.schema import Field, format_label
from ...tables.values.texts import MISSING_WORD_PATTERN
from ..raw_values import encode_values, find_numbers, list_numeric_missing_codes, list_spellings
from .expressions import Namespace, apply_function, create_discretization, flag_values
from .inputs import InputField, define_category, define_if_present, define_number, drop_missing_ranges
from .operations import OperationWriter


def _define_source_text(field: Field, namespace: Namespace) -> str:
    """Define the text that `read_source` gives."""
    text = define_if_present(field, namespace, "trimmed", apply_function("trimBlanks", field.name), "string")
    is_missing = apply_function("matches", text, namespace.define_constant(MISSING_WORD_PATTERN, "string"))
    if codes := [code.strip().lower() for code in list_missing_texts(field)]:
        key = define_if_present(field, namespace, "key", apply_function("lowercase", text), "string")
        codes += [form for number in find_numbers(codes) for form in (format_label(number), repr(number))]
        is_code = apply_function("greaterThan", flag_values(key, list(dict.fromkeys(codes))), 0.0)
        is_missing = apply_function("or", is_missing, is_code)
    value = apply_function("if", apply_function("not", is_missing), text)
    if field.categories:
        category, keys = define_category(field, namespace), defaultdict(list)
        for key, code in category.codes.items():
            keys[code].append(key)
        terms = [apply_function("*", flag_values(category.name, keys[code]), float(code)) for code in keys]
        is_known = apply_function("isNotMissing", category.name)
        index = namespace.define_field(
            f"{field.name} index", apply_function("if", is_known, apply_function("sum", 0.0, *terms))
        )
        bins = [(code - 0.5, code + 0.5, field.categories[code]) for code in keys]
        name = namespace.define_field(f"{field.name} name", create_discretization(index, bins), "string")
        value = apply_function("if", is_known, name, value)
    return define_if_present(field, namespace, "source", value, "string")


def define_formulas(derivation: Derivation, namespace: Namespace) -> None:
    """Define a field for each formula, under the formula's name."""
    fields = {
        field.name: _define_source_text(field, namespace)
        if field.is_categorical
        else define_number(field, namespace).name
        for field in derivation.sources
    }
    for name in derivation.names:
        expression = derivation.build_expression(name)
        result = OperationWriter(namespace, name, fields).define_expression(expression)
        namespace.add_field(name, result, "string" if expression.type == "text" else "double")
        fields[name] = name


def _define_number_category(field: Field, namespace: Namespace) -> InputField:
    codes = encode_values(find_numbers(list_spellings(field)), field)
    bins = [(number, number, str(code)) for number, code in sorted(codes.items()) if code >= 0]
    name = namespace.define_field(f"{field.name} category", create_discretization(field.name, bins), "string")
    return InputField(name, {str(code): code for code in codes.values() if code >= 0})


def define_formula_input(field: Field, derivation: Derivation, namespace: Namespace) -> InputField:
    """Define the result of a formula as the model's input `field`, which may have another type."""
    match derivation.parse_expressions()[field.name].type, field.kind:
        case "text", "category" | "ordered":
            return define_category(field, namespace)
        case "number", "category" | "ordered":
            return _define_number_category(field, namespace)
        case ("number", "number") | ("date", "date"):
            ranges = [(code, code) for code in list_numeric_missing_codes(field)]
            return InputField(drop_missing_ranges(field.name, ranges, field, namespace), {})
    raise DataError(
        "PMML cannot change the type of the formula {name}. Use the SQL, or convert it in the formula.", name=field.name
    )
