"""The decorators for compiled code, and its disk cache."""
