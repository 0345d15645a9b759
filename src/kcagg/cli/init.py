"""`kcagg init`: a copy of the study that runs away from the checkout."""

import json
import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import kcagg
from kcagg.features.errors import listing

# The wheel holds these under kcagg/template; pyproject.toml lists them too.
STUDY = [
    "Snakefile",
    "config.yaml",
    "workflow",
    "profiles",
    "overlays",
    "data",
    "results/README.md",
]

ENVIRONMENT = """\
name: kcagg
channels: [conda-forge]
dependencies:
  - python={python}
  - pip
  - pip:
      - {requirement}
"""


def create_study(directory: Path) -> str:
    """Write the study's files, or none if any is there already. Returns what to do next."""
    files = _study_files()
    # A dangling link would redirect the write, and a file in a folder's place would stop it midway.
    taken = [
        name for name in files if (directory / name).is_symlink() or (directory / name).exists()
    ]
    folders = sorted({folder for name in files for folder in name.parents})
    taken += [folder for folder in folders if (directory / folder).is_file()]
    if taken:
        raise ValueError(f"{directory}: already has {listing(taken, 3)}; nothing was written")
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with (directory / name).open("xb") as file:
            file.write(content)
    steps = [f"cd {shlex.quote(str(directory))}", "snakemake"]
    if find_spec("snakemake") is None:
        steps.insert(0, f"pip install {shlex.quote(_requirement())}")
    return "\n  ".join([f"Wrote the study to {directory}. To run it:", *steps])


def _study_files() -> dict[Path, bytes]:
    package = Path(kcagg.__file__).parent
    # An editable install has no copy, and takes the files from its checkout.
    root = package / "template" if (package / "template").is_dir() else package.parents[1]
    paths = [path for name in STUDY for path in [root / name, *sorted((root / name).rglob("*"))]]
    files = {
        path.relative_to(root): path.read_bytes()
        for path in paths
        if not path.is_dir() and "__pycache__" not in path.relative_to(root).parts
    }
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    environment = ENVIRONMENT.format(python=python, requirement=json.dumps(_requirement()))
    return files | {Path("environment.yml"): environment.encode()}


def _requirement() -> str:
    """This kcagg as a pip requirement: its commit, wheel or folder, or else its version."""
    installed = distribution("kcagg")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        url = origin["url"].replace("file:///", "file://localhost/")  # older pips need a host
        return f"kcagg[study] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"kcagg[study] @ {origin['url']}" if origin else f"kcagg[study]=={installed.version}"
