rule aggregate_predictions:
    """Project to each size, tune the bandwidth and score on the test rows."""
    input:
        unpack(machine_files),
        splits=split_files,
    output:
        scores=study.cache / "{dataset}/aggregation-{digest}/{block}_{sizes}.json",
    params:
        method=lambda w: plan_of(w).method,
        seed=study.config["seed"],
        dataset=lambda w: plan_of(w).name,
        machines=lambda w, input: list(by_family(w, input).values()),
        replicates=block_of,
        dimensions=lambda w: parse_sizes(w.sizes),
    wildcard_constraints:
        digest=current(plan.aggregation for plan in PLANS.values()),
    group:
        "aggregation"
    threads: study.config["aggregation"]["n_jobs"]
    resources:
        mem_mb=memory(aggregation_stage),
        runtime=runtime(aggregation_stage),
    log:
        LOGS / "{dataset}/aggregation-{digest}/{block}_{sizes}.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/aggregate_predictions.py"


rule score_dataset:
    """Gather one dataset's score for every replicate and method."""
    input:
        unpack(machine_files),
        aggregations=lambda w: plan_of(w).aggregation_files(),
    output:
        scores=study.cache / "{dataset}/scores-{digest}.json",
    params:
        machines=by_family,
        replicates=study.config["replicates"],
        dimensions=lambda w: plan_of(w).dimensions,
    wildcard_constraints:
        digest="|".join(plan.scores_digest for plan in PLANS.values()),
    localrule: True
    log:
        LOGS / "{dataset}/scores-{digest}.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/score_dataset.py"
