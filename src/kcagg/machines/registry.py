"""The families by name."""

from collections.abc import Mapping
from typing import Any

from kcagg.machines.boosting import Boosting, XGBoost
from kcagg.machines.default import Network, RandomBoosting, default_machines
from kcagg.machines.family import Family
from kcagg.machines.forests import Bagging, RandomForest, Tree
from kcagg.machines.grid import Grid
from kcagg.machines.linear import ElasticNet, Lasso, Ridge
from kcagg.machines.neighbors import Neighbors
from kcagg.machines.processes import GaussianProcess

_PAPER = (Neighbors, ElasticNet, Bagging, RandomForest, Boosting)
_OTHERS = (Lasso, Ridge, Tree, XGBoost, GaussianProcess, Network, RandomBoosting)
FAMILIES: dict[str, type[Family]] = {family.name: family for family in (*_PAPER, *_OTHERS)}


def make_family(
    name: str, settings: Mapping[str, Any] | None = None, random_state: int | None = None
) -> Family:
    """Return a family of machines by its name.

    Parameters
    ----------
    name : str
        A key of `FAMILIES`, or the name of one of `ConsensusRegressor`'s default machines. Any
        name will do if `settings` has an `estimator`.
    settings : dict, default=None
        What differs from the family's defaults. With `estimator`, the dotted path of any
        regressor's class, the family is that regressor with `params` at each point of `grid`.
    random_state : int, default=None
        Seeds the family.

    Returns
    -------
    Family
        The unfitted family.

    Examples
    --------
    >>> make_family("knn", {"k": [2, 3]}).machine_names()
    ['knn_2', 'knn_3']
    >>> make_family("svr", {"estimator": "sklearn.svm.SVR", "grid": {"C": [1, 9]}}).machine_names()
    ['svr_C=1', 'svr_C=9']
    """
    settings = dict(settings or {})
    family: Family
    if "estimator" in settings:
        family = Grid(name=name, estimator=settings["estimator"], random_state=random_state)
    elif name in FAMILIES:
        family = FAMILIES[name](name=name, random_state=random_state)
    else:
        defaults = {family.name: family for family in default_machines()}
        if name not in defaults:
            known = ", ".join(FAMILIES | defaults)
            raise ValueError(
                f"unknown family {name!r}: choose among {known}, or give it an estimator"
            )
        family = defaults[name].set_params(random_state=random_state)
    return family.set_params(**settings)


def paper_machines() -> list[Family]:
    """Return the paper's five families, which hold 1,000 machines.

    Returns
    -------
    list of Family
        Nearest neighbours, elastic nets, bagging, random forests and boosting.
    """
    return [family() for family in _PAPER]
