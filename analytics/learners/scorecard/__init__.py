"""The scorecard learner: a sum of short rules, chosen one at a time."""
