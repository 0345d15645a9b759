"""One replicate of a finished run, to look at in Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from kcagg.resampling import make_splits
from kcagg.study.config import require_known
from kcagg.study.files import Block
from kcagg.study.machines.predictions import read_predictions
from kcagg.study.names import GIVEN, parse_block, slug
from kcagg.study.seeds import derive_seed


@dataclass(frozen=True, repr=False)
class Replicate:
    """The rows, responses and predictions of one replicate.

    Attributes
    ----------
    dataset : str
    replicate : int
    seed : int
        The study's seed.
    predictions, test_predictions : DataFrame of shape (rows, machines)
        For the aggregation rows and for the test rows. The index counts the dataset's rows from 0.
    response, test_response : Series
    inputs, test_inputs : ndarray of shape (rows, features)
        The same rows' features, encoded as numbers.
    machine_rows : ndarray
        The rows that the machines were fitted on.
    groups, times : ndarray or None
        Those of the aggregation rows, where the dataset has any.
    """

    dataset: str
    replicate: int
    seed: int
    predictions: pd.DataFrame
    response: pd.Series
    test_predictions: pd.DataFrame
    test_response: pd.Series
    inputs: np.ndarray
    test_inputs: np.ndarray
    machine_rows: np.ndarray
    groups: np.ndarray | None
    times: np.ndarray | None

    def __repr__(self) -> str:
        rows, machines = self.predictions.shape
        return f"<replicate {self.replicate} of {self.dataset}: {rows} rows, {machines} machines>"

    @property
    def aggregation_rows(self) -> np.ndarray:
        """The rows that the aggregation was fitted on."""
        return self.predictions.index.to_numpy()

    @property
    def test_rows(self) -> np.ndarray:
        """The rows that were scored."""
        return self.test_predictions.index.to_numpy()

    def params(self, m: int | None = None, cv: int | str = 5) -> dict[str, Any]:
        """Return the parameters with which `KernelAggregator` repeats the study.

        Parameters
        ----------
        m : int, default=None
            The projection's size, or None for no projection.
        cv : int or "loo", default=5
            As in the config.

        Returns
        -------
        dict
            `n_components`, `random_state`, `projection_seed` and `cv`. Where the dataset has
            groups or times, `cv` holds the study's own folds.
        """
        key = self.seed, self.dataset, self.replicate
        state = derive_seed(*key, "folds")
        params: dict[str, Any] = {"n_components": m, "random_state": state, "cv": cv}
        if self.groups is not None or self.times is not None:
            P, y, rng = (
                self.predictions.to_numpy(),
                self.response.to_numpy(),
                np.random.default_rng(state),
            )
            params["cv"] = make_splits(cv, P, y, rng, groups=self.groups, times=self.times)
        return params | {"projection_seed": derive_seed(*key, "projection", m)}


def load_replicate(
    results: str | Path, dataset: str, replicate: int, protocol: str = "split"
) -> Replicate:
    """Read one replicate of the latest run.

    Parameters
    ----------
    results : str or Path
        The run's results folder.
    dataset : str
        Its name in the config.
    replicate : int
        Counted from 0.
    protocol : {"split", "cross_fit"}, default="split"

    Returns
    -------
    Replicate
    """
    config, blocks = (
        yaml.safe_load(Path(results, "provenance", f"{name}.yaml").read_text(encoding="utf-8"))
        for name in ("config", "blocks")
    )
    require_known("load_replicate", "dataset", dataset, config["datasets"])
    require_known("load_replicate", "protocol", protocol, ["split", "cross_fit"])
    given = config["datasets"][dataset].get("predictions")
    folder = Path(
        results, "datasets", slug(dataset), "" if given or protocol == "split" else protocol
    )
    # The config's own blocks come first. Any others were asked for by their paths.
    others = sorted(folder.glob("splits/*.npz"), key=lambda path: -path.stat().st_mtime)
    names = [*blocks.get(slug(dataset), []), *(path.stem.partition("=")[2] for path in others)]
    for name in (name for name in names if replicate in parse_block(name)):
        file = f"replicates={name}.npz"
        paths = [folder / "splits" / file, folder / "splits/test_responses" / file]
        paths += [
            folder / "machines" / slug(f) / file
            for f in [GIVEN] * bool(given) or config["machines"]
        ]
        if all(path.exists() for path in paths):
            splits, responses, *families = map(Block, paths)
            if all(f.read(replicate, copy=False)["splits"] == splits.checksum for f in families):
                return _assemble(dataset, replicate, splits, responses, families)
    raise FileNotFoundError(
        f"{folder} has no current machines for replicate {replicate}. Run snakemake first, or "
        "`snakemake machines` if the folder was moved."
    )


def _assemble(
    dataset: str, replicate: int, splits: Block, responses: Block, families: list[Block]
) -> Replicate:
    split = splits.read(replicate)
    names = np.concatenate([family.read(replicate)["names"] for family in families])
    P, Q = read_predictions(families, replicate)
    return Replicate(
        dataset,
        replicate,
        int(split["seed"]),
        pd.DataFrame(P, split["aggregation_rows"], names),
        pd.Series(split["y"], split["aggregation_rows"]),
        pd.DataFrame(Q, split["test_rows"], names),
        pd.Series(responses.read(replicate)["y"], split["test_rows"]),
        split["X_aggregation"],
        split["X_test"],
        split["machine_rows"],
        split.get("groups"),
        split.get("times"),
    )
