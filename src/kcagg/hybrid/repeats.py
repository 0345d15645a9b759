"""New rows whose inputs are exactly those of some training rows.

Copies of a row are held out together, so the stages learn nothing about a row that was seen before.
In some tables, though, the same inputs nearly always come with the same response. There a repeat is
best predicted by the responses that it had, as far as a random-effects model would trust them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_FEWEST_REPEATS = 10


@dataclass(frozen=True)
class Repeats:
    """Each distinct row of inputs, with its mean response and the share that this deserves."""

    keys: np.ndarray  # They are sorted.
    means: np.ndarray
    shares: np.ndarray
    noise: float  # It is the variance of the responses among repeats.

    @classmethod
    def fit(
        cls, inputs: np.ndarray, y: np.ndarray, weights: np.ndarray, error: float
    ) -> Repeats | None:
        """Return None unless repeats agree much better than `error`, the model's squared error."""
        keys, places = np.unique(_hash_rows(inputs), return_inverse=True)
        counts = weights / weights.min()
        means = np.bincount(places, counts * y) / np.bincount(places, counts)
        # Rows that were merged into a weight agreed exactly. They count only where repeats that
        # disagree are rare, since a weight may also be no more than a row's importance.
        apart = len(y) - len(keys)
        merged = np.count_nonzero(counts > 1.5) if np.allclose(counts, counts.round()) else 0
        freedom = apart + (merged if apart < merged / 10 else 0)
        if freedom < _FEWEST_REPEATS:
            return None
        noise = np.sum((y - means[places]) ** 2) / freedom
        if noise >= error / 2:
            return None
        shares = 1 / (1 + noise / (error - noise) / np.bincount(places))
        return cls(keys, means, shares, float(noise))

    def look_up(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's share, which is 0 if it is new, and the mean that the share goes to."""
        keys = _hash_rows(inputs)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return self.shares[places] * (self.keys[places] == keys), self.means[places]


def _hash_rows(inputs: np.ndarray) -> np.ndarray:
    """Return 64 bits for each row, in which every bit of every value has a say."""
    bits = (inputs + 0.0).view(np.uint64)  # Adding zero gives -0.0 the bits of 0.0.
    bits += np.arange(1, bits.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits ^ (bits >> np.uint64(32))).sum(axis=1)
