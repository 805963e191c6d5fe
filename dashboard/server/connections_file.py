"""The database connections that the operator offers on a team server. docs/serving.md describes the file."""

import os
import tomllib
from dataclasses import replace
from pathlib import Path

from analytics.databases.address import Address, parse_address
from analytics.errors import DataError
from analytics.messages import Listing

from ..storage.names import clean_name

_KEY_TYPES = frozendict(url=str, password_variable=str, write_scores=bool)


def read_connections() -> tuple[Address, ...]:
    """Return the connections in the file that PONKAN_CONNECTIONS names. No error quotes a value from the file."""
    if not (path := os.environ.get("PONKAN_CONNECTIONS")):
        return ()
    try:
        tables = tomllib.loads(Path(path).expanduser().read_text("utf-8-sig"))
    except OSError, UnicodeError:
        raise DataError("PONKAN_CONNECTIONS names {path}, which cannot be read as UTF-8 text.", path=path) from None
    except tomllib.TOMLDecodeError as error:
        raise DataError("{path} is not valid TOML. Correct line {line}.", path=path, line=error.lineno) from None
    addresses = []
    for name, settings in tables.items():
        try:
            addresses.append(_parse_connection(name, settings))
        except DataError as error:
            raise DataError("The connection {name} in {path}: {reason}", name=name, path=path, reason=error) from None
    return tuple(addresses)


def _parse_connection(name: str, settings: object) -> Address:
    if not clean_name(name) or not isinstance(settings, dict) or "url" not in settings:
        raise DataError("Give it a name in square brackets, followed by a url.")
    if invalid_keys := [key for key, value in settings.items() if type(value) is not _KEY_TYPES.get(key)]:
        raise DataError(
            "Correct {names}. It takes url and password_variable as text, and write_scores as true or false.",
            names=Listing(invalid_keys),
        )
    address = parse_address(settings["url"])
    if variable := settings.get("password_variable"):
        if not os.environ.get(variable):
            raise DataError("The environment variable that its password_variable names is not set.")
        address = address.with_password(os.environ[variable])
    return replace(address, name=clean_name(name), allows_writes=settings.get("write_scores", False))
