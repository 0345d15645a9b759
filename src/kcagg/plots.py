"""Plots of a fitted model, in the style of scikit-learn's displays.

`from_estimator` computes and draws. A display keeps its numbers, so `plot` can draw it again on
other axes, and has the attributes `ax_` and `figure_`. Drawing needs `kcagg[plot]`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from kcagg.core.optimizers import Trace
from kcagg.estimators.base import check_target
from kcagg.estimators.wrappers import unwrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette, which the colour-blind can tell apart.
_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#777777"
_MOST_NAMED_MACHINES = 25


class _Display:
    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        object
            The display, with its numbers, `ax_` and `figure_`.
        """
        try:
            import matplotlib.pyplot as plt
        except ImportError as error:
            raise ImportError('Plots need matplotlib: pip install "kcagg[plot]"') from error
        self.ax_ = plt.subplots(layout="constrained")[1] if ax is None else ax
        self.figure_ = self.ax_.figure
        self._draw(self.ax_)
        self.ax_.legend()
        return self

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


@dataclass(eq=False)
class BandwidthDisplay(_Display):
    """The cross-validated error against the bandwidth, with the optimiser's path."""

    bandwidths: np.ndarray
    errors: np.ndarray
    trace: Trace
    bandwidth: float

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, *, ax: Axes | None = None) -> Self:
        """Compute and draw the curve of a fitted model.

        Parameters
        ----------
        estimator : KernelAggregator or ConsensusRegressor
            A `ConsensusRegressor` must have a `KernelAggregator`.
        ax : Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        BandwidthDisplay
            The display, with its numbers, `ax_` and `figure_`.
        """
        check_is_fitted(estimator)
        aggregator = unwrap(getattr(estimator, "aggregator_", estimator))[0]
        if not hasattr(aggregator, "trace_"):
            kind = type(aggregator).__name__
            raise ValueError(f"Only a KernelAggregator has a bandwidth curve; got {kind}.")
        bandwidths, errors = aggregator.consensus_.error_curve()
        return cls(bandwidths, errors, aggregator.trace_, aggregator.bandwidth_).plot(ax)

    def _draw(self, ax: Axes) -> None:
        points, values, gradients = self.trace
        ax.plot(self.bandwidths, self.errors, color=_BLUE, label="error")
        if np.isfinite(gradients).any():
            ax.plot(points, values, ".-", color=_ORANGE, linewidth=0.8, label="descent")
            ax.plot(points[0], values[0], "s", color=_ORANGE, fillstyle="none", label="start")
        else:
            ax.plot(points, values, ".", color=_ORANGE, markersize=3, label="tried")
        ax.axvline(self.bandwidth, color=_GREY, linestyle="--", label=f"h = {self.bandwidth:.3g}")
        ax.set(xscale="log", xlabel="Bandwidth h", ylabel="Cross-validated error")


@dataclass(eq=False)
class PredictionDisplay(_Display):
    """Predicted against observed values, with their `intervals` if there are any."""

    observed: np.ndarray
    predicted: np.ndarray
    intervals: np.ndarray | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: ArrayLike,
        y: ArrayLike,
        *,
        coverage: float | None = None,
        ax: Axes | None = None,
        **predict_params: Any,
    ) -> Self:
        """Predict new rows, and draw the predictions.

        Parameters
        ----------
        estimator : estimator
            A fitted regressor.
        X : DataFrame or array-like
            New rows, as the estimator's `predict` takes them.
        y : array-like of shape (rows,)
            Their responses.
        coverage : float, default=None
            Adds prediction intervals that should hold this share of the rows.
        ax : Axes, default=None
            Where to draw. None makes a new figure.
        **predict_params : dict
            Passed on to the estimator, such as an aggregator's `inputs`.

        Returns
        -------
        PredictionDisplay
            The display, with its numbers, `ax_` and `figure_`.
        """
        predicted, intervals = estimator.predict(X, **predict_params), None
        if coverage is not None:
            intervals = estimator.predict_interval(X, coverage=coverage, **predict_params)
        return cls(check_target(y, len(predicted)), predicted, intervals).plot(ax)

    def _draw(self, ax: Axes) -> None:
        observed = self.observed
        if self.intervals is not None:
            lower, upper = self.intervals.T
            label = f"intervals, {np.mean((lower <= observed) & (observed <= upper)):.0%} cover"
            ax.vlines(observed, lower, upper, color=_BLUE, alpha=0.25, linewidth=1, label=label)
        rmse = np.sqrt(np.mean((self.predicted - observed) ** 2))
        ax.scatter(observed, self.predicted, s=12, color=_BLUE, label=f"RMSE {rmse:.3g}")
        ax.axline((observed.mean(),) * 2, slope=1, color=_GREY, linestyle="--", label="exact")
        ax.set(xlabel="Observed", ylabel="Predicted")


@dataclass(eq=False)
class MachinesDisplay(_Display):
    """Each machine's RMSE beside the aggregate's. Many machines are shown by family."""

    machine_errors: pd.Series
    aggregate_error: float

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: ArrayLike,
        y: ArrayLike,
        *,
        ax: Axes | None = None,
        **predict_params: Any,
    ) -> Self:
        """Measure the errors on new rows, and draw them.

        Parameters
        ----------
        estimator : estimator
            A fitted `ConsensusRegressor` or aggregator.
        X : DataFrame or array-like
            New rows, as the estimator's `predict` takes them.
        y : array-like of shape (rows,)
            Their responses.
        ax : Axes, default=None
            Where to draw. None makes a new figure.
        **predict_params : dict
            Passed on to the estimator, such as an aggregator's `inputs`.

        Returns
        -------
        MachinesDisplay
            The display, with its numbers, `ax_` and `figure_`.
        """
        aggregate = estimator.predict(X, **predict_params)
        is_raw = hasattr(estimator, "predict_machines")
        machines = estimator.predict_machines(X) if is_raw else pd.DataFrame(X)
        y = check_target(y, len(aggregate))
        errors = (machines.sub(y, axis=0) ** 2).mean() ** 0.5
        return cls(errors, float(np.sqrt(np.mean((aggregate - y) ** 2)))).plot(ax)

    def _draw(self, ax: Axes) -> None:
        errors = self.machine_errors.sort_values()
        names = errors.index.astype(str)
        if len(errors) > _MOST_NAMED_MACHINES:
            names = names.str.replace(r"(?<=.)_.*|\d+$", "", regex=True)
        positions, labels = pd.factorize(names)
        ax.scatter(errors, positions, s=20, color=_BLUE, alpha=0.7, label="machine")
        label = f"aggregate, {self.aggregate_error:.3g}"
        ax.axvline(self.aggregate_error, color=_ORANGE, linestyle="--", label=label)
        ax.set_yticks(range(len(labels)), labels, parse_math=False)
        ax.set(xlabel="RMSE", ylim=(len(labels) - 0.5, -0.5))
        ax.grid(axis="y", alpha=0.3)
