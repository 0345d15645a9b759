rule simulate_dataset:
    """Draw a sample for each replicate, from one of the paper's models or from your own."""
    input:
        code=code_of("simulate_dataset", settings.simulation),
    output:
        data=DATASET / "data/replicates={replicates}.npz",
    params:
        settings=settings_of(settings.simulation),
        code=checksums_of("simulate_dataset", settings.simulation),
        versions=versions_of("simulate_dataset", settings.simulation),
    group:
        grouped("data")
    priority: 2
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    log:
        LOGS / "{dataset}/simulate_dataset/replicates={replicates}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/simulate_dataset.py"


rule load_dataset:
    """Read a table from its file, once for all replicates."""
    input:
        table=lambda w: design.datasets[w.dataset].entry["path"],
        code=code_of("load_dataset"),
    output:
        data=DATASET / "data/table.npz",
    params:
        settings=settings_of(settings.loading),
        code=checksums_of("load_dataset"),
        versions=versions_of("load_dataset"),
    group:
        grouped("data")
    priority: 2
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    log:
        LOGS / "{dataset}/load_dataset.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/load_dataset.py"


rule split_dataset:
    """Divide the rows among the machines, the aggregation and the test, and encode them."""
    input:
        data=data_file,
        code=code_of("split_dataset"),
    output:
        splits=DATASET / "splits/replicates={replicates}.npz",
        test_responses=DATASET / "splits/test_responses/replicates={replicates}.npz",
    params:
        settings=settings_of(settings.splitting),
        code=checksums_of("split_dataset"),
        versions=versions_of("split_dataset"),
    group:
        grouped("data")
    priority: 2
    resources:
        mem_mb=memory("data"),
        runtime=runtime("data"),
    log:
        LOGS / "{dataset}/split_dataset/replicates={replicates}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/split_dataset.py"


rule splits:
    """Stop after the splits."""
    input:
        lambda w: [
            files(rules.split_dataset.output.splits, dataset, [block])[0]
            for dataset in design.used_datasets
            for block in design.blocks(dataset)
        ],
