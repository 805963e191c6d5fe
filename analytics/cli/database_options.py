"""A database's URL in place of a table's file, and where its password comes from."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..errors import DataError
from ..messages import Listing, _
lazy from ..databases.address import Address, parse_address
lazy from ..databases.engines import connect_database

PASSWORD_VARIABLE = "PONKAN_DATABASE_PASSWORD"
_MISTYPED_URL = re.compile(r":[^\\].*@|(?i:password|pwd|token)=")

SourceTable = Annotated[
    str | None, Option(metavar="TABLE", help="With a database URL: the table or view, optionally after a schema.")
]


def get_table_path(table: str) -> Path | None:
    """Return the file that the argument `table` names, or None for a URL, which no message may quote."""
    is_url = "://" in table or (_MISTYPED_URL.search(table) and not Path(table).exists())
    return None if is_url else Path(table)


def _needs_password(address: Address) -> bool:
    try:
        with connect_database(address):
            return False
    except DataError as error:
        return bool(re.search("password|UNAUTHENTICATED", str(error.message.values.get("reason", ""))))


def resolve_address(table: str, source_table: str | None) -> Address | None:
    """Return the database that the argument `table` names, or None for a file. Call it before progress is shown.

    The password is that of the URL, else of `PASSWORD_VARIABLE`, else from a prompt if the server asks for one.
    """
    if get_table_path(table):
        if source_table is not None:
            raise DataError("--source-table needs a database URL in place of the file, such as postgresql://host/crm.")
        return None
    address = parse_address(table)
    if not (address.is_file or address.password or "token" in dict(address.options)):
        if password := os.environ.get(PASSWORD_VARIABLE):
            address = address.with_password(password)
        elif sys.stdin.isatty() and _needs_password(address):
            prompt = _("Password for {address}", address=str(address))
            address = address.with_password(typer.prompt(prompt, hide_input=True, err=True))
    if source_table is None:
        with connect_database(address) as connection:
            names = Listing(connection.list_tables(), max_items=30)
        raise DataError("Name the table with --source-table. The database has: {names}.", names=names)
    return address
