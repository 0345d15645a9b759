"""Compare the default model's quantiles with conformalised CatBoost quantile regression.

    python benchmarks/quantiles.py FOLDER [FOLDER ...]

A folder holds CSV files whose last column is the target, or TabArena's tables with their folds. The
ratios are our pinball loss over CatBoost's. The quarters are those of our predictions.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_tables import Trial, geometric_mean, trials
from catboost import CatBoostRegressor
from sklearn.metrics import mean_pinball_loss

from kcagg import ConsensusRegressor

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


def catboost_quantiles(trial: Trial) -> np.ndarray:
    """Fit default CatBoost on four fifths of the rows, and shift each quantile by the rest."""
    categories = list(trial.X.select_dtypes(exclude="number"))
    X, X_test = (
        table.assign(**{name: table[name].astype(str).fillna("") for name in categories})
        for table in (trial.X, trial.X_test)
    )
    held, train = np.split(np.random.default_rng(0).permutation(len(X)), [len(X) // 5])
    model = CatBoostRegressor(
        loss_function="MultiQuantile:alpha=" + ",".join(map(str, LEVELS)),
        cat_features=categories,
        random_seed=0,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    ).fit(X.iloc[train], trial.y[train])
    errors = trial.y[held, None] - model.predict(X.iloc[held])
    shifts = np.quantile(errors, LEVELS, axis=0, method="weibull").diagonal()
    return np.sort(model.predict(X_test) + shifts, axis=1)


def cached_catboost(trial: Trial, folder: Path, cache: Path | None) -> np.ndarray:
    if cache is None:
        return catboost_quantiles(trial)
    path = cache / f"{folder.resolve().name}-{trial.dataset}-{trial.seed}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, catboost_quantiles(trial))
    return np.load(path)


def pinball_losses(quantiles: np.ndarray, y: np.ndarray) -> np.ndarray:
    pairs = zip(quantiles.T, LEVELS, strict=True)
    return np.array([mean_pinball_loss(y, column, alpha=level) for column, level in pairs])


def judge(trial: Trial, baseline: np.ndarray) -> dict[str, float]:
    model, y = ConsensusRegressor(random_state=0).fit(trial.X, trial.y), trial.y_test
    quantiles = model.predict_quantiles(trial.X_test, LEVELS)
    ours, theirs = pinball_losses(quantiles, y), pinball_losses(baseline, y)
    covered, also_covered = ((q[:, 0] <= y) & (y <= q[:, -1]) for q in (quantiles, baseline))
    quarters = np.array_split(covered[np.argsort(model.predict(trial.X_test))], 4)
    return {
        "ratio": ours.sum() / theirs.sum(),
        **{f"ratio {level:.0%}": r for level, r in zip(LEVELS, ours / theirs, strict=True)},
        "coverage": covered.mean(),
        **{f"quarter {number}": part.mean() for number, part in enumerate(quarters, 1)},
        "CatBoost's coverage": also_covered.mean(),
    }


def summarise(scores: pd.DataFrame) -> pd.Series:
    """Average the ratios geometrically, and the coverages plainly."""
    summary, ratios = scores.mean(), scores.filter(like="ratio")
    summary[ratios.columns] = geometric_mean(ratios)
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--cache", type=Path, help="a folder that keeps CatBoost's quantiles")
    options, scores = parser.parse_args(), {}
    for folder in options.folders:
        for trial in trials(argparse.Namespace(folder=folder, tables=None, seeds=options.seeds)):
            baseline = cached_catboost(trial, folder, options.cache)
            scores[folder.name, trial.dataset, trial.seed] = judge(trial, baseline)
    table = pd.DataFrame(scores).T
    summary = table.groupby(level=0).apply(summarise)
    summary.loc["all"] = summarise(table)
    print(table.round(3).to_string(), summary.round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
