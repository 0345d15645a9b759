"""The default study's cost, beside that of another checkout of kcagg.

    python benchmarks/workflow.py [--beside CHECKOUT] [--configfile OVERLAY] [--keep FOLDER]

It reports the CPU time and the disk of a run from nothing, the time of a run with nothing to do,
and how much faster 24 cores would be than one. CHECKOUT must have its own `.venv`.

The speed-up comes from replaying the workflow's jobs, each with the CPU time in its log.
Snakemake's own start comes before them all, and its work for each job is done one job at a time.
"""

import argparse
import heapq
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
CORES = 24


class Job(NamedTuple):
    rule: str
    seconds: float
    after: set[str]


class Timing(NamedTuple):
    cpu: float
    clock: float


def snakemake(checkout: Path, folder: Path, *arguments: object) -> Timing:
    """Run a checkout's workflow in a folder, and time it with all its jobs."""
    python = sys.executable if checkout == ROOT else checkout / ".venv/bin/python"
    command = [python, "-m", "snakemake", "-s", checkout / "Snakefile", *map(str, arguments)]
    folder.mkdir(exist_ok=True)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr[-5000:])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(sum(after[:2]) - sum(before[:2]), time.perf_counter() - start)


def read_jobs(folder: Path) -> dict[str, Job]:
    """Read the jobs from the run's own log, and name each by its log file."""
    text = max(folder.glob(".snakemake/log/*"), key=lambda path: path.stat().st_size).read_text()
    found = re.findall(r"rule (\w+):\n +input: (.*)\n +output: (.*)\n +log: (.*)", text)
    makers = {path: log for _, _, outputs, log in found for path in outputs.split(", ")}
    return {
        log: Job(
            rule,
            float(re.findall(r"took ([\d.]+) s of CPU", (folder / log).read_text())[-1]),
            {makers[path] for path in inputs.split(", ") if path in makers},
        )
        for rule, inputs, _, log in found
    }


def replay(jobs: dict[str, Job], cores: int, start: float, per_job: float) -> float:
    """Return when the last job ends. Ready jobs begin in the order that the real run gave them."""
    waiting, running, done, now = dict(jobs), [], set(), start
    while waiting or running:
        ready = next((name for name, job in waiting.items() if job.after <= done), None)
        if ready and len(running) < cores:
            now += per_job
            heapq.heappush(running, (now + waiting.pop(ready).seconds, ready))
        else:
            now = max(now, running[0][0])
        while running and running[0][0] <= now:
            done.add(heapq.heappop(running)[1])
    return now


def gigabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.glob("results/**/*")) / 1e9


def report(folder: Path, whole: Timing, idle: Timing) -> None:
    jobs = read_jobs(folder)
    in_jobs = sum(job.seconds for job in jobs.values())
    per_job = max(whole.cpu - in_jobs - idle.cpu, 0) / len(jobs)
    one, many = (replay(jobs, cores, idle.cpu, per_job) for cores in (1, CORES))
    print(f"this checkout  {whole.cpu:6.1f} s of CPU, {whole.clock:.0f} s on the clock")
    for rule in dict.fromkeys(job.rule for job in jobs.values()):
        own = [job.seconds for job in jobs.values() if job.rule == rule]
        print(f"  {rule:20} {sum(own):6.1f} s in {len(own):3} jobs, the longest {max(own):.1f} s")
    print(f"  {'Snakemake':20} {whole.cpu - in_jobs:6.1f} s")
    print(f"results/       {gigabytes(folder):6.2f} GB")
    print(f"nothing to do  {idle.cpu:6.1f} s of CPU, {idle.clock:.1f} s on the clock")
    print(f"{CORES} cores       {one / many:6.1f} times faster: {many:.1f} s against {one:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--beside", type=Path, help="another checkout, to time in the same run")
    parser.add_argument("--configfile", type=Path, help="an overlay, in place of the whole study")
    parser.add_argument("--keep", type=Path, help="a new folder to run in, and to keep")
    options = parser.parse_args()
    overlay = ["--configfile", options.configfile.resolve()] if options.configfile else []
    with tempfile.TemporaryDirectory() as scratch:
        # A small study comes first, so that neither side pays for numba's compilation.
        warm_up = Path(scratch, "warm_up.json")
        tables = {"table1": ["model1"], "table2": ["abalone"]}
        warm_up.write_text(json.dumps({"replicates": 1, "dimensions": [2, 100], "tables": tables}))
        ours, theirs = options.keep or Path(scratch, "ours"), Path(scratch, "theirs")
        snakemake(ROOT, Path(scratch, "warm_ours"), "tables", "--configfile", warm_up)
        whole = snakemake(ROOT, ours, *overlay)
        report(ours, whole, idle=snakemake(ROOT, ours, *overlay))
        if options.beside:
            other = options.beside.resolve()
            snakemake(other, Path(scratch, "warm_theirs"), "tables", "--configfile", warm_up)
            cpu = snakemake(other, theirs, *overlay).cpu
            print(f"the other      {cpu:6.1f} s of CPU, {gigabytes(theirs):.2f} GB")
            print(f"ratio          {whole.cpu / cpu:6.2f}")


if __name__ == "__main__":
    main()
