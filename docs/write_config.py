"""Print docs/config.md, from the config's schema and the families' own settings."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from kcagg.core.method import Method
from kcagg.machines import FAMILIES

SCHEMA = Path(__file__).parents[1] / "workflow/schemas/config.schema.yaml"
INTRODUCTION = """\
# The config

<!-- Written from the schema by: python docs/write_config.py > docs/config.md -->

`config.yaml` is the paper's study. To run something else, put what differs in an overlay and run
`snakemake --configfile overlay.yaml`. Mappings merge with those of `config.yaml`, and lists replace
them. A mistake in either stops the run before any job, with a message that names the key.

```yaml
replicates: 10
dimensions: [2, 5, 20]
tables: {table1: [], table2: [], mine: [houses, model1]}
datasets:
  houses: {path: houses.xlsx, target: price, group: street}
machines:
  bag: false
  svr: {estimator: sklearn.svm.SVR, grid: {C: [1, 10, 100]}}
aggregation: {kernel: exponential, alpha: 1}
```

Name targets before the overlay, as in `snakemake results/mine.csv --configfile overlay.yaml`.
The targets `splits`, `machines`, `tables`, `figures` and `sweeps` make only those. Settings can
also be given in YAML on the command line:
`--config replicates=5 'machines={bag: false}'`.
"""


def show(value: Any) -> str:
    """Write a default as a user would type it; a long vector by its ends."""
    if isinstance(value, dict):
        return ", ".join(f"`{name}`" for name in value)
    if np.ndim(value) and len(value) > 5:
        return f"{len(value)} values from {min(value):g} to {max(value):g}"
    value = round(value, 3) if isinstance(value, float) else value
    return f"`{json.dumps(value)}`".replace('"', "")


def table(properties: dict[str, Any], defaults: dict[str, Any]) -> Iterator[str]:
    yield "| Key | Meaning |\n|---|---|"
    for key, entry in properties.items():
        known = defaults | ({key: entry["default"]} if "default" in entry else {})
        default = f" Default: {show(known[key])}." if key in known else ""
        yield f"| `{key}` | {entry['description']}{default} |"
    yield ""


def families() -> Iterator[str]:
    yield "| Family | Settings and their defaults |\n|---|---|"
    for name, kind in FAMILIES.items():
        settings = kind().get_params()
        del settings["name"], settings["random_state"]
        yield f"| `{name}` | {'; '.join(f'`{k}`: {show(v)}' for k, v in settings.items())} |"
    yield "\n[The page on machines](machines.md) says what each setting means.\n"


def page() -> Iterator[str]:
    properties = yaml.safe_load(SCHEMA.read_text())["properties"]
    blocks = {key: entry for key, entry in properties.items() if entry.get("type") == "object"}
    yield INTRODUCTION
    yield "## Top level\n"
    yield from table({key: properties[key] for key in properties if key not in blocks}, {})
    for key, block in blocks.items():
        yield f"## `{key}`\n\n{block['description']}\n"
        if keys := (block["additionalProperties"] or block).get("properties"):
            if key == "methods":  # The keys that it shares with `aggregation` are listed there.
                keys = {
                    k: v for k, v in keys.items() if k not in blocks["aggregation"]["properties"]
                }
            yield from table(keys, vars(Method()) if key == "aggregation" else {})
        if key == "machines":
            yield from families()


if __name__ == "__main__":
    print("\n".join(page()).rstrip())
