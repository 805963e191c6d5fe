"""A tree or a rule set as PMML 4.4. docs/sql.md says where PMML cannot express the model's result."""

from .document import check_expressible, to_pmml
from .inputs import is_parsed_from_text
from .requirements import describe_computed_inputs, list_input_fields

__all__ = ["check_expressible", "describe_computed_inputs", "is_parsed_from_text", "list_input_fields", "to_pmml"]
