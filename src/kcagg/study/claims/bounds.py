"""The rule `measure_bounds`: what projection does, beside Proposition 1 and Theorem 1."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from kcagg.core.aggregation import fit_average, kernel_average
from kcagg.core.distances import Points
from kcagg.core.kernels import L2
from kcagg.core.method import Method
from kcagg.core.space import fit_space
from kcagg.core.theory import distortion_bound, min_components
from kcagg.resampling import make_splits
from kcagg.study.claims.criteria import GAP, RISK
from kcagg.study.files import Block, write_records
from kcagg.study.machines.predictions import read_predictions
from kcagg.study.seeds import derive_seed

ROWS, QUERIES = 4000, 100  # Only the first ones are measured, which bounds the cost.


def measure_bounds(
    splits: Sequence[str],
    machines: Sequence[str],
    replicates: int,
    dimensions: Sequence[int],
    seed: int,
    dataset: str,
    output: str,
) -> None:
    """Write one record for each of the first replicates and each size, under the study's own G.

    `machines` lists every family's file for the first block, then for the second, and so on.
    """
    records = []
    for path, own in zip(splits, np.reshape(machines, (len(splits), -1)), strict=True):
        split, families = Block(path), [*map(Block, own)]
        for replicate in (number for number in split.replicates if number < replicates):
            given, (P, Q) = split.read(replicate), read_predictions(families, replicate)
            measured = compare_with_bounds(
                P[:ROWS],
                given["y"][:ROWS],
                Q[:QUERIES],
                given["groups"][:ROWS] if "groups" in given else None,
                derive_seed(seed, dataset, replicate, "folds"),
                {m: derive_seed(seed, dataset, replicate, "projection", m) for m in dimensions},
            )
            records += [{"replicate": replicate} | record for record in measured]
    write_records(output, records)


def compare_with_bounds(
    P: np.ndarray,
    y: np.ndarray,
    Q: np.ndarray,
    groups: np.ndarray | None,
    seed: int,
    projection_seeds: dict[int, int],
) -> Iterator[dict[str, float]]:
    """Measure each size on the predictions `P` for the aggregation rows and `Q` for the queries.

    The theorem is about one bandwidth, so every m keeps that of the full Gaussian average.
    """
    splits = make_splits(None, P, y, np.random.default_rng(seed), groups=groups)
    full = fit_average(P, y, Method(), splits.folds)
    predicted, distances = full.predict(Q), _squared_distances(Q, P)
    apart = distances > 1e-9 * np.median(distances)  # A ratio of two zeros means nothing.

    # A shift changes no prediction, so R₀ is given its most favourable value: half the range.
    bound = np.ptp([extreme(part) for part in (P, y, Q) for extreme in (np.min, np.max)]) / 2 or 1.0
    spread = y.std() or 1.0
    demanded = min_components(len(y), full.bandwidth, GAP * spread, RISK, bound)
    corrected = min_components(
        len(y), full.bandwidth, GAP * spread, RISK, bound, n_machines=P.shape[1]
    )
    for m, projection_seed in projection_seeds.items():
        space = fit_space(P, Method(n_components=m), projection_seed)
        rows, queries = space.project(P), space.project(Q)
        projected = kernel_average(rows, y, queries, Method(), full.bandwidth)
        ratios = _squared_distances(queries.values, rows.values) / np.where(apart, distances, 1.0)
        distortions = np.where(apart, np.abs(ratios - 1), 0.0).max(axis=1)
        promised = distortion_bound(len(y), m, RISK)
        yield {
            "m": m,
            "machines": P.shape[1],
            "distortion": np.quantile(distortions, 1 - RISK),
            "distortion_bound": promised,
            "beyond_bound": np.mean(distortions > promised),
            "gap": np.quantile(np.abs(projected - predicted), 1 - RISK) / spread,
            "gap_bound": GAP * math.sqrt(demanded / m),
            "demanded": float(demanded),
            "corrected": float(corrected),
            "constant": 12 * (2 * bound) ** 6,
            "diameter": math.sqrt(distances.max()) / (2 * bound),
        }


def _squared_distances(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    centre = rows.mean(axis=0)
    distances = np.empty((len(queries), len(rows)))
    Points(rows - centre, L2).distances(queries - centre, slice(0, len(rows)), distances)
    return distances
