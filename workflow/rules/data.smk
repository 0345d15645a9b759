rule split_dataset:
    """Simulate or read a dataset, split it in three and encode its columns."""
    output:
        splits=study.cache / "{dataset}/splits-{digest}/{block}.npz",
    params:
        source=lambda w: plan_of(w).source,
        checksum=lambda w: plan_of(w).checksum,
        scale=lambda w: plan_of(w).scale,
        replicates=block_of,
    wildcard_constraints:
        digest=current(plan.splits for plan in PLANS.values()),
    group:
        "splits"
    resources:
        mem_mb=memory(split_stage),
        runtime=runtime(split_stage),
    log:
        LOGS / "{dataset}/splits-{digest}/{block}.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/split_dataset.py"


rule splits:
    """Stop after the splits."""
    input:
        [plan.splits.files() for plan in PLANS.values()],
