"""A job's log."""

import gc
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from kcagg.study.edits import require_no_edits


@contextmanager
def logged(path: str) -> Iterator[None]:
    """Send a job's output, warnings and traceback to its log, and fail if its code changed.

    The cause of a failure also reaches the terminal, since a full disk may not take the log.
    """
    try:
        with (
            Path(path).open("w", buffering=1, encoding="utf-8") as log,
            redirect_stdout(log),
            redirect_stderr(log),
        ):
            try:
                yield
                require_no_edits()
            except Exception:
                traceback.print_exc()
                raise
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error} (log: {path})")
    gc.freeze()  # the job ends here, and a last collection would take a third of a second
