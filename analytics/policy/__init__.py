"""Policies: ordered lists of rules with actions, their evidence, and the search for rules."""
