"""The HTTP server, its request guard and its sign-ins."""
