"""Versioned JSON documents, and the migration of an older one to the current version."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from ..errors import DataError

type Document = dict[str, Any]
type Migration = Callable[[Document], None]


class Header(BaseModel, strict=True, defer_build=True):
    """The first keys of every stored document, and the base class of its schema."""

    format: str
    version: int


@dataclass(frozen=True)
class JsonFormat:
    """A stored format. `migrations[n]` edits a document of version n + 1, in place, into one of version n + 2."""

    name: str
    migrations: Sequence[Migration]
    invalid_error: Callable[[], DataError]
    newer_error: Callable[[int], DataError]  # takes the document's version

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    @property
    def header(self) -> Document:
        """The values of `Header` for a new document."""
        return {"format": self.name, "version": self.version}

    def upgrade_content(self, content: bytes) -> bytes:
        """Return `content` in the current version. The caller validates the result."""
        try:
            header = Header.model_validate_json(content)
        except ValidationError:
            raise self.invalid_error() from None
        if header.format != self.name or header.version < 1:
            raise self.invalid_error()
        if header.version > self.version:
            raise self.newer_error(header.version)
        if header.version == self.version:
            return content
        document = from_json(content)
        try:
            for migrate in self.migrations[header.version - 1 :]:
                migrate(document)
        except AttributeError, LookupError, TypeError, ValueError:  # the document lacks its version's structure
            raise self.invalid_error() from None
        return to_json(document | {"version": self.version})
