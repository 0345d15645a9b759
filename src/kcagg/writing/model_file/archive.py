"""Writing and reading the archive that holds both parts."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import kcagg
from kcagg.features.errors import DataError, blaming
from kcagg.reading.limits import check_memory
from kcagg.writing.atomic import writing
from kcagg.writing.model_file import MANIFEST, Training, allowed
from kcagg.writing.model_file.allowed import NotAllowedError
from kcagg.writing.model_file.file_schema import decode_schema, encode_schema
from kcagg.writing.model_file.rows import decode_table, decoded_size, encode_table, unstored_columns
from kcagg.writing.model_file.settings import decode_settings, encode_settings
from kcagg.writing.model_file.state import StateDecoder, StateEncoder, restore
from kcagg.writing.model_file.values import Json

FORMAT = 1
_READ_BYTES = 2**20
# kcagg compresses the tables but not the archive, so its own files stay well within these.
_MOST_ARCHIVE_EXPANSION = 10
_MOST_TABLE_EXPANSION = 400
_HARMLESS_BYTES = 50 * 10**6
_NO_PART_IN_A_FIT = ("analysis", "cli", "study", "template")


class Contents(NamedTuple):
    """A model file's estimator, which is fitted unless there is a `reason_to_refit`."""

    model: Any
    training: Training
    reason_to_refit: str | None


def write_model(path: Path, model: Any, training: Training) -> bool:
    """Write the file, or raise a ValueError. Return whether the fitted part could be included."""
    try:
        members, manifest = _stable_part(type(model), training)
    except NotAllowedError as error:
        place = " > ".join(error.place) or "the model"
        raise ValueError(
            f"{path}: not saved, since a model file cannot hold what is in {place}: {error}"
        ) from None
    encoder = StateEncoder()
    try:
        # The settings and the training rows are in the stable part already.
        stable = {*training.settings, "_training"}
        state = {name: value for name, value in vars(model).items() if name not in stable}
        members["fitted/state.json"] = json.dumps(encoder.encode(state))
        manifest["fitted_by"] = _versions(sorted(encoder.libraries))
    except NotAllowedError:
        # The stable part alone still gives the same model, and `load` says that it refits.
        encoder.arrays.clear()
    with blaming(path), writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {MANIFEST: json.dumps(manifest, indent=1), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)
        with archive.open("fitted/arrays.bin", "w", force_zip64=True) as member:
            encoder.write_arrays(member)
    return "fitted_by" in manifest


def read_model(path: Path) -> Contents:
    """Read a model file, or raise a `DataError` that says what is wrong with it."""
    with blaming(path), path.open("rb") as file, _explaining():
        archive, size = zipfile.ZipFile(file), path.stat().st_size
        expanded = sum(member.file_size for member in archive.infolist())
        _check_expansion(expanded, _MOST_ARCHIVE_EXPANSION * size)
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] > FORMAT:
            raise DataError(
                f"has format {manifest['format']}, and kcagg {kcagg.__version__} reads formats up "
                f"to {FORMAT}; upgrade kcagg"
            )
        model, training = _read_stable_part(archive, manifest, size)
        if reason := _reason_to_refit(manifest.get("fitted_by")):
            return Contents(model, training, reason)
        decoder = StateDecoder(_read_block(archive, "fitted/arrays.bin"))
        restore(model, decoder.decode(json.loads(archive.read("fitted/state.json"))))
        return Contents(model, training, None)


def _stable_part(kind: type, training: Training) -> tuple[dict[str, Any], Json]:
    # A model without a seed of its own drew one, and needs it to come out the same again.
    settings = encode_settings(kind, training.settings | {"random_state": training.seed})
    members: dict[str, Any] = {"settings.json": json.dumps(settings)}
    name = getattr(training.y, "name", None)
    manifest = {
        "format": FORMAT,
        "kcagg": kcagg.__version__,
        "seed": training.seed,
        "target": name if isinstance(name, str) else None,
        "reading": training.reading and encode_schema(training.reading),
    }
    tables = {"X": training.X, "y": _response_table(training), "inputs": training.inputs}
    for name, table in tables.items():
        if table is not None:
            unread = set(training.unread if name == "X" else ())
            members[f"{name}.parquet"], manifest[name] = encode_table(table, unread)
    return members, manifest


