"""The record of a run: its resolved config, package versions and data checksums."""

import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from kcagg.study.store import write_text


def record_run(
    folder: Path, config: Mapping[str, Any], data: Mapping[str, Mapping[str, Any]]
) -> None:
    """Write ``config.yaml``, ``versions.yaml`` and ``data.yaml`` into ``folder``."""
    packages = {package.name.lower(): package.version for package in metadata.distributions()}
    versions = {"python": platform.python_version(), "platform": platform.platform()}
    records = {
        "config": config,
        "versions": versions | dict(sorted(packages.items())),
        "data": data,
    }
    for name, record in records.items():
        text = yaml.safe_dump(record, sort_keys=False, allow_unicode=True, default_flow_style=None)
        write_text(folder / f"{name}.yaml", text)
