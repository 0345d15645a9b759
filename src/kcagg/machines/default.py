"""The machines of `ConsensusRegressor()`, chosen for accuracy per second.

They are few and unlike each other, since an aggregator gains only where its machines err
differently. Each sizes its effort to the number of rows.
"""

from kcagg.machines.family import Family
from kcagg.machines.linear import Ridge
from kcagg.machines.network import Network
from kcagg.machines.processes import GaussianProcess
from kcagg.machines.randomized import ExtraTrees, RandomBoosting


def default_machines() -> list[Family]:
    """Return the default families, the slowest first so that parallel fits end together.

    >>> [family.name for family in default_machines()]
    ['gp', 'gp_oblique', 'network', 'boost_deep', 'boost_shallow', 'extra_trees', 'ridge']
    """
    return [
        GaussianProcess(),
        GaussianProcess(name="gp_oblique", oblique=True),
        Network(),
        RandomBoosting(name="boost_deep", trees=(75, 250), rate=0.06, leaves=31, min_leaf=4),
        RandomBoosting(name="boost_shallow", trees=(60, 200, 600), rate=0.08, leaves=6),
        ExtraTrees(),
        Ridge(),
    ]
