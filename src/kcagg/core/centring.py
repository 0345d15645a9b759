"""Two steps of `space`, each in one compiled pass where NumPy takes several."""

import numpy as np

from kcagg.core.jit import compiled_in_order, from_bits, to_bits


@compiled_in_order
def column_bounds(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's least and greatest value. The greatest is NaN if any value is."""
    low, high = np.full(values.shape[1], np.inf), np.full(values.shape[1], -np.inf)
    for i in range(len(values)):
        for j in range(len(low)):
            value = values[i, j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if (value > high[j]) | (value != value) else high[j]
    return low, high


@compiled_in_order
def centre_rows(
    values: np.ndarray, centre: np.ndarray, factor: np.ndarray, out: np.ndarray
) -> float:
    """Fill `out` with (values - centre) * factor, and return its largest absolute value."""
    largest = to_bits(0.0)
    for i in range(len(values)):
        for j in range(len(centre)):
            value = (values[i, j] - centre[j]) * factor[j]
            out[i, j] = value
            largest = max(largest, to_bits(abs(value)))
    return from_bits(largest)
