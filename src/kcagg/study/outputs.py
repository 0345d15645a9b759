"""Outputs with fixed names, such as ``table1.csv``, and how they are kept current.

A cached file has its digest in its name, so it cannot go stale. An output has a stamp instead: a
small file that holds the digest, and is an input of the rule that writes the output. The plan
rewrites a stamp when its digest changes, which makes the output older than its input. That needs
nothing from ``.snakemake/``.
"""

from collections.abc import Sequence
from pathlib import Path

from kcagg.study.store import write_text


class Stamps:
    """The stamps of one results folder."""

    def __init__(self, results: Path) -> None:
        self.folder = results / ".stamps"
        self._outputs: dict[Path, Sequence[Path]] = {}

    def stamp(self, outputs: Sequence[Path], digest: str) -> str:
        """Say what the outputs must be made from, and return the path of their stamp."""
        stamp = self.folder / f"{outputs[0].name}.wanted"
        if _read(stamp) != digest:
            write_text(stamp, digest)
        self._outputs[stamp] = outputs
        return str(stamp)

    def remove_stale_outputs(self) -> None:
        """Call as a run starts, so that one which fails, or has other targets, leaves none."""
        for stamp, outputs in self._outputs.items():
            started = stamp.with_suffix(".started")
            if _read(started) not in (None, _read(stamp)):
                for output in outputs:
                    output.unlink(missing_ok=True)
            write_text(started, stamp.read_text())


def _read(path: Path) -> str | None:
    return path.read_text() if path.exists() else None
