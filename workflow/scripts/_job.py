"""What every script does around its one call. Each imports this first."""

import gc
import os
import sys
import time
import traceback
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path

# Most jobs last about a second, and would spend a tenth of it collecting garbage among imports.
gc.disable()


def import_without(module, *optional):
    """Import a module as if some that it only probes for were absent, to spare their import."""
    hidden = [name for name in optional if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))
    try:
        import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def running(job):
    """Send the job's output to its log, and say on the terminal too why it failed."""
    from kcagg.study.files import DamagedFileError

    gc.freeze()
    gc.enable()
    try:
        with (
            Path(job.log[0]).open("w", buffering=1, encoding="utf-8") as log,
            redirect_stdout(log),
            redirect_stderr(log),
        ):
            try:
                yield
                require_no_edits(job.input.code[1:])
                print(f"The job took {time.process_time():.3f} s of CPU.")
            except Exception:
                traceback.print_exc()
                raise
    except DamagedFileError as error:
        # A cached file is behind a link, and would be fetched again if only the link went.
        for path in (error.path.resolve(), error.path):
            path.unlink(missing_ok=True)
        sys.exit(f"{error}. It is now removed, so run snakemake again to remake it.")
    except Exception:
        sys.exit(f"{traceback.format_exc(limit=-8)}The log is {job.log[0]}.")
    gc.freeze()  # The last collection, as Python exits, then has nothing to look at.


def require_no_edits(inputs):
    """Fail if the code changed during the run, or its result would pass for the earlier code's."""
    ours = (m.__file__ for name, m in list(sys.modules.items()) if name.startswith("kcagg."))
    for path in filter(None, [*inputs, *ours]):
        if float(os.environ["KCAGG_STARTED"]) < Path(path).stat().st_mtime <= time.time():
            raise RuntimeError(f"{path} was edited during the run. Run snakemake again.")
