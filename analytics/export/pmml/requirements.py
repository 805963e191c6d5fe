"""The inputs that a model's PMML document takes."""

from itertools import count

from ...messages import Listing, Message
from ...models.model import Model
from ...tables.formulas.derivation import Derivation
from ...tables.schema import Field


def _list_tested(model: Model) -> list[Field]:
    return [model.fields[index] for index in model.list_tested_fields()]


def get_derivation(model: Model) -> Derivation:
    """Return the formulas of the tested fields. A fixed as-of date becomes an input, since it changes every month."""
    derivation = model.derivation.restrict(field.name for field in _list_tested(model))
    if derivation.as_of_column or not derivation.needs_as_of:
        return derivation
    fields = (*model.fields, model.target, *derivation.sources)
    used_names = {name.lower() for name in (*derivation.names, *(field.name for field in fields))}
    names = ("as_of" + "_" * length for length in count())
    return derivation.with_as_of(Field(name=next(name for name in names if name not in used_names), kind="date"))


def list_input_fields(model: Model) -> list[Field]:
    """Return the tested columns, and those that the tested formulas read."""
    derivation = get_derivation(model)
    fields = {field.name: field for field in (*_list_tested(model), *derivation.sources)}
    return [field for name, field in fields.items() if name not in derivation.names]


def _has_zoned_times(field: Field) -> bool:
    return field.kind == "date" and field.specification.is_local_time and bool(field.specification.utc_offsets)


def describe_computed_inputs(model: Model) -> list[Message]:
    """Return a note on each kind of input that is not a column of the main table as it stands."""
    notes, as_of_column = [], get_derivation(model).as_of_column
    if names := [field.name for field in list_input_fields(model) if field.name in model.recipe_plan.field_names]:
        notes.append(
            Message(
                "PMML cannot join or summarise tables, so compute these fields first and give them as inputs: {names}.",
                names=Listing(names, None),
            )
        )
    if as_of_column and not model.derivation.as_of_column:
        notes.append(Message("Give the as-of date as the input {name}.", name=as_of_column))
    if names := [field.name for field in list_input_fields(model) if _has_zoned_times(field)]:
        notes.append(
            Message(
                "PMML has no time zones, so give these fields in local time, as seconds since 1970-01-01 00:00 on the "
                "same clock: {names}.",
                names=Listing(names, None),
            )
        )
    return notes
