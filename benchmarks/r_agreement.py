"""Compare each family's best test RMSE with that of the R packages that the paper names.

python benchmarks/r_agreement.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

from kcagg.machines import make_encoder, paper_machines
from kcagg.study.datasets import Source, draw_replicates

ROOT = Path(__file__).parents[1]
REPLICATES = 30
SOURCES = {f"model{number}": {"simulate": number} for number in range(1, 6)} | {
    name: {"path": str(ROOT / "data" / f"{name}.csv"), "target": target}
    for name, target in [("abalone", "rings"), ("boston", "medv")]
}


def best_errors(source: Source) -> pd.DataFrame:
    """Return one row per replicate and one column per family."""
    rows = []
    for run in draw_replicates(source, range(REPLICATES)):
        train, test, y = run.machine_rows, run.test_rows, run.target
        X = make_encoder().fit(run.features.iloc[train]).transform(run.features)
        rows.append({})
        for family in paper_machines():
            family.set_params(random_state=run.number).fit(X[train], y[train])
            squares = (family.predict(X[test]) - y[test, None]) ** 2
            rows[-1][family.name] = np.sqrt(squares.mean(axis=0).min())
    return pd.DataFrame(rows)


def main() -> None:
    reference = pd.read_csv(ROOT / "tests" / "reference" / "r_machines.csv", index_col=[0, 1])
    for name, source in SOURCES.items():
        ours = best_errors(Source(name, seed=2022, **source))
        theirs = reference.loc[name].loc[ours.columns]
        variance = ours.var() / REPLICATES + theirs.rmse_sd**2 / theirs.replicates
        gap = (abs(ours.mean() - theirs.rmse_mean) / np.sqrt(variance)).max()
        cells = [f"{ours[family].mean():.2f} / {theirs.rmse_mean[family]:.2f}" for family in ours]
        print("|", " | ".join([name, *cells, f"{gap:.1f}"]), "|", flush=True)


if __name__ == "__main__":
    main()
