"""The settings of the fields' bins."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator

from ...core.frozen import Frozen

MAX_FIELDS = 200
MAX_CUTS = 29
MAX_GROUPS = MAX_CUTS + 1
MAX_SPECIAL_CODES = 10
MAX_NAME_LENGTH = 60

Trend = Literal["auto", "rising", "falling", "free"]


class SpecialCode(Frozen):
    """A number or a category that gets a bin of its own, such as -999 for "no record"."""

    value: float | str
    name: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] = ""


class FieldBins(Frozen):
    """The bins of one field.

    Attributes:
        field: The field's name.
        trend: The direction of the rate or mean over automatic bins. "auto" takes the better of rising and falling.
        cuts: For numbers, each bin's inclusive upper end; for dates, in seconds since 1970. None is automatic.
        groups: For categories, the members of each bin. Unlisted categories form one more. None is automatic.
        special_codes: The values that are kept apart from the other bins.
    """

    field: str
    trend: Trend = "auto"
    cuts: Annotated[tuple[float, ...], Field(max_length=MAX_CUTS)] | None = None
    groups: Annotated[tuple[tuple[str, ...], ...], Field(max_length=MAX_GROUPS)] | None = None
    special_codes: Annotated[tuple[SpecialCode, ...], Field(max_length=MAX_SPECIAL_CODES)] = ()

    @field_validator("cuts")
    @classmethod
    def _sort_cuts(cls, cuts: tuple[float, ...] | None) -> tuple[float, ...] | None:
        return cuts and tuple(sorted(set(cuts)))

    @field_validator("groups")
    @classmethod
    def _require_disjoint_groups(cls, groups: tuple[tuple[str, ...], ...] | None) -> tuple[tuple[str, ...], ...] | None:
        categories = [category for group in groups or () for category in group]
        if len(set(categories)) < len(categories):
            raise ValueError("a category is listed more than once")
        return groups

    @property
    def is_edited(self) -> bool:
        """Whether a scorecard uses these bins. A trend alone only changes the automatic bins that are shown."""
        return self.cuts is not None or self.groups is not None or bool(self.special_codes)


class BinSettings(Frozen):
    """The bins of the fields that differ from the default."""

    fields: Annotated[tuple[FieldBins, ...], Field(max_length=MAX_FIELDS)] = ()

    @property
    def edited(self) -> tuple[FieldBins, ...]:
        """The bins that a scorecard uses, by field name."""
        by_name = {bins.field: bins for bins in self.fields}
        return tuple(by_name[name] for name in sorted(by_name) if by_name[name].is_edited)

    def get_field_bins(self, name: str) -> FieldBins:
        return next((bins for bins in reversed(self.fields) if bins.field == name), FieldBins(field=name))

    def with_field_bins(self, bins: FieldBins) -> Self:
        """Return a copy in which `bins` replaces those of the same field. Default `bins` remove them."""
        others = tuple(other for other in self.fields if other.field != bins.field)
        return self.but(fields=others if bins == FieldBins(field=bins.field) else (*others, bins))
