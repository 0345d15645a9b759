"""The study's config: checked against its schema and completed with defaults, before any job."""

import copy
import difflib
import json
import math
import re
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jsonschema
import yaml

Config = dict[str, Any]
MAX_RANGE = 100_000
SWITCHABLE = ("tables", "machines", "methods", "sweeps")
_NOT_THE_USERS = (
    "<",
    str(Path(__file__).parents[1]),
    *map(sysconfig.get_path, ["stdlib", "purelib"]),
)


class ConfigError(ValueError):
    """A fault in the config. The message begins with the key."""


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Name the config key behind an exception, and show its traceback through the user's code."""
    try:
        yield
    except ConfigError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
        if not theirs and not isinstance(error, SyntaxError):
            raise ConfigError(f"{key}: {error}") from None
        lines = traceback.format_list(theirs) + traceback.format_exception_only(error)
        raise ConfigError(f"{key}: its code failed.\n{''.join(lines).rstrip()}") from None


def read_assignments(assignments: Iterable[str]) -> Iterator[Config]:
    """Read each ``--config key=value`` as YAML, where Snakemake leaves most values as text.

    >>> list(read_assignments(["scale_inputs=null", "machines={bag: false}"]))
    [{'scale_inputs': None}, {'machines': {'bag': False}}]
    """
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        with blaming(key):
            yield {key: yaml.safe_load(value)}


def resolve_config(given: Mapping[str, Any], schema_path: Path) -> Config:
    """Return the config with its defaults, and without the entries that are switched off."""
    schema = yaml.load(schema_path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    config = _tidy(given)
    _fill_defaults(config, schema)
    validator = jsonschema.Draft202012Validator(schema)
    if error := jsonschema.exceptions.best_match(validator.iter_errors(config)):
        raise ConfigError(_explain(error))
    for block in SWITCHABLE:
        config[block] = _switched_on(config[block])
    config["comparison"]["methods"] = _switched_on(config["comparison"]["methods"])
    config["machines"] = _expand_ranges(config["machines"])
    for block in ("tables", "sweeps"):
        entries = {
            n: e if isinstance(e, dict) else {"datasets": e} for n, e in config[block].items()
        }
        config[block] = {name: entry for name, entry in entries.items() if entry["datasets"]}
        for name, entry in config[block].items():
            entry["datasets"] = [str(dataset) for dataset in entry["datasets"]]
            entry.setdefault("methods", list(config["methods"]))
            for kind in ("dataset", "method"):
                for value in entry[f"{kind}s"]:
                    require_known(f"{block}.{name}", kind, value, config[f"{kind}s"])
    return config


def require_known(key: str, kind: str, name: str, known: Iterable[str]) -> None:
    if name not in (known := list(known)):
        raise ConfigError(f"{key}: {_unknown(kind, name, known)}")


def _tidy(given: Mapping[str, Any]) -> Config:
    """Make keys text and numbers numbers, and drop the dataset keys that an overlay set to null."""
    config = json.loads(json.dumps(given, default=str))
    for key in ("split", "machines", "aggregation", "methods", "sweeps", "comparison"):
        if key in config:
            config[key] = _read_exponents(config[key])
    if isinstance(datasets := config.get("datasets"), dict):
        for name, entry in datasets.items():
            if isinstance(entry, dict):
                entry = _read_exponents(entry) if entry.get("simulate") else entry
                datasets[name] = {key: value for key, value in entry.items() if value is not None}
    return config


def _read_exponents(value: Any) -> Any:
    """Turn ``1e-3`` into a number. YAML takes it for text, since it has no decimal point."""
    if isinstance(value, dict):
        return {key: _read_exponents(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_read_exponents(entry) for entry in value]
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+", value)
    return float(value) if is_number else value


def _fill_defaults(block: Config, schema: Config) -> None:
    for key, entry in schema.get("properties", {}).items():
        if "default" in entry:
            default = copy.deepcopy(entry["default"])
            if isinstance(block.setdefault(key, default), dict) and isinstance(default, dict):
                block[key] = default | block[key]
        if isinstance(block.get(key), dict):
            _fill_defaults(block[key], entry)


def _switched_on(entries: Config) -> Config:
    entries = {name: {} if entry is True else entry for name, entry in entries.items()}
    return {name: entry for name, entry in entries.items() if entry not in (None, False)}


def _expand_ranges(value: Any) -> Any:
    """Write out each ``{from, to, step}``, both ends included."""
    if not isinstance(value, dict):
        return value
    if value.keys() - {"step"} != {"from", "to"}:
        return {key: _expand_ranges(entry) for key, entry in value.items()}
    first, last, step = value["from"], value["to"], value.get("step", 1)
    if not all(isinstance(x, int | float) for x in value.values()) or step <= 0:
        raise ConfigError(f"machines: the range {value} needs numbers and a positive step.")
    steps = (last - first) / step
    if not steps < MAX_RANGE:
        raise ConfigError(f"machines: the range {value} has more than {MAX_RANGE:,} values.")
    return [round(first + i * step, 12) for i in range(math.floor(steps + 1e-9) + 1)]


def _explain(error: jsonschema.ValidationError) -> str:
    where = ".".join(map(str, error.absolute_path)) or "config"
    schema: Any = error.schema
    if error.validator == "additionalProperties":
        key = next(key for key in error.instance if key not in schema["properties"])
        return f"{where}: {_unknown('key', key, list(schema['properties']))}"
    return f"{where}: {schema.get('errors', {}).get(error.validator, error.message)}"


def _unknown(kind: str, name: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(name, known, n=1):
        return f"unknown {kind} {name!r}. Did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}. Choose from: {', '.join(known)}."
