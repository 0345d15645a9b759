"""Time the hybrid and the default `ConsensusRegressor` on large tables, on one thread.

python benchmarks/accuracy_scale.py
"""

import tracemalloc

from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits
from timing import show, simulated, timed

from kcagg import ConsensusRegressor, HybridAggregator


def main() -> None:
    HybridAggregator().fit(*simulated(50, 5, 1)[:2])  # loads the compiled loops
    fits = []
    for shape in (3000, 1000), (1_000_000, 50):
        data, model = simulated(*shape, queries=1)[:2], HybridAggregator(random_state=0)
        fits.append({"fit": f"hybrid, {shape}", "seconds": timed(model.fit, *data)[0]})
        tracemalloc.start()
        model.fit(*data)
        fits[-1]["MB beyond the input"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    X, y = make_friedman1(100_000, 20, noise=1.0, random_state=0)
    seconds, _ = timed(ConsensusRegressor(n_jobs=1, random_state=0).fit, X, y)
    show("Fitting", [*fits, {"fit": f"ConsensusRegressor, {X.shape}", "seconds": seconds}])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
