"""The encoding as a scikit-learn transformer."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kcagg.features.encoding import fit_encoding
from kcagg.features.flat import Flattener
from kcagg.features.types import read_table


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn numbers, dates, categories and text, with or without missing values, into floats.

    - A missing number becomes the training median, and a further column marks it.
    - A date becomes its year (with the fraction), its day of the year, weekday and hour.
    - A category becomes one indicator per level. A missing value is a level, and an unseen level
      has no indicator. Past 32 levels the rarest share one indicator and, if `fit` is given `y`, a
      further column holds each level's shrunken mean response.
    - Free text becomes its length and, given `y`, what its words add to the response.
    - An identifier, or a column that is empty in training, is left out.

    Parameters
    ----------
    scale : {None, "minmax", "standard"}, default=None
        How to scale the result.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"size": [1.0, None, 3.0], "colour": ["red", "blue", "red"]})
    >>> TableEncoder().fit_transform(table)
    array([[1., 0., 0., 1.],
           [2., 1., 1., 0.],
           [3., 0., 0., 1.]])
    """

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn each column's kind, levels and median."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, then encode the training rows. None of them sees its own response."""
        schema, arrays = read_table(X)
        flattener = Flattener.fit(schema, arrays)
        response = None if y is None else np.asarray(y, dtype=float)
        self.encoding_, encoded = fit_encoding(flattener.apply(arrays), response, self.scale)
        self.schema_, self.flattener_, self.n_features_in_ = schema, flattener, len(arrays)
        return encoded

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Encode new rows. Their columns are matched by position."""
        check_is_fitted(self)
        return self.encoding_.apply(self.flattener_.apply(self.schema_.arrays(X)))
