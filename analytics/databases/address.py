"""A database's URL, parsed so that no text derived from it shows a password."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, quote, unquote

from ..errors import DataError
from ..messages import Listing
from ..sql.dialects import DIALECTS, Dialect

_DIALECT_NAMES = frozendict(
    postgresql="postgres",
    postgres="postgres",
    mysql="mysql",
    mariadb="mysql",
    sqlite="sqlite",
    duckdb="duckdb",
    sc="spark",
)
SCHEMES = tuple(_DIALECT_NAMES)
_FILE_DIALECTS = ("sqlite", "duckdb")
_SCHEME = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9]+)(\+\w+)?://")
_HOST = r"\[[0-9a-fA-F:.]+\]|[\w.-]*"
# The password extends to the last @, so that one typed without percent-encoding is never taken for the host.
# `user` and `database` are shown or stored, so they exclude "=": an option after a wrong separator is an error.
_SERVER = re.compile(
    rf"((?P<user>[^:/?;=]*)(:(?P<password>.*))?@)?(?P<host>{_HOST})(:(?P<port>[0-9]{{1,5}}))?"
    r"(/(?P<database>[^?;@:=]*))?([?;](?P<options>[^@]*))?"
)
_SECRET_OPTION = re.compile("pass|pwd|token|secret|credential|auth|key", re.IGNORECASE)
_PUBLIC_OPTION = re.compile(
    r"ssl_?(mode|rootcert|cert|key|crl|ca|verify_cert|verify_identity)|use_ssl|channel_binding|user_id|host|unix_socket"
    r"|charset|connect_timeout|application_name|target_session_attrs"
)


@dataclass(frozen=True, repr=False)
class Address:
    """Where a database is, and how to sign in. `str` gives no user, password, option or directory.

    An address with a `name` is one that an operator configured for other people. `str` and errors show only the name,
    and the engine reads no file that a query names.
    """

    scheme: str
    database: str = ""  # of SQLite and DuckDB: the file's path
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = field(default="", compare=False)
    options: tuple[tuple[str, str], ...] = ()
    name: str = ""
    allows_writes: bool = True

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[_DIALECT_NAMES[self.scheme]]

    @property
    def is_file(self) -> bool:
        return self.dialect.name in _FILE_DIALECTS

    def __str__(self) -> str:
        if self.name:
            return self.name
        if self.is_file:
            return f"{self.scheme}:///{Path(self.database).name}"
        return f"{self.scheme}://{self.host}{f':{self.port}' if self.port else ''}/{self.database}".removesuffix("/")

    def __repr__(self) -> str:
        return f"Address({str(self)!r})"

    def with_password(self, password: str) -> Self:
        """Return a copy that signs in with `password`. For Spark, it is the token."""
        if self.scheme != "sc":
            return replace(self, password=password)
        options = tuple(option for option in self.options if option[0] != "token")
        return replace(self, options=(*options, ("token", password)) if password else options)

    def strip_secrets(self) -> Self:
        """Return a copy that may be stored: without the password, and with only options known to hold no secret."""
        options = tuple(option for option in self.options if _PUBLIC_OPTION.fullmatch(option[0]))
        return replace(self, password="", options=options)

    def redact_secrets(self, text: str) -> str:
        """Return `text` without the password or a token, however it is quoted."""
        secrets = [self.password, *(value for name, value in self.options if _SECRET_OPTION.search(name))]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            for spelling in (secret, quote(secret, safe=""), repr(secret)[1:-1]):
                text = text.replace(spelling, "***")
        return text


def create_server_address(scheme: str, host: str, port: int | None, database: str = "", user: str = "") -> Address:
    """Return the address in a form's boxes. No error quotes them, since a URL pasted in one can hold a password."""
    if not (host := host.strip()) or not re.fullmatch(_HOST, host):
        raise DataError("Give the host's name or IP address alone, such as db.example.com.")
    if re.search("[:=@]", database):
        raise DataError("Give the database's name alone, such as crm.")
    if re.search("[:=]", user):
        raise DataError("Give the user's name alone, without a password.")
    return Address(scheme, database.strip(), host, port, user.strip())


def is_database_url(text: str) -> bool:
    """Return whether `text` has the form of a URL, and so is not a file's path."""
    return _SCHEME.match(text.strip()) is not None


def parse_address(url: str) -> Address:
    """Parse a SQLAlchemy or Spark Connect `url`. A driver's name is ignored. No error quotes the URL."""
    start = _SCHEME.match(url := url.strip())
    if not start or (scheme := start["scheme"].lower()) not in _DIALECT_NAMES:
        raise DataError(
            "A database address starts with one of: {schemes}.",
            schemes=Listing(f"{name}://" for name in _DIALECT_NAMES),
        )
    rest = url[start.end() :]
    if _DIALECT_NAMES[scheme] in _FILE_DIALECTS:
        rest = re.sub(r"[?;]\w+=.*", "", rest)  # a file takes no options
        if not rest.startswith("/") or len(rest) < 2:
            raise DataError(
                "Give the database's file after three slashes, as in {example}.", example=f"{scheme}:///crm.db"
            )
        return Address(scheme, rest[1:])
    parts = _SERVER.fullmatch(rest)
    if not parts or re.search(r"[?;]\w+=", parts["password"] or "") or int(parts["port"] or 0) > 65_535:
        raise DataError(
            "The address does not have the form {example}. In an option, write @ as %40.",
            example="sc://host:15002" if scheme == "sc" else f"{scheme}://user:password@host:port/database",
        )
    return Address(
        scheme,
        unquote(parts["database"] or ""),
        parts["host"],
        int(parts["port"]) if parts["port"] else None,
        unquote(parts["user"] or ""),
        unquote(parts["password"] or ""),
        tuple(parse_qsl((parts["options"] or "").replace("+", "%2B"), separator=";" if scheme == "sc" else "&")),
    )
