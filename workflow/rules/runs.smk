"""What happens before the first job and after the last."""

import hashlib
import os

from snakemake.utils import available_cpu_count

from kcagg.reading.limits import memory_limit

CACHE = Path(resolved["cache"], "machines").resolve()
TOKEN = runs.Token(RECORDS, RESULTS)
ENVIRONMENT = ROOT / "environment.yml"
CONFIG_CHECKSUM = hashlib.sha256(json.dumps(resolved).encode()).hexdigest()
CONFIG_FILES = {path: checksum([path]) for path in workflow.configfiles}

# The config's cache is used even where the user has one of their own, which free_cache must spare.
os.environ.update(SNAKEMAKE_OUTPUT_CACHE=str(CACHE))

if workflow.is_main_process:
    TOKEN.create()
    # A job refuses a config that differs from this one, and code that is newer than this run.
    os.environ.update(KCAGG_CONFIG_CHECKSUM=CONFIG_CHECKSUM, KCAGG_STARTED=str(STARTED))
elif os.getenv("KCAGG_CONFIG_CHECKSUM", CONFIG_CHECKSUM) != CONFIG_CHECKSUM:
    edited = max(CONFIG_FILES, key=os.path.getmtime)
    sys.exit(f"The config {edited} was edited while this job was queued. Run snakemake again.")

if workflow.deployment_settings.deployment_method:
    ENVIRONMENT = runs.locate_environment(ENVIRONMENT, RECORDS)


envvars:
    "KCAGG_CONFIG_CHECKSUM",
    "KCAGG_STARTED",


def keep_within_memory(jobs):
    """Start no more jobs than fit in this computer's memory, and refuse one that never will."""
    if "mem_mb" not in workflow.global_resources:
        workflow.register_resource("mem_mb", memory_limit() // 10**6)
        workflow.scheduler.global_resources["mem_mb"] = memory_limit() // 10**6
    limit = workflow.global_resources["mem_mb"].value
    for job in jobs:
        if "dataset" in job.wildcards.keys() and job.rule.name != "score_rmse":
            step = job.rule.name if job.rule.name.startswith("fit_") else "data"
            step = "aggregation" if "m" in job.wildcards.keys() else step
            if (needed := cost(step, job.wildcards).megabytes) > limit:
                dataset = split_of(job.wildcards)
                sys.exit(
                    f"Config error in datasets.{dataset.name}: {job.rule.name} on "
                    f"{dataset.shape['rows']:,} rows needs about {needed:,} MB of memory, but "
                    f"{limit:,} MB are available. Use fewer rows or machines, or a cluster."
                )


def start_run():
    jobs = list(workflow.dag.needrun_jobs())
    if not any(job.output for job in jobs):
        return
    if not workflow.local_exec:
        # The default profile's `cores: all` counts the login node's, and must not limit the jobs.
        if workflow.cores == available_cpu_count():
            workflow.global_resources["_cores"] = None
    elif not workflow.touch:
        keep_within_memory(jobs)
        # Snakemake's limit on jobs per second starts one more endless timer for each finished job.
        # With hundreds of jobs, those timers take a whole core.
        workflow.scheduler.job_rate_limiter = None
    # Snakemake makes the cached files writable by all, so their folder is what protects them.
    CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    TOKEN.start_run()
    runs.record_run(design)
    for dataset in design.files:
        for note in dataset.shape["notes"]:
            logger.warning(f"{dataset.name}: {note}")
    for job in jobs:
        for path in map(Path, job.output):
            runs.remove_partial_files(path)
            # If the run fails, no earlier config's table may stand in for one that it owes.
            if not workflow.touch and "dataset" not in job.wildcards.keys():
                path.unlink(missing_ok=True)


onstart:
    start_run()


onerror:
    for path, before in CONFIG_FILES.items():
        if not os.path.exists(path) or checksum([path]) != before:
            logger.error(f"The config {path} was edited during the run. Queued jobs refuse that.")
