"""SQL text for every dialect: literals, expressions, functions and queries built in steps."""
