"""The roles that a recipe implies for the fields of its table."""

from ..settings import Role
from .plan import RecipePlan
from .planning import ResolvedRecipe


def get_default_roles(plan: RecipePlan) -> dict[str, Role]:
    """Return the roles that replace detection: a summary is an input, and the as-of column is none."""
    roles: dict[str, Role] = {
        field.name: "input" for table in plan.all_tables for field in table.fields if field.summary
    }
    if plan.collapse:
        roles[plan.collapse.key] = "id"
    if plan.as_of_field and plan.needs_as_of:
        roles[plan.as_of_field.name] = "ignored"
    return roles


def list_outcome_fields(resolved: ResolvedRecipe) -> list[str]:
    """Return the fields that are taken from rows after the as-of date."""
    fields = (field for table in resolved.plan.all_tables for field in table.fields)
    return list(dict.fromkeys([*resolved.outcomes, *(field.name for field in fields if field.is_target)]))
