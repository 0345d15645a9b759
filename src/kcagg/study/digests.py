"""Digests of what a result depends on: settings, data files, source code and package versions."""

import ast
import hashlib
import json
import sys
from collections.abc import Collection, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

LENGTH = 12
DISTRIBUTIONS = {"sklearn": "scikit_learn"}  # where the name to install is not the name to import


def digest(*parts: Any) -> str:
    """Digest JSON-like values. The order of a mapping's keys does not matter."""
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:LENGTH]


def file_digest(path: str | Path) -> str:
    """Return the SHA-256 checksum of a file."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(*entries: str | Path, skip: Collection[str] = ()) -> str:
    """Digest scripts (paths) or modules (names), with everything that they import.

    Imports are found by reading the source, so nothing is run. An installed package counts by
    its version; kcagg and a user's own modules count by their text. The modules in ``skip`` are
    left out unless they are entries. A script's rule counts too, since it decides the arguments.
    """
    found: dict[str, str] = {}

    def visit(name: str, path: Path | None = None) -> None:
        package = name.partition(".")[0]
        if name in found or package in sys.stdlib_module_names:
            return
        if path is None and package != "kcagg" and (version := _version(package)):
            found[package] = version
        elif path := path or _locate(name):
            found[name], imports = _read_module(name, path)
            for imported in imports:
                if imported not in skip:
                    visit(imported)

    for entry in entries:
        if isinstance(entry, Path):
            visit(f"__main__ {entry.stem}", entry)
            found |= {f"rules {path.stem}": file_digest(path) for path in _rule_files(entry)}
        else:
            visit(entry)
    return digest(found)


def _rule_files(script: Path) -> list[Path]:
    """List the rule files that run a script, and those that run none and so hold helpers."""
    texts = {path: path.read_bytes() for path in script.parent.parent.glob("rules/*.smk")}
    name = f"/{script.name}".encode()
    return [path for path, text in texts.items() if name in text or b"script:" not in text]


@cache
def _version(package: str) -> str | None:
    """Return the version of a package that was installed from a registry."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return None
    site = Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]
    if site.name not in ("site-packages", "dist-packages"):
        return None
    for pattern in (DISTRIBUTIONS.get(package, package), f"{package}_*"):
        if records := sorted(record.name for record in site.glob(f"{pattern}-*.dist-info")):
            return " ".join(records)
    return file_digest(spec.origin)


@cache
def _locate(name: str) -> Path | None:
    """Find a module's source without importing it, or None if the name is not a module's."""
    package, *parts = name.split(".")
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return None
    if not parts:
        return Path(spec.origin) if spec.origin.endswith(".py") else None
    base = Path(spec.origin).parent.joinpath(*parts)
    paths = base / "__init__.py", base.with_suffix(".py")
    return next((path for path in paths if path.is_file()), None)


@cache
def _read_module(name: str, path: Path) -> tuple[str, list[str]]:
    """Return a module's checksum and the names that it imports."""
    is_package = path.name == "__init__.py"
    parent = name if is_package else name.rpartition(".")[0]
    return file_digest(path), list(_imports(ast.parse(path.read_bytes(), path), parent, is_package))


def _imports(node: ast.AST, package: str, typed: bool) -> Iterator[str]:
    """``typed`` includes imports for type checkers, which is how a package lists its lazy names."""
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names, level):
            module = resolve_name("." * level + (module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in names))
        case ast.If(test=ast.Name("TYPE_CHECKING")) if not typed:
            pass
        case ast.expr():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports(child, package, typed)
