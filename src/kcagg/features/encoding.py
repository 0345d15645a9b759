"""Encoding a table as finite numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.utils.validation import check_is_fitted

from kcagg.features.types import convert_table, kinds_of, typed_table
from kcagg.machines.family import mean_and_scale

_SCALERS = {"minmax": MinMaxScaler, "standard": StandardScaler}
_MOST_LEVELS = 32
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn numbers, text, categories and dates, with or without gaps, into a float matrix.

    - A gap in a number becomes the training median, and a further column marks it.
    - A date becomes its year (with the fraction), its day of the year, weekday and hour.
    - A category becomes one indicator per level, a gap being a level and an unseen level none.
      Past 32 levels the rarest share one indicator and, if `fit` is given `y`, a further column
      holds each level's shrunken mean response.
    - A column that is empty in training is left out.

    `scale` is None, "minmax" or "standard". Columns are matched by position.

    >>> table = pd.DataFrame({"size": [1.0, None, 3.0], "colour": ["red", "blue", "red"]})
    >>> TableEncoder().fit_transform(table)
    array([[1., 0., 0., 1.],
           [2., 1., 1., 0.],
           [3., 0., 0., 1.]])
    """

    def __init__(self, scale: str | None = None) -> None:
        self.scale = scale

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, levels and median."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, then encode the training rows; none sees its own response in a level's mean."""
        if self.scale is not None and self.scale not in _SCALERS:
            raise ValueError(f"scale must be None, 'minmax' or 'standard'; got {self.scale!r}")
        table = typed_table(X)
        self.n_features_in_ = table.shape[1]
        filled = table.notna().any().to_numpy()
        self.columns_ = np.flatnonzero(filled if filled.any() else ~filled)
        table = table.take(self.columns_, axis=1)
        self.kinds_ = kinds_of(table)
        flat = _flatten(table, self.kinds_)
        is_text = (flat.dtypes != "float64").to_numpy()
        text, numbers = np.flatnonzero(is_text), np.flatnonzero(~is_text)
        crowded = [j for j in text if y is not None and flat[j].nunique() > _MOST_LEVELS]
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        indicators = OneHotEncoder(
            handle_unknown="ignore", max_categories=_MOST_LEVELS, sparse_output=False
        )
        means = TargetEncoder(target_type="continuous", cv=KFold(shuffle=True, random_state=0))
        columns = ColumnTransformer(
            [("numbers", imputer, numbers), ("text", indicators, text), ("means", means, crowded)]
        )
        scaler = _SCALERS[self.scale]() if self.scale else "passthrough"
        self.steps_ = Pipeline([("columns", columns), ("scale", scaler)])
        if y is not None:
            y = np.asarray(y, dtype=float)
            mean, scale = mean_and_scale(y, None)
            y = (y - mean) / scale
        with config_context(enable_metadata_routing=False):  # TargetEncoder fails under routing.
            return np.ascontiguousarray(self.steps_.fit_transform(flat, y), dtype=float)

    def transform(self, X: Any) -> np.ndarray:
        """Encode new rows."""
        check_is_fitted(self)
        table = pd.DataFrame(X)
        if table.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {table.shape[1]} columns; fit had {self.n_features_in_}.")
        table = convert_table(table.take(self.columns_, axis=1), self.kinds_)
        flat = _flatten(table, self.kinds_)
        return np.ascontiguousarray(self.steps_.transform(flat), dtype=float)


def _flatten(table: pd.DataFrame, kinds: list[str]) -> pd.DataFrame:
    """Return a typed table as floats and strings, with each date spread over four numbers."""
    if set(kinds) == {"number"}:
        return pd.DataFrame(table.to_numpy())
    columns = []
    for (_, column), kind in zip(table.items(), kinds, strict=True):
        if kind == "date":
            years = (column - _EPOCH) / pd.Timedelta(days=365.25)
            parts = (years, column.dt.day_of_year, column.dt.day_of_week, column.dt.hour)
            columns += [part.astype(float) for part in parts]
        elif kind == "category":
            columns.append(column.astype(object).fillna(""))
        else:
            columns.append(column)
    return pd.DataFrame(dict(enumerate(columns)))
