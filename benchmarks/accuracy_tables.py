"""What the accuracy benchmarks share: a folder's tables, their splits and the scores."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ROWS, TRAINING_SHARE = 4000, 0.75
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
    """Yield a split of each table for each seed. In TabArena's layout, a seed names a split."""
    if any(options.folder.glob("*.folds.csv.gz")):
        yield from tabarena_trials(options.folder, options.tables, options.seeds)
        return
    found = [path.stem for path in sorted(options.folder.glob("*.csv"))]
    names = options.tables or [name for name in found if name not in NOT_TABLES]
    if missing := sorted(set(names or ["*"]) - set(found)):
        raise SystemExit(f"{options.folder} holds no {missing[0]}.csv")
    for name in names:
        table = pd.read_csv(options.folder / f"{name}.csv")
        X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
        yield from (split_table(name, X, y, seed) for seed in options.seeds)


def split_table(name: str, X: pd.DataFrame, y: np.ndarray, seed: int) -> Trial:
    """Shuffle, keep 4,000 rows at most, and train on the first 75%."""
    order = np.random.default_rng(seed).permutation(len(y))[:ROWS]
    train, test = np.split(order, [round(TRAINING_SHARE * len(order))])
    return Trial(name, seed, X.iloc[train], y[train], X.iloc[test], y[test])


def tabarena_trials(
    folder: Path, names: list[str] | None = None, splits: Sequence[int] = (0,)
) -> Iterator[Trial]:
    """Split k tests on fold k % 3 of repeat k // 3, so split 0 is the one that TabArena calls Lite.

    `index.csv` gives each table's name, target and categorical columns, joined by semicolons.
    `NAME.csv.gz` is the table, and `NAME.folds.csv.gz` has a column of folds for each repeat.
    """
    index = pd.read_csv(folder / "index.csv", index_col="name", keep_default_na=False)
    for name in names or index.index:
        X, folds = (pd.read_csv(folder / f"{name}{end}.csv.gz") for end in ("", ".folds"))
        y = X.pop(index.target[name]).to_numpy(float)
        X = X.astype(dict.fromkeys(filter(None, index.categorical[name].split(";")), "category"))
        for split in splits:
            test = (folds[f"repeat{split // 3}"] == split % 3).to_numpy()
            yield Trial(name, split, X[~test], y[~test], X[test], y[test])


def geometric_mean(values: Any) -> Any:
    return np.exp(np.log(values).mean(axis=0))
