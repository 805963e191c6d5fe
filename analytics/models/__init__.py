"""`Model`, the kinds of predictor that it can hold, and their conditions."""
