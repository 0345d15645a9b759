"""The rule `apply_estimator`: any scikit-learn regressor, in place of the kernel average."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import has_fit_parameter

from kcagg.resampling import make_splits
from kcagg.study.files import Block, write_block
from kcagg.study.names import import_dotted
from kcagg.study.seeds import derive_seed


def make_estimator(estimator: str, params: Mapping[str, Any], inputs: bool) -> Any:
    """Build the regressor that a method names, by its class or by a function that returns it."""
    model = import_dotted(estimator)(**params)
    is_model = hasattr(model, "fit") and hasattr(model, "predict")
    if not is_model or (isinstance(model, BaseEstimator) and is_classifier(model)):
        raise ValueError(f"the estimator {estimator} is not a regressor with fit and predict.")
    if inputs and not has_fit_parameter(model, "inputs"):
        raise ValueError(f"inputs is true, but the fit of {estimator} takes no inputs.")
    return model


def apply_estimator(
    projection: str,
    splits: str,
    estimator: str,
    params: Mapping[str, Any],
    inputs: bool,
    cv: int | str,
    seed: int,
    dataset: str,
    output: str,
) -> None:
    """Fit the estimator on each replicate's projected predictions, and predict the test rows."""
    projections, split = Block(projection), Block(splits)

    def apply(replicate: int) -> dict[str, Any]:
        projected, given = projections.read(replicate), split.read(replicate)
        P, Q, y = projected["train"], projected["test"], given["y"]
        state = derive_seed(seed, dataset, replicate, "folds")
        model = make_estimator(estimator, params, inputs)
        for key, value in (model.get_params() if hasattr(model, "get_params") else {}).items():
            name = key.rpartition("__")[2]
            if name == "random_state" and value is None:
                model.set_params(**{key: state})
            elif name == "cv" and key not in params and _needs_our_folds(model, given):
                rng = np.random.default_rng(state)
                labels = {key: given.get(key) for key in ("groups", "times")}
                model.set_params(**{key: make_splits(cv, P, y, rng, **labels)})
        fitting, predicting = {}, {}
        if "groups" in given and has_fit_parameter(model, "groups"):
            fitting["groups"] = given["groups"]
        if inputs:
            fitting["inputs"], predicting["inputs"] = given["X_aggregation"], given["X_test"]

        start = time.process_time()
        model.fit(P, y, **fitting)
        test = np.asarray(model.predict(Q, **predicting), float)
        if test.shape not in [(len(Q),), (len(Q), 1)] or not np.isfinite(test).all():
            raise ValueError(f"{estimator} must predict one finite number for each row.")
        return {"test": test.ravel(), "seconds": projected["seconds"] + time.process_time() - start}

    write_block(output, ((replicate, apply(replicate)) for replicate in split.replicates))


def _needs_our_folds(model: object, given: Mapping[str, np.ndarray]) -> bool:
    """Tell whether an estimator's `cv` should be the folds that tune the bandwidth.

    Another library's estimator keeps its own default, unless that would part a group or validate
    on the past.
    """
    return type(model).__module__.startswith("kcagg.") or "groups" in given or "times" in given
