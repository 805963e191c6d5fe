"""SQL that scores raw tables as the model does. docs/sql.md says how, and within which limits."""

from ...sql.dialects import DIALECTS
from .clauses import rule_queries, where_clause
from .joins import DatabaseTable, build_joined_query
from .scoring import to_sql

__all__ = ["DIALECTS", "DatabaseTable", "build_joined_query", "rule_queries", "to_sql", "where_clause"]
