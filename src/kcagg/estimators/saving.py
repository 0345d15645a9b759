"""Saving an estimator, and loading it again under any later release.

The model file's modules are imported only when they are used, so that a program that never saves
does not wait for pyarrow and pandas.
"""

from __future__ import annotations

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from kcagg.writing.model_file import Training

if TYPE_CHECKING:
    from kcagg import ConsensusRegressor, HybridAggregator, KernelAggregator
    from kcagg.reading import FileSchema

_log = logging.getLogger(__name__)


class SaveMixin:
    """Gives an estimator `save`. Its `fit` must end by calling `_keep_training`."""

    _training: Training

    def save(self, path: str | Path) -> None:
        """Write the fitted model to a file that every later release of kcagg can open.

        The file holds the training rows, so share it only with those who may see them. It appears
        whole or not at all.

        Parameters
        ----------
        path : str or Path
            The file to write, by convention with the extension `.kcagg`.

        Raises
        ------
        ValueError
            If the model holds something that cannot be stored without pickle, such as a machine
            of your own class, a lambda or a frozen estimator.

        See Also
        --------
        kcagg.load : Opens the file.
        """
        from kcagg.writing.model_file.archive import write_model

        if not hasattr(self, "_training"):
            raise NotFittedError(
                f"This {type(self).__name__} has no fit to save: call fit first, or save "
                "the model that it is part of."
            )
        self._prepare_to_save()
        has_state = write_model(Path(path), self, self._training)
        rows = len(np.asarray(self._training.y))
        _log.warning(
            f"Saved {path}. It holds the {rows:,} training rows, so share it with care."
            + ("" if has_state else " It cannot hold what one machine learnt, so loading refits.")
        )

    def _prepare_to_save(self) -> None:
        """Fit whatever is otherwise left until first use, so that a loaded model need not."""

    def _keep_reading(self, reading: FileSchema) -> None:
        """Remember how the training rows were read from their file."""
        self._training = replace(self._training, reading=reading)

    def _keep_training(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        inputs: Any = None,
        *,
        seed: int,
        unread: Sequence[int] = (),
    ) -> None:
        # Everything is copied, since the caller may change it between `fit` and `save`.
        settings = {
            name: _copy_setting(value)
            for name, value in vars(self).items()
            if name.strip("_") == name
        }
        X, y, sample_weight, groups, inputs = map(_copy, (X, y, sample_weight, groups, inputs))
        self._training = Training(settings, seed, X, y, sample_weight, groups, inputs, unread)


def load(path: str | Path) -> ConsensusRegressor | HybridAggregator | KernelAggregator:
    """Open a model that `save` or `kcagg fit` wrote. No code in the file is run.

    Under other versions of kcagg or its libraries than those that wrote the file, the model is
    fitted again from the stored rows, settings and seed, and a warning says so.

    Parameters
    ----------
    path : str or Path
        The model file.

    Returns
    -------
    ConsensusRegressor, HybridAggregator or KernelAggregator
        The fitted model, of the class that was saved.

    Raises
    ------
    ValueError
        If the file is missing or damaged, or has a newer format than this release knows.

    Examples
    --------
    >>> import kcagg, tempfile
    >>> y = np.linspace(0, 1, 50)
    >>> model = kcagg.KernelAggregator(random_state=0).fit(np.c_[y, y**2], y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.kcagg")
    ...     loaded = kcagg.load(f"{folder}/model.kcagg")
    >>> loaded.predict([[0.5, 0.25]]).round(1)
    array([0.5])
    """
    from kcagg.writing.model_file.archive import read_model

    model, training, reason = read_model(Path(path))
    if reason is None:
        model._training = training
        return model
    warnings.warn(
        f"{path} {reason}, so it is being refitted from its {len(training.X):,} training rows.",
        stacklevel=2,
    )
    extras = {} if training.inputs is None else {"inputs": training.inputs}
    model.fit(
        training.X,
        training.y,
        sample_weight=training.sample_weight,
        groups=training.groups,
        **extras,
    )
    if training.reading is not None:
        model._keep_reading(training.reading)
    return model


def _copy(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return values.copy(order="K")
    if type(values).__module__.startswith("pandas") and hasattr(values, "iloc"):
        return values.copy(deep=False)  # pandas copies the data once either side is changed.
    return values.copy() if hasattr(values, "copy") else values


def _copy_setting(value: Any) -> Any:
    if value is None or type(value) in (str, int, float):
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_copy_setting, value))
    if type(value) is dict:
        return {key: _copy_setting(item) for key, item in value.items()}
    is_estimator = isinstance(value, BaseEstimator) or hasattr(value, "machine_names")
    return clone(value) if is_estimator else value
