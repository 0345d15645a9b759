# The claims are about the paper's method, on the datasets whose tables have it.
CLAIMED = {row.dataset.name for row in design.scores if row.method == PAPER_METHOD}
CLAIM_ROWS = [
    row for row in design.scores if row.dataset.name in CLAIMED and row.method in (None, PAPER_METHOD)
]
PROJECTED = {row.dataset.folder: row.dataset for row in CLAIM_ROWS if row.m}


rule measure_bounds:
    """Measure what projection does to distances and predictions."""
    input:
        machines=lambda w: machine_files(split_of(w), bound_blocks(split_of(w))),
        splits=lambda w: files(
            rules.split_dataset.output.splits, split_of(w), bound_blocks(split_of(w))
        ),
        code=code_of("measure_bounds"),
    output:
        bounds=DATASET / "bounds.csv",
    params:
        settings=settings_of(bounds_settings),
        code=checksums_of("measure_bounds"),
        versions=versions_of("measure_bounds"),
    group:
        grouped("diagnostics")
    priority: 1
    resources:
        mem_mb=memory("aggregation"),
        runtime=runtime("aggregation"),
    log:
        LOGS / "{dataset}/measure_bounds.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/measure_bounds.py"


rule judge_claims:
    """Put the paper's claims beside what this run measured."""
    input:
        scores=lambda w: score_files(CLAIM_ROWS),
        bounds=lambda w: expand(
            rules.measure_bounds.output.bounds,
            dataset=[folder for folder, dataset in PROJECTED.items() if bound_sizes(dataset)],
        ),
        paper_tables=PAPER_TABLES,
        code=code_of("judge_claims"),
    output:
        csv=reported(RESULTS / "claims.csv", "claims", "Claims", "all", "verdicts"),
        md=RESULTS / "claims.md",
        png=reported(RESULTS / "claims.png", "bounds", "Claims", "all", "the two bounds"),
        pdf=RESULTS / "claims.pdf",
    params:
        settings=lambda w: describe_scores(
            CLAIM_ROWS,
            paper=describe_paper(CLAIM_ROWS),
            bound_counts=[
                (dataset.name, bound_replicates() * len(bound_sizes(dataset)))
                for dataset in PROJECTED.values()
                if bound_sizes(dataset)
            ],
        ),
        code=checksums_of("judge_claims"),
        versions=versions_of("judge_claims"),
        paper_tables=checksum([PAPER_TABLES]),
    localrule: True
    log:
        LOGS / "judge_claims.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/judge_claims.py"
