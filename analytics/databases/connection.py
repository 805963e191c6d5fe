"""A connection that runs queries with progress, stops them in the engine on Cancel, and raises only `DataError`."""

import logging
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Self

import pyarrow as pa

from ..core.progress import get_progress
from ..errors import DataError
from ..messages import Message
from .address import Address

CONNECT_TIMEOUT_SECONDS = 10
_POLL_SECONDS = 0.1
_CANCEL_ATTEMPTS = 50  # one that arrives before the query starts has no effect
_CANCEL_TIMEOUT_SECONDS = 120  # an engine may have to undo much work
_MAX_REASON_LENGTH = 300
# The text of `DialectFunctions.build_error`, without what each engine puts around it.
_VALUE_ERROR = re.compile(r"""Ponkan: (.*?)(: ',.*|['"]| SQLSTATE.*)?$""")


class DisconnectedError(DataError):
    """The engine did not answer, so the outcome of the last statement is unknown."""


@contextmanager
def require_packages(address: Address, packages: str) -> Iterator[None]:
    """Convert a failed import to a `DataError` with the command that installs `packages`.

    It names them, and not Ponkan's extra: in another environment, pip would look for Ponkan on a package index.
    """
    try:
        yield
    except ImportError:
        raise DataError(
            "{database} needs packages that are not installed. Install them with: {command}",
            database=address.dialect.title,
            command=f"python -m pip install {packages}",
        ) from None


class Connection(ABC):
    """A session in one engine, for one thread at a time. Unless `is_writable`, the engine itself refuses writes."""

    _statement: Future | None = None  # the last one; None if it was cancelled before it started

    def __init__(self, address: Address, is_writable: bool = False) -> None:
        self.address, self.dialect, self.is_writable = address, address.dialect, is_writable
        if is_writable and not address.allows_writes:
            raise DataError("The operator does not allow writing to {name}.", name=str(address))
        try:
            self._open_session()
        except DataError:
            raise
        except Exception as error:
            values = self._describe_error(error)
            if address.name:
                raise DataError("Cannot connect to {address}. Ask the operator: {reason}", **values) from None
            raise DataError(
                "Cannot connect to {address}. Check the address, the password and the network: {reason}", **values
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        with suppress(Exception):  # a lost connection has been reported already
            self._close_session()

    def fetch_table(self, query: str, stage: Message, expected_row_count: int | None = None) -> pa.Table:
        """Return the result of `query`. Progress shows `stage`, and the share of `expected_row_count` received."""
        self._expected_row_count, self._row_count = expected_row_count, 0
        return self._run_cancellable(lambda: self._fetch_table(query), stage)

    def stream_table(self, query: str, stage: Message, consume: Callable[[pa.Table], object]) -> None:
        """Pass the result of `query` to `consume` in batches, on another thread. Their column types can differ."""
        self._expected_row_count, self._row_count, is_stopped = None, 0, threading.Event()

        def consume_batch(batch: pa.Table) -> None:
            if is_stopped.is_set():  # the engine may have finished, with rows still in transit
                raise InterruptedError
            consume(batch)

        self._run_cancellable(lambda: self._stream_table(query, consume_batch), stage, is_stopped.set)

    def execute(self, statement: str, stage: Message) -> None:
        """Run a `statement` that returns no rows. Outside a transaction, it is committed."""
        self._expected_row_count = None
        self._run_cancellable(lambda: self._execute(statement), stage)

    def begin_transaction(self, stage: Message) -> None:
        """Start a transaction, which closing the connection rolls back. Spark has none."""
        self.execute("BEGIN", stage)

    def commit_transaction(self, stage: Message) -> None:
        self.execute("COMMIT", stage)

    def wait_for_statement(self) -> bool:
        """Return whether the last statement succeeded, even if it was cancelled. Raise if the engine does not say."""
        if self._statement is None:
            return False
        is_done = wait([self._statement], _CANCEL_TIMEOUT_SECONDS).done
        if not is_done or (
            isinstance(error := self._statement.exception(), Exception) and self._is_disconnection(error)
        ):
            raise DisconnectedError("{address} did not confirm that it stopped.", address=str(self.address))
        return error is None

    def list_tables(self) -> list[str]:
        """Return the sorted names of the tables and views, as `Dialect.quote_table` takes them."""
        self._expected_row_count = None
        paths = self._run_cancellable(self._list_table_paths, Message("Listing the tables"))
        return sorted(".".join(map(_quote_part, path)) for path in paths)

    def _run_cancellable[Result](
        self, function: Callable[[], Result], stage: Message, on_cancel: Callable[[], object] = lambda: None
    ) -> Result:
        """Call `function` on another thread, since a driver blocks its caller and defers Ctrl+C."""
        progress, future = get_progress(), Future[Result]()

        def set_result() -> None:
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

        self._statement = None
        progress.report(stage)
        self._statement = future
        threading.Thread(target=set_result, daemon=True).start()
        try:
            while not wait([future], _POLL_SECONDS).done:
                progress.report(stage, self._get_share())
        except BaseException:
            on_cancel()
            self._stop_statement(future)
            raise
        try:
            return future.result()
        except DataError:
            raise
        except Exception as error:
            values = self._describe_error(error)
            if self._is_disconnection(error):
                raise DisconnectedError("The connection to {address} was lost. Try again: {reason}", **values) from None
            if match := _VALUE_ERROR.search(_format_error(error).partition("\n")[0]):
                raise DataError(
                    "{address} stopped at a value. Correct it, or convert the column in a view. {reason}",
                    address=str(self.address),
                    reason=match[1][:_MAX_REASON_LENGTH],
                ) from None
            raise DataError("{address} refused the query: {reason}", **values) from None

    def _stop_statement(self, future: Future) -> None:
        for _ in range(_CANCEL_ATTEMPTS):
            try:
                self._cancel_statement()
            except Exception:  # the engine is out of reach
                return
            if wait([future], _POLL_SECONDS).done:
                return

    def _describe_error(self, error: Exception) -> dict[str, object]:
        text = self.address.redact_secrets(_format_error(error))
        if self.address.name:  # a driver's text names hosts, accounts and files
            logging.getLogger(__name__).warning("The connection %s failed: %s", self.address, text)
            return {"address": str(self.address), "reason": Message("the server's log has the details.")}
        return {"address": str(self.address), "reason": text.partition("\n")[0][:_MAX_REASON_LENGTH]}

    def _get_share(self) -> float | None:
        """Return the completed share of the running statement, if it is known."""
        return min(self._row_count / self._expected_row_count, 1) if self._expected_row_count else None

    def _is_disconnection(self, error: Exception) -> bool:
        return False

    @abstractmethod
    def _open_session(self) -> None: ...

    @abstractmethod
    def _close_session(self) -> None: ...

    @abstractmethod
    def _fetch_table(self, query: str) -> pa.Table: ...

    @abstractmethod
    def _stream_table(self, query: str, consume: Callable[[pa.Table], object]) -> None: ...

    @abstractmethod
    def _execute(self, statement: str) -> None: ...

    @abstractmethod
    def _cancel_statement(self) -> None:
        """Stop the running statement in the engine. It is called from another thread."""

    @abstractmethod
    def _list_table_paths(self) -> list[tuple[str, ...]]:
        """Return (table,) for each table of the default schema, and (schema, table) for the others."""


def _format_error(error: Exception) -> str:
    return str(getattr(error, "orig", None) or error).strip() or type(error).__name__


def _quote_part(name: str) -> str:
    return f'"{name.replace('"', '""')}"' if "." in name or '"' in name or name != name.strip() else name
