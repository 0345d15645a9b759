"""The method as plain loops, written from its definition and sharing no code with the library."""

import math

import numpy as np


def log_weight(kernel, a, b, h, alpha=2.0, sigma=1.0, support=3.0, quorum=1.0):
    """log K for each row of `b`."""
    gaps = np.abs(a - b)
    u = np.sqrt((gaps**2).sum(axis=1)) / h
    with np.errstate(divide="ignore"):
        return {
            "gaussian": lambda: -(u**2) / 2,
            "exponential": lambda: -(u**alpha) / sigma,
            "compact_exponential": lambda: np.where(u <= support, -(u**alpha), -np.inf),
            "epanechnikov": lambda: np.log(np.maximum(1 - u**2, 0)),
            "biweight": lambda: 2 * np.log(np.maximum(1 - u**2, 0)),
            "triweight": lambda: 3 * np.log(np.maximum(1 - u**2, 0)),
            "triangular": lambda: np.log(np.maximum(1 - gaps.sum(axis=1) / h, 0)),
            "naive": lambda: np.log(1.0 * (gaps.max(axis=1) < h)),
            "cobra": lambda: np.log(1.0 * ((gaps <= h).mean(axis=1) >= quorum)),
            "cauchy": lambda: -np.log1p(u**2),
            "reverse_cosh": lambda: -np.logaddexp(u**2, -(u**2)),
        }[kernel]()


def nearest_row(kernel, query, rows, quorum=1.0, **_):
    gaps = np.abs(rows - query)
    if kernel in ("naive", "cobra"):
        needed = math.ceil((quorum if kernel == "cobra" else 1) * rows.shape[1])
        return np.sort(gaps)[:, needed - 1].argmin()
    return (gaps if kernel == "triangular" else gaps**2).sum(axis=1).argmin()


def predict(rows, y, queries, h, kernel="gaussian", **shape):
    predictions = []
    for query in queries:
        logs = log_weight(kernel, query, rows, h, **shape)
        if logs.max() == -np.inf:
            predictions.append(y[nearest_row(kernel, query, rows, **shape)])
        else:
            predictions.append(np.average(y, weights=np.exp(logs - logs.max())))
    return np.array(predictions)


def cv_residuals(rows, y, splits, h, kernel="gaussian", **shape):
    return np.concatenate(
        [
            y[test] - predict(rows[train], y[train], rows[test], h, kernel, **shape)
            for train, test in splits
        ]
    )


def machines(n_rows, n_machines, seed=0, noise=0.3):
    """Correlated, imperfect predictions of a noisy response."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=n_rows)
    errors = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_machines)) / 5
    predictions = signal[:, None] + errors + 0.05 * rng.normal(size=(n_rows, n_machines))
    return predictions, signal + noise * rng.normal(size=n_rows)
