for family in study.families:

    rule:
        """Fit one family of machines, and predict the aggregation rows and the test rows."""
        name:
            f"fit_{slug(family)}"
        input:
            splits=split_files,
        output:
            predictions=study.cache / f"{{dataset}}/fit_{slug(family)}-{{digest}}/{{block}}.npz",
        params:
            family=literally(family),
            settings=family_settings(family),
            seed=study.config["seed"],
            dataset=lambda w: plan_of(w).name,
            replicates=block_of,
        wildcard_constraints:
            digest=current(p.machines[family] for p in PLANS.values() if family in p.machines),
        group:
            "machines"
        resources:
            mem_mb=memory(family_stage(family)),
            runtime=runtime(family_stage(family)),
        log:
            LOGS / f"{{dataset}}/fit_{slug(family)}-{{digest}}/{{block}}.log",
        conda:
            ENVIRONMENT
        script:
            "../scripts/fit_family.py"


rule machines:
    """Stop after the machines."""
    input:
        [plan.machine_files() for plan in PLANS.values()],
