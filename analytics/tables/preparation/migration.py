"""Migration of version 1 preparation settings, preserving the rows and categories that they give."""

from ...core.versioning import Document


def _flatten_merges(pairs: list[list[str]]) -> dict[str, str]:
    """Map each value in `pairs` to its final category. In version 1, a merge into a merged name was transitive."""
    merges: dict[str, str] = {}
    for value, name in pairs:
        category = merges.get(name, name)
        merges = {old: category if new == value else new for old, new in merges.items()} | {value: category}
    return {value: category for value, category in merges.items() if value != category}


def migrate_preparation_from_1(preparation: Document) -> None:
    """Edit the `preparation` object of a version 1 settings document in place."""
    preparation["merge_target_spellings"] = False
    preparation["extended_id_detection"] = False
    preparation["amount_detection"] = False
    merges_by_field = {}
    for change in preparation.get("changes", []):
        merges = _flatten_merges(change.get("merges", []))
        codes = change.get("missing_codes", [])
        # A value merged into a missing code was missing, and a value merged away had no rank.
        change["missing_codes"] = codes + [value for value in merges if merges[value] in codes and value not in codes]
        change["merges"] = [[value, category] for value, category in merges.items() if category not in codes]
        change["order"] = [name for name in change.get("order", []) if name not in merges]
        merges_by_field[change["name"]] = merges
    for row_filter in preparation.get("filters", []):
        # A filter on a value matched the whole category that the value was merged into.
        merges = merges_by_field.get(row_filter["field"], {})
        row_filter["categories"] = list(
            dict.fromkeys(merges.get(name, name) for name in row_filter.get("categories", []))
        )
