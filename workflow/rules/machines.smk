HAS_PREDICTIONS = any(dataset.entry.get("predictions") for dataset in design.datasets.values())

for family in [*resolved["machines"], *[GIVEN] * HAS_PREDICTIONS]:

    rule:
        """Fit one family of machines, and predict the aggregation rows and the test rows."""
        name:
            f"fit_{slug(family)}"
        input:
            splits=rules.split_dataset.output.splits,
            code=code_of("fit_family", settings.fitting, family=family),
        output:
            machines=DATASET / "machines" / slug(family) / "replicates={replicates}.npz",
        params:
            settings=settings_of(settings.fitting, family=family),
            code=checksums_of("fit_family", settings.fitting, family=family),
            versions=versions_of("fit_family", settings.fitting, family=family),
            splits=split_checksum,
        cache: "omit-software"
        group:
            grouped("machines")
        priority: 1
        resources:
            mem_mb=memory(f"fit_{slug(family)}"),
            runtime=runtime(f"fit_{slug(family)}"),
        log:
            LOGS / "{dataset}" / f"fit_{slug(family)}" / "replicates={replicates}.log",
        conda:
            str(ENVIRONMENT)
        script:
            "../scripts/fit_family.py"


rule score_machines:
    """Score each family's best and worst machine on the test rows."""
    input:
        machines=lambda w: machine_files(split_of(w), [w.replicates]),
        splits=rules.split_dataset.output.splits,
        test_responses=rules.split_dataset.output.test_responses,
        code=code_of("score_machines"),
    output:
        rmse=DATASET / "machine_rmse/replicates={replicates}.csv",
    params:
        settings=lambda w: {"families": [slug(name) for name in design.families(split_of(w))]},
        code=checksums_of("score_machines"),
        versions=versions_of("score_machines"),
    group:
        grouped("diagnostics")
    resources:
        mem_mb=memory("scores"),
        runtime=runtime("scores"),
    log:
        LOGS / "{dataset}/score_machines/replicates={replicates}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/score_machines.py"


rule machines:
    """Stop after the machines."""
    input:
        lambda w: [
            path for d in design.used_datasets for path in machine_files(d, design.blocks(d))
        ],


rule free_cache:
    """Delete the cached machines of every config. The next run fits them again."""
    localrule: True
    log:
        LOGS / "free_cache.log",
    run:
        runs.free_cache(CACHE, RESULTS)
