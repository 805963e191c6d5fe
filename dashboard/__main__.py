"""`python -m dashboard` is the `ponkan` command."""

from .launch import main

main()
