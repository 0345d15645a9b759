STEP = "{method}/m={m}/replicates={replicates}"


rule project_predictions:
    """Project the machines' predictions to m columns; m=full leaves them as they are."""
    input:
        machines=lambda w: machine_files(split_of(w), [w.replicates]),
        splits=split_file,
        code=code_of("project_predictions", settings.projecting),
    output:
        projection=temp(DATASET / "projections" / f"{STEP}.npz"),
    params:
        settings=settings_of(settings.projecting),
        code=checksums_of("project_predictions", settings.projecting),
        versions=versions_of("project_predictions", settings.projecting),
    group:
        grouped("aggregation")
    resources:
        mem_mb=memory("aggregation"),
        runtime=runtime("aggregation"),
    log:
        LOGS / "{dataset}/project_predictions" / f"{STEP}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/project_predictions.py"


rule tune_bandwidth:
    """Tune the bandwidth on the aggregation rows, and take the kernel average at the test rows."""
    input:
        projection=rules.project_predictions.output.projection,
        splits=split_file,
        code=code_of("tune_bandwidth", settings.tuning),
    output:
        aggregated=DATASET / "bandwidths" / f"{STEP}.npz",
    params:
        settings=settings_of(settings.tuning),
        code=checksums_of("tune_bandwidth", settings.tuning),
        versions=versions_of("tune_bandwidth", settings.tuning),
    group:
        grouped("aggregation")
    threads: lambda w: design.methods[w.method]["n_jobs"]
    priority: 1  # This frees the temporary projection before another is made.
    resources:
        mem_mb=memory("aggregation"),
        runtime=runtime("aggregation"),
    log:
        LOGS / "{dataset}/tune_bandwidth" / f"{STEP}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/tune_bandwidth.py"


rule apply_estimator:
    """Fit a method's estimator in place of the kernel average, and predict the test rows."""
    input:
        projection=rules.project_predictions.output.projection,
        splits=split_file,
        code=code_of("apply_estimator", settings.estimating),
    output:
        aggregated=DATASET / "estimates" / f"{STEP}.npz",
    params:
        settings=settings_of(settings.estimating),
        code=checksums_of("apply_estimator", settings.estimating),
        versions=versions_of("apply_estimator", settings.estimating),
    group:
        grouped("aggregation")
    threads: lambda w: design.methods[w.method]["n_jobs"]
    priority: 1  # This frees the temporary projection before another is made.
    resources:
        mem_mb=memory("aggregation"),
        runtime=runtime("aggregation"),
    log:
        LOGS / "{dataset}/apply_estimator" / f"{STEP}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/apply_estimator.py"


rule score_rmse:
    """Compare a method's predictions with the test responses, which it has never seen."""
    input:
        aggregated=aggregated_file,
        test_responses=test_responses_file,
        code=code_of("score_rmse"),
    output:
        rmse=DATASET / "rmse" / f"{STEP}.csv",
    params:
        code=checksums_of("score_rmse"),
        versions=versions_of("score_rmse"),
    group:
        grouped("aggregation")
    priority: 1
    resources:
        mem_mb=memory("scores"),
        runtime=runtime("scores"),
    log:
        LOGS / "{dataset}/score_rmse" / f"{STEP}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/score_rmse.py"
