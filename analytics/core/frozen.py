"""The base class of settings and of stored objects."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from ..errors import DataError
from ..messages import Message

_BOUND_SIGNS = frozendict(gt=">", ge="≥", lt="<", le="≤")


def _describe_requirement(detail: ErrorDetails) -> Message:
    """Return the bound or the choices that the value in `detail` violates."""
    context = detail.get("ctx", {})
    if bounds := [f"{sign} {context[key]:g}" for key, sign in _BOUND_SIGNS.items() if key in context]:
        return Message("It must be {bound}.", bound=bounds[0])
    if "expected" in context:
        return Message("Use one of: {choices}.", choices=context["expected"].replace("' or '", "', '"))
    return Message("Give a valid value ({reason}).", reason=detail["msg"])


class Frozen(BaseModel):
    """Immutable and hashable (use tuples, not lists or dicts), so that it can key a cache."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def from_values(cls, **values: Any) -> Self:
        """Validate `values` and return an instance. An invalid value raises `DataError`."""
        try:
            return cls(**values)
        except ValidationError as error:
            detail = error.errors()[0]
            raise DataError(
                "The setting {name} cannot be {value}. {requirement}",
                name=detail["loc"][0] if detail["loc"] else cls.__name__,
                value=repr(detail["input"]),
                requirement=_describe_requirement(detail),
            ) from error

    def but(self, **changes: Any) -> Self:
        """Return a validated copy in which the fields named in `changes` have those values."""
        return self.from_values(**(dict(self) | changes))
