"""What the accuracy benchmarks share: a folder's tables, their splits and the scores."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kcagg import KernelAggregator

ROWS, TRAINING_SHARE, COVERAGE = 4000, 0.75, 0.9
NOT_TABLES = ("index", "baselines")


class Trial(NamedTuple):
    dataset: str
    seed: int
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray

    def rmse(self, predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((predicted - self.y_test) ** 2)))


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="of CSV files whose last column is the target")
    parser.add_argument("--tables", nargs="+", help="only these, named without .csv")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--output", type=Path, help="a CSV file for the score of every trial")
    return parser


def trials(options: argparse.Namespace) -> Iterator[Trial]:
    """For each table and seed: shuffle, keep 4,000 rows at most, and train on the first 75%."""
    found = [path.stem for path in sorted(options.folder.glob("*.csv"))]
    names = options.tables or [name for name in found if name not in NOT_TABLES]
    if missing := sorted(set(names or ["*"]) - set(found)):
        raise SystemExit(f"{options.folder} holds no {missing[0]}.csv")
    for name in names:
        table = pd.read_csv(options.folder / f"{name}.csv")
        X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
        for seed in options.seeds:
            order = np.random.default_rng(seed).permutation(len(table))[:ROWS]
            train, test = np.split(order, [round(TRAINING_SHARE * len(order))])
            yield Trial(name, seed, X.iloc[train], y[train], X.iloc[test], y[test])


def judge_intervals(bounds: np.ndarray, y: np.ndarray, aggregator: Any) -> dict[str, float]:
    """Coverage, and the interval score over that of a constant width from the same residuals."""
    kernel = isinstance(aggregator, KernelAggregator)
    sizes = np.abs((aggregator.consensus_ if kernel else aggregator.hybrid_).residuals)
    constant = np.quantile(sizes, min(1, COVERAGE * (1 + 1 / len(sizes))), method="inverted_cdf")
    errors, half_widths = np.abs(y - bounds.mean(axis=1)), np.ptp(bounds, axis=1) / 2

    def score(half_width: Any) -> float:  # Gneiting and Raftery's, halved
        return np.mean(half_width + np.maximum(errors - half_width, 0) / (1 - COVERAGE))

    return {
        "coverage": np.mean(errors <= half_widths),
        "interval_score": score(half_widths) / score(constant),
    }


def geometric_mean(values: Any) -> Any:
    return np.exp(np.log(values).mean(axis=0))
