"""Fit AutoGluon on one split; run by accuracy.py with the Python that has AutoGluon.

Usage: python accuracy_autogluon.py TRAIN.csv TEST.csv RESULT.json   (the target is the last column)
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

SETTINGS = {
    "time_limit": 180,
    "num_cpus": 1,
    "num_bag_folds": 5,
    "num_stack_levels": 0,
    "hyperparameters": {
        "GBM": [{}, {"extra_trees": True, "ag_args": {"name_suffix": "XT"}}],
        "CAT": {},
        "XGB": {},
        "RF": {},
        "XT": {},
        "NN_TORCH": {},
    },
    "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"},
}


def main(train_path: str, test_path: str, result_path: str) -> None:
    train, test = pd.read_csv(train_path), pd.read_csv(test_path)
    target = train.columns[-1]
    with tempfile.TemporaryDirectory() as models:
        start = time.perf_counter()
        predictor = TabularPredictor(target, problem_type="regression", path=models, verbosity=0)
        predictor.fit(train, **SETTINGS)
        seconds = time.perf_counter() - start
        errors = predictor.predict(test.drop(columns=target)) - test[target]
        result = {
            "autogluon": float((errors**2).mean() ** 0.5),
            "autogluon_seconds": seconds,
        }
    Path(result_path).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
