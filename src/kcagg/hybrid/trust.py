"""How far to trust each stage, judged by what it adds on held-out rows."""

import numpy as np

from kcagg.resampling import Splits

_PERIODS = 5  # Rows in time order are judged in this many stretches.
_FEWEST_UNITS = 20  # With fewer groups or rows than this, only the blends are trusted.
_CAUTION = 1.0  # A gain whose t² is below this is dropped.
_TIME_CAUTION = 9.0  # The few periods may all lie within one passing swing.


def find_trust(
    held_out: np.ndarray, y: np.ndarray, weights: np.ndarray, splits: Splits, rows: np.ndarray
) -> np.ndarray:
    """Return a factor in [0, 1] for each column of `held_out`. That of the first is 1.

    It is the least-squares factor on what the stages before leave, times 1 − 1 / t² as in James and
    Stein's estimator, so that a gain within one standard error of none is dropped. That error is
    the jackknife's, over groups or periods. `rows` are the held-out rows' places in `splits`.
    """
    labels, cautions = splits.units[rows], np.full(held_out.shape[1] - 1, _CAUTION)
    if splits.times is not None:
        ranks = np.argsort(np.argsort(splits.times[rows], kind="stable"))
        labels, cautions[:] = ranks * _PERIODS // len(rows), _TIME_CAUTION
    elif not splits.grouped:
        cautions[0] = 0  # On independent rows, neither blend deserves the benefit of the doubt.
    labels = np.unique(labels, return_inverse=True)[1]
    # A machine that lacked one of a few groups errs against it, which a correction could read.
    stages = 1 if splits.units.max() + 1 < _FEWEST_UNITS else len(cautions)

    trust, residuals = [1.0], y - held_out[:, 0]
    for correction, caution in zip(held_out.T[1:], cautions, strict=True):
        weighted = weights / weights.mean() * correction
        sizes, gains = (np.bincount(labels, weighted * each) for each in (correction, residuals))
        factor = gains.sum() / (sizes.sum() + 1e-20)
        # This is how the factor shifts when each group is left out.
        shifts = (gains - factor * sizes) / (sizes.sum() - sizes + 1e-20)
        doubt = caution * shifts @ shifts
        trust.append(np.clip(factor - doubt / factor, 0, 1) if factor > 0 else 0.0)
        residuals = residuals - trust[-1] * correction
    return np.array(trust) * (np.arange(len(trust)) <= stages)
