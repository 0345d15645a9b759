from kcagg.study.blocks import block_name, sized_files
from kcagg.study.comparison.stage import plan_ensembles

COMPARED = study.config["comparison"]["replicates"]
COMPARISON = [study.results / f"comparison.{suffix}" for suffix in ("csv", "png", "pdf")]
ENSEMBLES = {
    plan.slug: plan_ensembles(plan, COMPARED, study.code("score_ensembles"))
    for plan in PLANS.values()
}
ENSEMBLE_FILES = {
    name: [
        str(ENSEMBLES[plan.slug].folder / f"{block_name(range(r, r + 1))}.json")
        for r in range(COMPARED)
    ]
    for name, plan in study.datasets.items()
}
UNPROJECTED_FILES = {
    name: sized_files(plan.aggregation.folder, COMPARED, plan.aggregation.block_size, [None])
    for name, plan in study.datasets.items()
}


rule score_ensembles:
    """Cross-fit the machines, combine them in each way and score on the test rows."""
    output:
        scores=study.cache / "{dataset}/ensembles-{digest}/{block}.json",
    params:
        source=lambda w: plan_of(w).source,
        checksum=lambda w: plan_of(w).checksum,
        machines=lambda w: plan_of(w).families,
        scale=lambda w: plan_of(w).scale,
        replicates=block_of,
    wildcard_constraints:
        digest=current(ENSEMBLES.values()),
    group:
        "ensembles"
    resources:
        mem_mb=memory(lambda w: ENSEMBLES[w.dataset]),
        runtime=runtime(lambda w: ENSEMBLES[w.dataset]),
    log:
        LOGS / "{dataset}/ensembles-{digest}/{block}.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/score_ensembles.py"


rule write_comparison:
    """Put the paper's method and the usual ensembles beside the hybrid."""
    input:
        ensembles=[path for paths in ENSEMBLE_FILES.values() for path in paths],
        aggregations=[path for paths in UNPROJECTED_FILES.values() for path in paths],
        stamp=study.publish(
            "write_comparison",
            COMPARISON,
            ENSEMBLE_FILES,
            [plan.aggregation.digest for plan in PLANS.values()],
        ),
    output:
        csv=COMPARISON[0],
        figure=[reported(COMPARISON[1], "comparison", "Comparison", "all", "RMSE"), COMPARISON[2]],
    params:
        ensembles=literally(ENSEMBLE_FILES),
        aggregations=literally(UNPROJECTED_FILES),
        replicates=COMPARED,
    localrule: True
    log:
        LOGS / "write_comparison.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/write_comparison.py"
