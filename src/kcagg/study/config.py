"""The study's config: tidied, completed with defaults and checked, before any job runs."""

import difflib
import json
import math
import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from kcagg.core.method import Method

Config = dict[str, Any]
MAX_RANGE = 100_000
_NUMERIC = ("dimensions", "split", "machines", "aggregation", "comparison")
_NUMERIC_IN_DATASET = ("simulate", "n", "noise", "predictions", "dimensions")


class ConfigError(ValueError):
    """A fault in the config, named in one line."""


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Turn a library's complaint about some settings into one that names their config key."""
    try:
        yield
    except (ValueError, TypeError, ImportError, AttributeError, OSError) as error:
        raise ConfigError(f"{key}: {error}") from None


def resolve_config(given: Mapping[str, Any], schema_path: Path) -> Config:
    """Return the config with its defaults, and without the tables and families switched off."""
    schema = yaml.safe_load(schema_path.read_bytes())
    config = _tidy(given)
    validator = jsonschema.Draft202012Validator(schema)
    if error := jsonschema.exceptions.best_match(validator.iter_errors(config)):
        raise ConfigError(_explain(error))
    _fill_defaults(config, schema)
    config["tables"] = {
        name: [str(dataset) for dataset in datasets]
        for name, datasets in config["tables"].items()
        if datasets
    }
    config["machines"] = {
        name: _expand_ranges({} if settings is True else settings)
        for name, settings in config["machines"].items()
        if settings not in (None, False)
    }
    for table, datasets in config["tables"].items():
        for name in datasets:
            if name not in config["datasets"]:
                raise ConfigError(
                    f"tables.{table}: {_unknown('dataset', name, config['datasets'])}"
                )
    return config


def make_method(aggregation: Mapping[str, Any]) -> Method:
    """Build the method from the ``aggregation`` block, importing any function that it names."""
    with blaming("aggregation"):
        functions = {key: pkgutil.resolve_name(aggregation[key]) for key in _imported(aggregation)}
        return Method(**{**aggregation, **functions})


def named_modules(settings: Mapping[str, Any]) -> list[str]:
    """List the modules that an ``aggregation`` block or a family's block brings in by name."""
    return [settings[key].rpartition(".")[0] for key in _imported(settings)]


def _imported(settings: Mapping[str, Any]) -> list[str]:
    return [key for key in ("kernel", "loss", "estimator") if "." in str(settings.get(key))]


def _tidy(given: Mapping[str, Any]) -> Config:
    """Make keys text, numbers numbers, and drop the dataset keys that an overlay set to null."""
    config = json.loads(json.dumps(given, default=str))
    _parse_numbers(config, _NUMERIC)
    if isinstance(datasets := config.get("datasets"), dict):
        for name, entry in datasets.items():
            if isinstance(entry, dict):
                _parse_numbers(entry, _NUMERIC_IN_DATASET)
                datasets[name] = {key: value for key, value in entry.items() if value is not None}
    return config


def _parse_numbers(block: Any, keys: Iterable[Any]) -> None:
    """Undo ``--config 'a=[2,3]'``, and YAML's reading of ``1e-3``, which both give strings."""
    for key in keys:
        value = block.get(key) if isinstance(block, dict) else block[key]
        if isinstance(value, dict | list):
            _parse_numbers(value, value if isinstance(value, dict) else range(len(value)))
        elif isinstance(value, str):
            try:
                block[key] = json.loads(value)
            except ValueError:
                continue


def _fill_defaults(block: Config, schema: Config) -> None:
    for key, entry in schema.get("properties", {}).items():
        if "default" in entry:
            block.setdefault(key, entry["default"])
        if isinstance(block.get(key), dict):
            _fill_defaults(block[key], entry)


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
        return f"{where}: {_unknown('key', key, schema['properties'])}"
    return f"{where}: {schema.get('errors', {}).get(error.validator, error.message)}"


def _unknown(kind: str, name: str, known: Iterable[str]) -> str:
    if close := difflib.get_close_matches(name, known, n=1):
        return f"unknown {kind} {name!r}. Did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}. Choose from: {', '.join(known)}."
