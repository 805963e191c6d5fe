"""The database addresses that worked on this machine, without their secrets. A team server does not use them."""

from dataclasses import asdict
from pathlib import Path

import pydantic

from analytics.core.atomic_files import write_atomically
from analytics.core.frozen import Frozen
from analytics.databases.address import SCHEMES, Address

from .database import get_data_directory

MAX_ADDRESSES = 10


class _StoredAddress(Frozen):
    scheme: str
    database: str
    host: str
    port: int | None
    user: str
    options: tuple[tuple[str, str], ...]


def _get_path() -> Path:
    return get_data_directory() / "addresses.json"


def read_addresses() -> list[Address]:
    """Return the remembered addresses, the latest first. A missing or damaged file holds none."""
    try:
        stored = pydantic.TypeAdapter(list[_StoredAddress]).validate_json(_get_path().read_bytes())
    except OSError, ValueError:
        return []
    return [Address(**item.model_dump()) for item in stored if item.scheme in SCHEMES]


def _write_addresses(addresses: list[Address]) -> None:
    stored = [{key: asdict(address)[key] for key in _StoredAddress.model_fields} for address in addresses]
    with write_atomically(_get_path()) as temporary_path:
        temporary_path.write_bytes(pydantic.TypeAdapter(list).dump_json(stored, indent=2))


def remember_address(address: Address) -> None:
    _write_addresses(list(dict.fromkeys([address.strip_secrets(), *read_addresses()]))[:MAX_ADDRESSES])


def forget_address(address: Address) -> None:
    _write_addresses([other for other in read_addresses() if other != address])
