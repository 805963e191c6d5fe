"""The cache key of compiled code. numba by itself misses an edit to a callee or a constant in another module."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

type Reference = tuple[Path, str]  # a module's file, and a top-level name in it or ALL_NAMES

ALL_NAMES = "*"


class _ModuleIndex(NamedTuple):
    digest: bytes
    definitions: dict[str, ast.stmt]  # classes and undecorated functions
    imports: dict[str, Reference]  # relative imports only
    root_names: frozenset[str]  # used by decorated functions and by statements that run on import


def _find_module(path: Path) -> Path | None:
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


def _iter_imports(source: Path, statement: ast.ImportFrom) -> Iterator[tuple[str, Reference]]:
    package = source.parents[statement.level - 1].joinpath(*(statement.module or "").split("."))
    for alias in statement.names:
        if submodule := _find_module(package / alias.name):
            yield alias.asname or alias.name, (submodule, ALL_NAMES)
        elif module := _find_module(package):
            yield alias.asname or alias.name, (module, alias.name)


@cache
def _list_names(node: ast.AST) -> frozenset[str]:
    return frozenset(child.id for child in ast.walk(node) if isinstance(child, ast.Name))


@cache
def _index_module(source: Path) -> _ModuleIndex:
    content = source.read_bytes()
    definitions: dict[str, ast.stmt] = {}
    imports: dict[str, Reference] = {}
    root_names: set[str] = set()
    for statement in ast.parse(content).body:
        match statement:
            case ast.ClassDef(name=name) | ast.FunctionDef(name=name, decorator_list=[]):
                definitions[name] = statement
            case ast.FunctionDef():
                root_names |= _list_names(statement)
            case _:
                root_names |= _list_names(statement)
                for node in ast.walk(statement):
                    if isinstance(node, ast.ImportFrom) and node.level:
                        imports |= dict(_iter_imports(source, node))
    return _ModuleIndex(hashlib.sha256(content).digest(), definitions, imports, frozenset(root_names))


@cache
def compute_cache_key(source: Path) -> str:
    """Hash the module `source`, and every module that defines a name which its kernels can reach."""
    visited: set[Reference] = set()
    pending = [(source, "")]
    while pending:
        if (reference := pending.pop()) in visited:
            continue
        visited.add(reference)
        module, name = reference
        index = _index_module(module)
        names = set(index.root_names if not name else [""])
        if name == ALL_NAMES:
            names |= {*index.definitions, *index.imports}
        elif name in index.definitions:
            names |= _list_names(index.definitions[name])
        elif name in index.imports:
            pending.append(index.imports[name])
        pending += [(module, other) for other in names]
    digests = sorted({_index_module(module).digest for module, _ in visited})
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
