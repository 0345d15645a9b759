"""What Snakemake costs: the study's CPU time beside that of the same work in a plain loop.

    python benchmarks/workflow.py                  # four datasets, all 30 replicates
    python benchmarks/workflow.py --datasets all   # the whole study

Both sides simulate or read, fit, aggregate, and write the tables and figures, on one thread per
process; their tables must be equal. The loop keeps everything in memory. The four datasets leave
out the largest one, so start-up weighs more on them than on the whole study.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ["tables", "figures", "collect_scores"]


def plain_loop(config: dict) -> None:
    from dataclasses import replace

    import numpy as np

    from kcagg.core.consensus import fit_consensus
    from kcagg.machines import make_family
    from kcagg.study.datasets import draw_replicates
    from kcagg.study.figures import draw_figures
    from kcagg.study.methods import WORST, aggregation_name
    from kcagg.study.metric import rmse
    from kcagg.study.plan import Study
    from kcagg.study.seeds import derive_seed
    from kcagg.study.splits import encode_parts
    from kcagg.study.store import write_json
    from kcagg.study.tables import write_table

    def scores(plan, replicate):
        def seed(stage, m=None):
            return derive_seed(config["seed"], plan.name, replicate.number, stage, m)

        data = encode_parts(replicate, plan.scale)
        y, y_test, columns = data["y_aggregation"], data["y_test"], []
        for name, settings in plan.families.items():
            family = make_family(name, settings, seed(f"machines:{name}"))
            family.fit(data["X_machines"], data["y_machines"])
            columns.append(family.predict(np.vstack([data["X_aggregation"], data["X_test"]])))
            errors = rmse(columns[-1][len(y) :], y_test)
            yield {"method": name, "rmse": errors.min()}
            yield {"method": name + WORST, "rmse": errors.max()}
        P, Q = np.split(np.hstack(columns), [len(y)])
        for m in plan.dimensions:
            start = time.process_time()
            method = replace(plan.method, n_components=m)
            fit = fit_consensus(
                P, y, method, seed=seed("folds"), projection_seed=seed("projection", m)
            )
            error, seconds = rmse(fit.predict(Q), y_test), time.process_time() - start
            yield {"method": aggregation_name(m), "rmse": error, "seconds": seconds}

    study = Study(config, ROOT)
    for plan in study.datasets.values():
        replicates = draw_replicates(plan.source, range(config["replicates"]))
        write_json(plan.scores, [row for each in replicates for row in scores(plan, each)])
    for table, names in study.tables.items():
        files, paper = study.score_files(table), {n: study.datasets[n].paper for n in names}
        formats = {kind: f"results/{table}.{kind}" for kind in ("csv", "md", "tex", "html")}
        write_table(files, paper, **formats)
        figures = ([f"results/{name}.png", f"results/{name}.pdf"] for name in study.figures(table))
        draw_figures(files, *figures)


def timed(command: list, folder: Path) -> tuple[float, float]:
    """Return the CPU seconds of a command with its children, and the seconds on the clock."""
    folder.mkdir(exist_ok=True)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    run = subprocess.run(command, cwd=folder, env=os.environ | threads, capture_output=True)
    if run.returncode:
        sys.exit(run.stderr.decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), time.perf_counter() - start


def job_seconds(folder: Path) -> dict[tuple[str, str], float]:
    """Read each job's time on the clock from Snakemake's own records."""
    paths = (path for path in (folder / ".snakemake/metadata").rglob("*") if path.is_file())
    records = (json.loads(path.read_text()) for path in paths)
    return {(r["rule"], r["log"][0]): r["endtime"] - r["starttime"] for r in records}


def reduced_config(datasets: list[str], replicates: int) -> dict:
    config = yaml.safe_load((ROOT / "config.yaml").read_text()) | {"replicates": replicates}
    for names in config["tables"].values():
        names[:] = [name for name in names if name in datasets or datasets == ["all"]]
    return config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--datasets", nargs="+", default=["model1", "model4", "boston", "abalone"])
    parser.add_argument("--replicates", type=int, default=30)
    parser.add_argument("--loop", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.loop:
        plain_loop(json.loads(options.loop.read_text()))
        return

    with tempfile.TemporaryDirectory() as scratch:
        config, loop, flow = (Path(scratch, name) for name in ("config.json", "loop", "workflow"))
        looping = [sys.executable, Path(__file__).resolve(), "--loop", config]
        snakemake = [sys.executable, "-m", "snakemake", *TARGETS, "-s", ROOT / "Snakefile"]
        snakemake += ["--configfile", config]

        config.write_text(json.dumps(reduced_config(["model1"], 1)))
        timed(looping, Path(scratch, "compile"))  # neither side pays for numba's compilation
        config.write_text(json.dumps(reduced_config(options.datasets, options.replicates)))
        loop_cpu, _ = timed(looping, loop)
        cpu, clock = timed(snakemake, flow)
        _, idle = timed(snakemake, flow)

        for table in flow.glob("results/table*.md"):
            if table.read_text() != (loop / "results" / table.name).read_text():
                sys.exit(f"The loop's {table.name} differs from the workflow's.")
        jobs = job_seconds(flow)
        (rule, log), longest = max(jobs.items(), key=lambda job: job[1])
        size = sum(path.stat().st_size for path in flow.glob("results/**/*"))

    print(f"plain loop       {loop_cpu:7.1f} s of CPU")
    print(f"workflow         {cpu:7.1f} s of CPU, {clock:.1f} s on the clock, {len(jobs)} jobs")
    print(f"ratio            {cpu / loop_cpu:7.2f}")
    print(f"nothing to do    {idle:7.1f} s")
    print(f"longest job      {longest:7.1f} s ({rule}, {Path(log).parts[2]})")
    print(f"results/         {size / 1e9:7.2f} GB")


if __name__ == "__main__":
    main()
