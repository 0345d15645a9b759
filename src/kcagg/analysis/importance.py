"""Permutation importance: how much the error grows when a column's values are shuffled.

scikit-learn's `permutation_importance` predicts the rows once for every column, which takes longer
than the fit on a wide table. Here the number of predicted rows is bounded. A long table is sampled.
A wide table is shuffled in blocks of columns, and only the blocks that matter most are divided
further, until they are single columns.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kcagg.analysis.predicting import Scored, as_fitted

MOST_ROWS = 1000  # for each column or block
_ROWS_PER_ROUND = 12_000
_MOST_REPEATS = 5
_MOST_BLOCKS = 60
_KEPT_BLOCKS = 15
_CELLS_PER_CALL = 2_000_000


def permutation_importance(parts: Sequence[Scored], rng: np.random.Generator) -> pd.Series:
    """Return the rise in RMSE for each column, largest first, pooled over the `parts`.

    Of more than 60 columns, only those that matter most are returned.
    """
    names = parts[0].X.columns
    candidates = np.arange(len(names))
    total = sum(len(part.y) for part in parts)
    rows = min(MOST_ROWS, _MOST_REPEATS * total, _ROWS_PER_ROUND // min(len(names), _MOST_BLOCKS))
    # A column may be constant within a part, such as one group, so its values come from all parts.
    pool = pd.concat([part.X for part in parts])
    samples = [_sample(part, pool, -(-rows * len(part.y) // total), rng) for part in parts]
    base = _errors(samples, [candidates[:0]])[0]
    while True:
        blocks = np.array_split(candidates, min(len(candidates), _MOST_BLOCKS))
        rises = _errors(samples, blocks) - base
        if len(blocks) == len(candidates):
            return pd.Series(rises, names[candidates]).sort_values(ascending=False, kind="stable")
        kept = np.sort(np.argsort(-rises, kind="stable")[:_KEPT_BLOCKS])
        candidates = np.concatenate([blocks[number] for number in kept])


def _sample(
    part: Scored, pool: pd.DataFrame, count: int, rng: np.random.Generator
) -> tuple[Scored, pd.DataFrame]:
    """Draw rows, repeating them evenly if they are too few, and a donor from the pool for each."""
    size = len(part.y)
    rows = np.resize(rng.permutation(size), count if count < size else count // size * size)
    donors = pool.iloc[rng.integers(len(pool), size=len(rows))].reset_index(drop=True)
    return Scored(part.model, part.X.iloc[rows].reset_index(drop=True), part.y[rows]), donors


def _errors(samples: list[tuple[Scored, pd.DataFrame]], blocks: list[np.ndarray]) -> np.ndarray:
    """Return the RMSE with each block of columns taken from the donors."""
    squares = []
    for (model, X, y), donors in samples:
        step, predictions = max(1, _CELLS_PER_CALL // X.size), []
        for start in range(0, len(blocks), step):
            shuffled = [_swap(X, donors, block) for block in blocks[start : start + step]]
            predictions.append(model.predict(as_fitted(model, pd.concat(shuffled))))
        squares.append((np.concatenate(predictions).reshape(len(blocks), len(y)) - y) ** 2)
    return np.sqrt(np.hstack(squares).mean(axis=1))


def _swap(X: pd.DataFrame, donors: pd.DataFrame, block: np.ndarray) -> pd.DataFrame:
    positions = np.arange(X.shape[1])
    positions[block] += X.shape[1]
    return pd.concat([X, donors], axis=1).iloc[:, positions]
