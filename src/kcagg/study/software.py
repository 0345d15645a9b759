"""The source files and packages that a job runs, so that the workflow can declare them.

Snakemake knows a rule's script, but not what the script imports. Imports are found here by
reading the source, so nothing is run.
"""

import ast
import hashlib
import platform
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple


class Software(NamedTuple):
    """What a job runs."""

    inputs: list[str]  # These are the user's files, and those of kcagg that the script names.
    checksums: dict[str, str]  # There is one for each package of kcagg and each of the user's.
    versions: dict[str, str]  # These are of the installed packages.


def checksum(paths: Iterable[str | Path]) -> str:
    """Return one SHA-256 checksum of the contents of some files, wherever they lie."""
    digests = []
    for path in paths:
        with Path(path).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()


@cache
def find_software(script: str | None, *modules: str) -> Software:
    """Follow the imports of a script and of some modules, to any depth."""
    direct = _imports(Path(script), "", named=False) if script else []
    files: dict[str, Path] = {}
    versions = {"python": platform.python_version()}
    pending = [(name, True) for name in (*direct, *modules)]
    seen = set(pending)
    while pending:
        name, named = pending.pop()
        package, parent = name.partition(".")[0], name.rpartition(".")[0]
        if package in sys.stdlib_module_names or package == "_job":  # That only keeps the log.
            continue
        if package != "kcagg" and (installed := _installed_versions(package)):
            versions |= installed
            continue
        found = [(parent, False)] if parent else []  # Importing a module runs its package too.
        if source := _source(name):
            files[name] = source
            home = name if source.name == "__init__.py" else parent
            found += [(imported, True) for imported in _imports(source, home, named)]
        pending += set(found) - seen
        seen.update(found)
    packages = defaultdict(list)
    for name, source in sorted(files.items()):
        packages[".".join(name.split(".")[:2])].append(source)
    return Software(
        sorted(_nearby(files[n]) for n in files if n in direct or n.split(".")[0] != "kcagg"),
        {name: checksum(sources)[:16] for name, sources in packages.items()},
        dict(sorted(versions.items())),
    )


def _nearby(path: Path) -> str:
    """Write a path from the working directory if it lies there, so that the folder can be moved."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@cache
def _locate(name: str) -> tuple[str | None, list[str]]:
    """Return a module's file and, for a package, its folders, without importing anything."""
    parent, _, last = name.rpartition(".")
    try:
        spec = PathFinder.find_spec(last, _locate(parent)[1]) if parent else find_spec(name)
    except ValueError:  # The module is __main__, or has no name.
        spec = None
    if spec is None:
        return None, []
    return spec.origin if spec.has_location else None, list(spec.submodule_search_locations or [])


def _source(name: str) -> Path | None:
    origin = _locate(name)[0]
    return None if origin is None else Path(origin)


@cache
def _installed_versions(package: str) -> dict[str, str]:
    """Return the versions of an installed package and of all it requires; none for local code."""
    origin, folders = _locate(package)
    if not {"site-packages", "dist-packages"} & set(Path(origin or "".join(folders[:1])).parts):
        return {}
    name = {"sklearn": "scikit-learn"}.get(package, package)
    # The search through every package's list of files is slow, and so comes last.
    pending = [name] if _distribution(name) else list(_distributions().get(package, []))
    versions: dict[str, str] = {}
    while pending:
        if (name := pending.pop()) not in versions and (found := _distribution(name)):
            versions[name] = found[0]
            pending += found[1]
    return versions


_distributions = cache(metadata.packages_distributions)


@cache
def _distribution(name: str) -> tuple[str, list[str]] | None:
    """Return a distribution's version and the names that it requires, if it is installed."""
    try:
        fields = metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return None
    required = (line for line in fields.get_all("Requires-Dist") or [] if "extra" not in line)
    return fields["Version"], [re.split(r"[^\w.-]", line)[0].lower() for line in required]


@cache
def _imports(source: Path, package: str, named: bool) -> list[str]:
    """List the names that a file imports, in functions too.

    A package lists the names that it loads on first use under ``if TYPE_CHECKING``. Those count
    only where the package itself is `named` in an import, and not just one of its modules.
    """
    lazy = named and source.name == "__init__.py"

    def visit(node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level) if package or not level:
                module = resolve_name("." * level + (module or ""), package)
                yield from (module, *(f"{module}.{alias.name}" for alias in names))
            case ast.If(test=ast.Name("TYPE_CHECKING")) if not lazy:
                pass
            case ast.expr():
                pass
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from visit(child)

    if source.suffix != ".py":
        return []
    text = source.read_bytes()
    literals = re.findall(rb"""(?:import_module|__import__)\(\s*["'](\w[\w.]*)["']""", text)
    try:
        return [*visit(ast.parse(text)), *(name.decode() for name in literals)]
    except (SyntaxError, ImportError):  # The job that imports the file will show the mistake.
        return []
