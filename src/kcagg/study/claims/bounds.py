"""What projection does to distances and predictions, beside Proposition 1 and Theorem 1."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from kcagg.core.consensus import fit_consensus
from kcagg.core.distances import Points
from kcagg.core.kernels import L2
from kcagg.core.method import Method
from kcagg.core.theory import distortion_bound, min_components
from kcagg.study.claims.rules import GAP, RISK
from kcagg.study.predictions import Predictions, load_predictions
from kcagg.study.seeds import derive_seed
from kcagg.study.store import read_replicate, write_json

ROWS, QUERIES = 4000, 100  # the first ones are measured, which bounds the cost


def measure_bounds(
    seed: int,
    dataset: str,
    splits: Sequence[str],
    machines: Sequence[Sequence[str]],
    replicates: Iterable[int],
    dimensions: Sequence[int],
    output: str,
) -> None:
    """Write one record for each replicate and projection size, under the study's own G."""
    records = []
    for replicate in replicates:
        P, y, Q, y_test = load_predictions(splits, machines, replicate)
        (groups,) = read_replicate(splits, replicate, "groups")
        measured = compare_with_bounds(
            Predictions(P[:ROWS], y[:ROWS], Q[:QUERIES], y_test[:QUERIES]),
            None if groups is None else groups[:ROWS],
            derive_seed(seed, dataset, replicate, "folds"),
            {m: derive_seed(seed, dataset, replicate, "projection", m) for m in dimensions},
        )
        records += [{"replicate": replicate} | record for record in measured]
    write_json(output, records)


def compare_with_bounds(
    data: Predictions, groups: np.ndarray | None, seed: int, projection_seeds: dict[int, int]
) -> Iterator[dict[str, float]]:
    """The theorem is about one bandwidth, so every m keeps that of the full Gaussian average."""
    P, y, Q, _ = data
    full = fit_consensus(P, y, Method(), seed=seed, groups=groups)
    predicted, distances = full.predict(Q), _squared_distances(Q, P)
    apart = distances > 1e-9 * np.median(distances)  # the ratio of two zeros means nothing

    # A shift changes no prediction, so R₀ is given its most favourable value: half the range.
    bound = np.ptp([extreme(part) for part in (P, y, Q) for extreme in (np.min, np.max)]) / 2 or 1.0
    spread = y.std() or 1.0
    demanded = min_components(len(y), full.bandwidth, GAP * spread, RISK, bound)
    corrected = min_components(
        len(y), full.bandwidth, GAP * spread, RISK, bound, n_machines=P.shape[1]
    )
    for m, projection_seed in projection_seeds.items():
        method = Method(n_components=m, bandwidth=full.bandwidth, validation_rows=1)
        projected = fit_consensus(P, y, method, seed=seed, projection_seed=projection_seed)
        G = projected.space.projection
        ratios = _squared_distances(Q @ G, P @ G) / np.where(apart, distances, 1.0)
        distortions = np.where(apart, np.abs(ratios - 1), 0.0).max(axis=1)
        promised = distortion_bound(len(y), m, RISK)
        yield {
            "m": m,
            "machines": P.shape[1],
            "distortion": np.quantile(distortions, 1 - RISK),
            "distortion_bound": promised,
            "beyond_bound": np.mean(distortions > promised),
            "gap": np.quantile(np.abs(projected.predict(Q) - predicted), 1 - RISK) / spread,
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
