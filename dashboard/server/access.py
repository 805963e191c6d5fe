"""Who may use this server. The launcher decides once; pages read `current`."""

import hashlib
import hmac
import ipaddress
import secrets
from dataclasses import dataclass, field

from analytics.databases.address import Address

from ..storage.database import open_transaction

PASSWORD_SIGN_IN_HOURS = 14 * 24
OIDC_SIGN_IN_HOURS = 10  # a working day: the provider is not asked again until then


@dataclass
class AccessPolicy:
    public_url: str = ""  # without a trailing slash
    password: str = field(default="", repr=False)
    oidc: bool = False
    sign_in_hours: float | None = None  # None: the default of the sign-in method
    connections: tuple[Address, ...] | None = None  # those of `ponkan serve`; None on one's own machine

    @property
    def allows_any_address(self) -> bool:
        """Whether a user may type a database's address, and is not limited to `connections`."""
        return self.connections is None and not self.needs_sign_in

    @property
    def offers_databases(self) -> bool:
        return self.allows_any_address or bool(self.connections)

    def allows_address(self, address: Address) -> bool:
        return self.allows_any_address or address in (self.connections or ())

    @property
    def needs_sign_in(self) -> bool:
        return bool(self.password) or self.oidc

    @property
    def sign_in_seconds(self) -> float:
        return 3600 * (self.sign_in_hours or (OIDC_SIGN_IN_HOURS if self.oidc else PASSWORD_SIGN_IN_HOURS))

    def verify_password(self, password: str) -> bool:
        """Compare `password` with the team's in constant time, whatever their lengths."""
        given, expected = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (password, self.password))
        return hmac.compare_digest(given, expected)


current = AccessPolicy()


def get_signing_key() -> str:
    """Return the random key that signs OIDC cookies. It is stored, so that a restart signs nobody out."""
    query = "SELECT value FROM secrets WHERE name = 'cookies'"
    with open_transaction() as database:
        if row := database.execute(query).fetchone():
            return str(row[0])
    with open_transaction(writing=True) as database:
        database.execute("INSERT OR IGNORE INTO secrets VALUES ('cookies', ?)", [secrets.token_hex(32)])
        return str(database.execute(query).fetchone()[0])


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
