"""What the Slurm profile submits, as seen by stand-ins for Slurm's programs."""

import os
import re
import subprocess
from pathlib import Path

import pytest

PROFILE = ["--profile", Path(__file__).parents[2] / "profiles/slurm", "--retries", "0"]
PROFILE += ["--slurm-init-seconds-before-status-checks", "1"]
# This sbatch notes its options, lets the test act as if the job were queued, and then runs it.
SBATCH = """
echo "$@" >> submitted
test -e while_queued || exit 1
sh while_queued
for argument; do case $argument in --wrap=*) sh -c "${argument#--wrap=}" > job.log 2>&1;; esac; done
exit 1
"""


@pytest.fixture
def cluster(finished):
    folder = finished.folder / "bin"
    folder.mkdir()
    others = dict.fromkeys(
        ["sacct", "sacctmgr", "scancel", "scontrol", "squeue", "srun", "sshare"], ""
    )
    for name, code in (others | {"sbatch": SBATCH, "sinfo": "echo 'short*'"}).items():
        (folder / name).write_text(f"#!/bin/sh\n{code}")
        (folder / name).chmod(0o755)
    finished.env["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    return finished


def test_the_login_node_caps_neither_memory_nor_threads(cluster):
    asked = ["--set-resources", "fit_rf:mem_mb=20000000", "--set-threads", "fit_rf=999"]
    cluster.fail("machines", *PROFILE, *asked, machines={"rf": {"trees": [3, 4]}})
    submitted = (cluster.folder / "submitted").read_text()
    assert re.search(r"--mem[ =]20000000\b", submitted)
    assert "--cpus-per-task=999" in submitted


def test_a_dataset_too_big_for_the_login_node_is_submitted(cluster):
    cluster.fail("splits", *PROFILE, datasets={"sim": {"n": 10**10}}, replicates=1)
    assert int(re.search(r"--mem[ =](\d+)", (cluster.folder / "submitted").read_text())[1]) > 10**7


def test_a_queued_job_refuses_an_edited_config(cluster):
    (cluster.folder / "while_queued").write_text("echo 'seed: 1' >> overlay.yaml")
    output = cluster.fail("machines", *PROFILE, machines={"rf": {"trees": [3, 4]}})
    assert (
        "overlay.yaml was edited while this job was queued"
        in (cluster.folder / "job.log").read_text()
    )
    assert "overlay.yaml was edited during the run" in output


def test_the_default_study_takes_at_most_60_submissions(empty):
    command = empty.command("--dry-run", *PROFILE)[:-2]
    plan = subprocess.run(command, capture_output=True, text=True, check=True)
    assert 0 < len(re.findall(r"] Group job ", plan.stdout + plan.stderr)) <= 60
