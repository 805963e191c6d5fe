"""An analysis as one file, to move to another machine. docs/formats.md describes the format."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError

from analytics import settings_file
from analytics.core.versioning import Header, JsonFormat
from analytics.errors import DataError
from analytics.tables.limits import MAX_FILE_BYTES
lazy from analytics.export import model_file

from .store import SavedAnalysis, Store, Upload

SUFFIX = "ponkan"
MAX_TOTAL_BYTES = 4 * MAX_FILE_BYTES  # of all tables, unpacked
_MAX_MANIFEST_BYTES = 2**16


FORMAT = JsonFormat(
    "ponkan-analysis",
    [lambda manifest: manifest.update(attachments=[])],
    invalid_error=lambda: DataError("This is not a Ponkan analysis file, or it is damaged. Export it again."),
    newer_error=lambda version: DataError(
        "This analysis file is from a newer Ponkan (format {version}). Upgrade Ponkan to open it.", version=version
    ),
)


class _Attachment(BaseModel, strict=True, defer_build=True):
    key: str
    file_name: str


class _Manifest(Header):
    name: str = ""
    file_name: str = ""
    attachments: list[_Attachment]

    def list_table_members(self) -> list[str]:
        """Return the member name of the main file, then of each attachment."""
        return ["table", *(f"attachments/{index}" for index in range(len(self.attachments)))]


def pack_analysis(saved: SavedAnalysis) -> bytes:
    saved.verify_files()
    if missing_keys := set(saved.analysis.attachment_keys) - saved.attachments.keys():
        raise DataError("The stored copy of {name} is missing from the data folder.", name=min(missing_keys))
    sources = [file.source for file in saved.list_files()]
    _check_total_size(sum(source.stat().st_size for source in sources))
    attachments = [_Attachment(key=key, file_name=file.file_name) for key, file in saved.get_used_attachments().items()]
    manifest = _Manifest(**FORMAT.header, name=saved.name, file_name=saved.file_name, attachments=attachments)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", manifest.model_dump_json(indent=2))
        archive.writestr("settings.json", settings_file.settings_json(saved.analysis))
        if saved.model_file:
            archive.writestr("model.json", saved.model_file)
        for source, member in zip(sources, manifest.list_table_members(), strict=True):
            archive.write(source, member)
    return packed.getvalue()


def unpack_analysis(store: Store, content: bytes) -> SavedAnalysis:
    """Add the file's analysis to the store. No name or key in the file is ever used as a path.

    Like any stored model, its model is checked against the table when the analysis is opened.
    """
    with _translate_archive_errors():
        archive = zipfile.ZipFile(io.BytesIO(content))
        manifest_json = FORMAT.upgrade_content(_read_member(archive, "manifest.json", _MAX_MANIFEST_BYTES))
        manifest = _Manifest.model_validate_json(manifest_json)
        settings = _read_member(archive, "settings.json", settings_file.MAX_MEGABYTES * 2**20)
        has_model = "model.json" in archive.namelist()
        model_json = _read_member(archive, "model.json", model_file.MAX_MEGABYTES * 2**20) if has_model else None
        main_member, *members = manifest.list_table_members()
        _check_total_size(sum(archive.getinfo(member).file_size for member in (main_member, *members)))
        table = _read_member(archive, main_member, MAX_FILE_BYTES)
    analysis = settings_file.parse_settings(settings)
    if sorted(attachment.key for attachment in manifest.attachments) != sorted(analysis.attachment_keys):
        raise FORMAT.invalid_error()
    if model_json:
        model_file.parse_model(model_json)  # refuses a damaged model before anything is stored

    def iter_uploads() -> Iterator[Upload]:
        with _translate_archive_errors():
            for attachment, member in zip(manifest.attachments, members, strict=True):
                yield Upload(attachment.key, attachment.file_name, _read_member(archive, member, MAX_FILE_BYTES))

    return store.create_analysis(manifest.file_name, table, analysis, manifest.name, model_json or None, iter_uploads())


def _check_total_size(size: int) -> None:
    if size > MAX_TOTAL_BYTES:
        raise DataError(
            "The analysis's tables have {size:,} bytes in all, and an analysis file holds at most {limit:,}. "
            "Use fewer or smaller tables.",
            size=size,
            limit=MAX_TOTAL_BYTES,
        )


@contextmanager
def _translate_archive_errors() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except zipfile.BadZipFile, zlib.error, ValidationError, ValueError, KeyError, EOFError, RuntimeError, OverflowError:
        raise FORMAT.invalid_error() from None


def _read_member(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    if member.file_size > max_bytes:
        raise DataError(
            "The analysis file's part {name} has {size:,} bytes, and the limit is {limit:,}. Export it again.",
            name=name,
            size=member.file_size,
            limit=max_bytes,
        )
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # bounded, even if the stated size is wrong
