"""numba's disk cache, made optional: a kernel that cannot be loaded is compiled, and one that cannot be saved runs."""

import pickle
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numba
import platformdirs
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from . import precompilation
from .cache_key import compute_cache_key

_config: Any = numba.config
_config_lock = threading.Lock()
CACHE_DIRECTORY = Path(_config.CACHE_DIR or platformdirs.user_cache_dir("ponkan")) / "kernels"


class _Locator(caching.UserProvidedCacheLocator):
    """Always the directory of the module's cache key, writable or not. numba's fallbacks would ignore the key."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> _Locator:
        return cls(function, source)


class _ChecksummedSerializer(caching.CompileResultCacheImpl):
    """Corrupt machine code would crash the process, so it is never loaded."""

    _locator_classes: ClassVar = [_Locator]  # type: ignore[misc]

    def reduce(self, result: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(result))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            raise pickle.UnpicklingError("checksum mismatch")
        return super().rebuild(target_context, pickle.loads(content))


class KernelCache(caching.FunctionCache):
    _impl_class = _ChecksummedSerializer

    def __init__(self, function: Callable[..., Any]) -> None:
        with _config_lock:
            previous = _config.CACHE_DIR
            _config.CACHE_DIR = str(CACHE_DIRECTORY / compute_cache_key(Path(function.__code__.co_filename)))
            try:
                super().__init__(function)
            finally:
                _config.CACHE_DIR = previous

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Skip numba's `target_context.refresh()`, which imports every registry (0.4 s). Compilation calls it itself.

        The only symbols that a registry defines are the secrets for hashing strings, so no kernel may hash one.
        """
        rtsys.initialize(target_context)
        try:
            if (result := self._load_overload(signature, target_context)) is not None:
                return result
            precompilation.finished.wait()
            return self._load_overload(signature, target_context)
        except Exception:  # unpickling corrupt bytes can raise any error
            with suppress(OSError):
                self.flush()  # an empty index, so that the next save replaces the corrupt entry
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # saving reads the index too, which may be both corrupt and read-only
            super().save_overload(signature, result)
