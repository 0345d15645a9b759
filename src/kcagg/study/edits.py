"""A guard against code that is edited while a run is under way.

Files are named after the code as it stood when the run was planned. A job that ran newer code
must not leave its result under that name.
"""

import os
import sys
import time
from pathlib import Path

PLANNED = "KCAGG_PLANNED_AT"  # jobs inherit it from Snakemake's environment


def mark_planned() -> None:
    os.environ[PLANNED] = str(time.time())


def require_no_edits() -> None:
    """Raise if a module of kcagg that this job has imported changed since the plan."""
    now = time.time()
    planned = float(os.environ.get(PLANNED, now))
    for name, module in list(sys.modules.items()):
        path = name.startswith("kcagg.") and module.__file__
        if path and planned < Path(path).stat().st_mtime < now:
            raise RuntimeError(f"{path} was edited during the run. Run snakemake again.")
