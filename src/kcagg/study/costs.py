"""Rough time and memory of each stage. They size the blocks and the cluster's requests."""

import math
from typing import NamedTuple

JOB_SECONDS = 8  # what an automatic block aims at: long beside start-up, short beside the study
START_BYTES = 600e6  # Python and its libraries
TIME_MARGIN = 10  # for slow nodes, and for the roughness of these formulas


class Cost(NamedTuple):
    """What one replicate takes. A job holds one replicate in memory at a time."""

    seconds: float
    bytes: float

    @property
    def block_size(self) -> int:
        return max(1, int(JOB_SECONDS / self.seconds))

    @property
    def megabytes(self) -> int:
        return math.ceil((START_BYTES + self.bytes) / 1e6)

    def minutes(self, replicates: int) -> int:
        return 5 + math.ceil(TIME_MARGIN * self.seconds * replicates / 60)


def split_cost(rows: int, columns: int) -> Cost:
    return Cost(0.02 + 2e-7 * rows * columns, 150 * rows * columns)


def family_cost(rows: int, columns: int, machines: int, fits: int) -> Cost:
    """``rows`` counts the whole dataset; ``fits`` is 1 where one fit serves the whole family."""
    seconds = fits * (0.02 + 1.3e-6 * rows * (columns + 15))
    return Cost(seconds, rows * (32 * machines + 64 * columns + 8000))


def aggregation_cost(rows: int, machines: int, dimensions: list[int | None]) -> Cost:
    """``rows`` counts the aggregation rows and the test rows; each meets every aggregation row."""
    width = sum((m or machines) + 30 for m in dimensions)
    return Cost(0.02 + 1.7e-11 * rows * (rows + 2 * machines) * width, 40 * rows * machines + 2e8)
