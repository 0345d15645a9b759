"""The comparison's place in a dataset's plan."""

from kcagg.study.costs import Cost
from kcagg.study.digests import digest
from kcagg.study.stages import DatasetPlan, Stage


def plan_ensembles(plan: DatasetPlan, replicates: int, code: str) -> Stage:
    """One job for each replicate. ``code`` is the digest of the script that runs it."""
    families = plan.machines.values()
    key = digest([stage.digest for stage in families], code)
    # Each family is fitted five times, on more rows than in the study; the ensembles follow.
    cost = Cost(
        seconds=3 + 15 * sum(stage.cost.seconds for stage in families),
        bytes=5e8 + 5 * sum(stage.cost.bytes for stage in families),
    )
    return Stage(plan.folder / f"ensembles-{key}", key, cost, 1, replicates)
