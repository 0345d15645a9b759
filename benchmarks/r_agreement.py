"""Compare each family's best test RMSE with that of the R packages that the paper names.

snakemake tables && python benchmarks/r_agreement.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
FAMILIES = ["knn", "elas", "bag", "rf", "boost"]


def main() -> None:
    paths = [ROOT / "results" / f"table{number}.csv" for number in (1, 2)]
    tables = pd.concat(pd.read_csv(path, index_col=[0, 1]) for path in paths)
    reference = pd.read_csv(ROOT / "tests" / "reference" / "r_machines.csv", index_col=[0, 1])
    for name in tables.index.unique(0).intersection(reference.index.unique(0), sort=False):
        ours, theirs = (table.loc[name].loc[FAMILIES] for table in (tables, reference))
        variance = sum(side.rmse_sd**2 / side.replicates for side in (ours, theirs))
        errors = (abs(ours.rmse_mean - theirs.rmse_mean) / np.sqrt(variance)).max()
        cells = [f"{ours.rmse_mean[f]:.2f} / {theirs.rmse_mean[f]:.2f}" for f in FAMILIES]
        print("|", " | ".join([name, *cells, f"{errors:.1f}"]), "|")


if __name__ == "__main__":
    main()
