"""Rough time and memory of each step. They size the blocks and the requests to a cluster."""

import math
from typing import NamedTuple

ROWS_PER_JOB = 135_000  # A job then lasts well beyond its start-up, and far less than the study.
LARGEST_BLOCK = 30
START_BYTES = 600e6  # Python and its libraries take this much.
TIME_MARGIN = 10  # Nodes may be slow, and these formulas are rough.


class Cost(NamedTuple):
    """What one replicate takes. A job holds one replicate in memory at a time."""

    seconds: float
    bytes: float

    @property
    def megabytes(self) -> int:
        return math.ceil((START_BYTES + self.bytes) / 1e6)

    def minutes(self, replicates: int) -> int:
        return 5 + math.ceil(TIME_MARGIN * self.seconds * replicates / 60)


def block_size(rows: int) -> int:
    """Return how many replicates share a job.

    It depends on the dataset alone. If it followed the machines or the methods, a change to one
    of them would rename the files of all the others.
    """
    return min(max(ROWS_PER_JOB // rows, 1), LARGEST_BLOCK)


def data_cost(rows: int, columns: int, folds: int = 1) -> Cost:
    return Cost(folds * (0.02 + 2e-7 * rows * columns), (150 + 8 * folds) * rows * columns)


def family_cost(rows: int, columns: int, machines: int, fits: int) -> Cost:
    """`fits` is 1 where one fit serves the whole family."""
    seconds = fits * (0.02 + 1.3e-6 * rows * (columns + 15))
    return Cost(seconds, rows * (32 * machines + 64 * columns + 8000))


def aggregation_cost(rows: int, machines: int, m: int | None) -> Cost:
    """`rows` counts the aggregation rows and the test rows; each meets every aggregation row."""
    seconds = 0.1 + 1.7e-11 * rows * (rows + 2 * machines) * ((m or machines) + 30)
    return Cost(seconds, 40 * rows * machines + 2e8)


def score_cost(rows: int, machines: int) -> Cost:
    return Cost(1e-8 * rows * machines, 24 * rows * machines)
