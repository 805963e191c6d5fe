"""The search for the best conjunctions of conditions. docs/rule-search.md describes the method."""