def _response_table(training: Training) -> pd.DataFrame:
    table = pd.DataFrame({"y": np.asarray(training.y, dtype=float).ravel()})
    if training.sample_weight is not None:
        table["sample_weight"] = np.asarray(training.sample_weight, dtype=float)
    if training.groups is not None:
        # Only which rows share a group matters, so the groups' names stay out of the file.
        groups = np.asarray(training.groups).ravel()
        table["groups"] = pd.factorize(groups, sort=True, use_na_sentinel=False)[0]
    return table


def _read_stable_part(archive: zipfile.ZipFile, manifest: Json, size: int) -> tuple[Any, Training]:
    model = decode_settings(json.loads(archive.read("settings.json")))
    tables: dict[str, Any] = {}
    for name in manifest.keys() & {"X", "y", "inputs"}:
        content = archive.read(f"{name}.parquet")
        _check_expansion(decoded_size(content, manifest[name]), _MOST_TABLE_EXPANSION * size)
        tables[name] = decode_table(content, manifest[name])
    per_row = {name: column.to_numpy() for name, column in tables["y"].items()}
    return model, Training(
        settings=model.get_params(deep=False),
        seed=manifest["seed"],
        X=tables["X"],
        y=tables["y"]["y"].rename(manifest["target"]),
        sample_weight=per_row.get("sample_weight"),
        groups=per_row.get("groups"),
        inputs=tables.get("inputs"),
        unread=unstored_columns(manifest["X"]),
        reading=manifest["reading"] and decode_schema(manifest["reading"]),
    )


def _check_expansion(expanded: int, plausible: int) -> None:
    if expanded > plausible + _HARMLESS_BYTES:
        raise DataError(
            f"expands to {expanded / 1e6:,.0f} MB, far more than a model file of its size can"
        )
    check_memory(expanded, "opening it")


def _read_block(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read a member into writable memory, without holding a second copy of it."""
    block = np.empty(archive.getinfo(name).file_size, np.uint8)
    with archive.open(name) as member:
        for start in range(0, len(block), _READ_BYTES):
            block[start : start + _READ_BYTES] = np.frombuffer(member.read(_READ_BYTES), np.uint8)
    return block


def _reason_to_refit(fitted_by: dict[str, str] | None) -> str | None:
    if fitted_by is None:
        return "holds no fitted state, since a model file cannot hold what one machine learnt"
    current = _versions([name for name in allowed.LIBRARIES if name in fitted_by])
    for name, version in current.items():
        if fitted_by.get(name) != version:
            if name == "code":
                return f"was fitted by other code than this kcagg {kcagg.__version__}"
            return f"was fitted with {name} {fitted_by.get(name)}, and this is {version}"
    return None


def _versions(libraries: Sequence[str]) -> dict[str, str]:
    versions = {name: import_module(name).__version__ for name in libraries}
    return {"kcagg": kcagg.__version__, "code": _code_checksum(), **versions}


@cache
def _code_checksum() -> str:
    """Tell apart two states of kcagg's source that share a version number."""
    root, checksum = Path(kcagg.__file__).parent, hashlib.sha256()
    for path in sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py")):
        if path.partition("/")[0] not in _NO_PART_IN_A_FIT:
            checksum.update(path.encode() + (root / path).read_bytes().replace(b"\r\n", b"\n"))
    return checksum.hexdigest()[:16]


@contextmanager
def _explaining() -> Iterator[None]:
    """Give one line for the many errors that a damaged archive can raise."""
    try:
        yield
    except (DataError, MemoryError):
        raise
    except NotAllowedError as error:
        raise DataError(f"was not opened, since a model file may not hold {error}") from None
    except ModuleNotFoundError as error:
        raise DataError(f"needs {error.name}, which is not installed") from None
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:120]
        raise DataError(f"is damaged, or is not a kcagg model file ({cause})") from error
