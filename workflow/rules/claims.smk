from kcagg.study.blocks import sized_files
from kcagg.study.claims.rules import BOUND_REPLICATES
from kcagg.study.digests import digest

BOUND_DIGESTS = {
    plan.slug: digest([s.digest for s in plan.machines.values()], study.code("measure_bounds"))
    for plan in PLANS.values()
}
BOUNDS = {
    name: sized_files(
        plan.folder / f"bounds-{BOUND_DIGESTS[plan.slug]}",
        min(BOUND_REPLICATES, study.config["replicates"]),
        BOUND_REPLICATES,
        [m for m in plan.dimensions if m],
    )
    for name, plan in study.datasets.items()
}
CLAIMS = [study.results / f"claims.{suffix}" for suffix in ("csv", "md", "png", "pdf")]
PAPER_NAMES = {name: plan.paper for name, plan in study.datasets.items()}


rule measure_bounds:
    """Measure what projection does to distances and predictions."""
    input:
        unpack(machine_files),
        splits=split_files,
    output:
        bounds=study.cache / "{dataset}/bounds-{digest}/{block}_{sizes}.json",
    params:
        seed=study.config["seed"],
        dataset=lambda w: plan_of(w).name,
        machines=lambda w, input: list(by_family(w, input).values()),
        replicates=block_of,
        dimensions=lambda w: parse_sizes(w.sizes),
    wildcard_constraints:
        digest="|".join(BOUND_DIGESTS.values()),
    group:
        "bounds"
    resources:
        mem_mb=memory(aggregation_stage),
        runtime=runtime(aggregation_stage),
    log:
        LOGS / "{dataset}/bounds-{digest}/{block}_{sizes}.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/measure_bounds.py"


rule judge_claims:
    """Put the paper's claims beside what this run measured."""
    input:
        scores=list(study.score_files().values()),
        bounds=[path for paths in BOUNDS.values() for path in paths],
        stamp=study.publish("judge_claims", CLAIMS, study.score_files(), BOUND_DIGESTS, PAPER_NAMES),
    output:
        csv=reported(CLAIMS[0], "claims", "Claims", "all", "verdicts"),
        md=CLAIMS[1],
        figure=[reported(CLAIMS[2], "bounds", "Claims", "all", "the two bounds"), CLAIMS[3]],
    params:
        scores=literally(study.score_files()),
        bounds=literally(BOUNDS),
        paper=literally(PAPER_NAMES),
    localrule: True
    log:
        LOGS / "judge_claims.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/judge_claims.py"
