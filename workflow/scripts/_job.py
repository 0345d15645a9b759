"""What every script does around its one call. Each imports this first."""

import gc
import sys
import traceback
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

# Most jobs last about a second, and would spend a tenth of it collecting garbage among imports.
gc.disable()


@contextmanager
def running(job):
    """Send the job's output to its log, and say on the terminal too why it failed."""
    from kcagg.study.files import DamagedFileError
    from kcagg.study.software import checksum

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
                # Snakemake would record this result, or cache it, as that of the earlier code.
                sources = [*map(Path, job.input.code[1:])]
                if checksum(sources) != job.params.software["code"]:
                    edited = max(sources, key=lambda path: path.stat().st_ctime)
                    raise RuntimeError(f"{edited} was edited during the run. Run snakemake again.")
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
