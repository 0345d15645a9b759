FIGURES = {figure: table for table in design.tables for figure in design.figures(table)}
COMPARED = resolved["comparison"]["replicates"]


wildcard_constraints:
    table=one_of(design.tables),
    sweep=one_of(design.sweeps),
    figure=one_of(FIGURES),


rule write_table:
    """Average a table's scores over replicates, and pair each method with the reference."""
    input:
        scores=lambda w: score_files(design.tables[w.table]),
        paper_tables=PAPER_TABLES,
        code=code_of("write_table"),
    output:
        csv=reported(RESULTS / "{table}.csv", "table_csv", "Tables", "{table}", "tidy"),
        paired=reported(RESULTS / "{table}_paired.csv", "paired", "Tables", "{table}", "paired"),
        html=reported(RESULTS / "{table}.html", "table", "Tables", "{table}", "to read"),
        md=RESULTS / "{table}.md",
        tex=RESULTS / "{table}.tex",
    params:
        settings=lambda w: describe_scores(
            design.tables[w.table],
            paper=describe_paper(design.tables[w.table]),
            name=w.table,
            caption=resolved["tables"][w.table].get("caption"),
            reference=design.reference(w.table),
        ),
        code=checksums_of("write_table"),
        versions=versions_of("write_table"),
        paper_tables=checksum([PAPER_TABLES]),
    localrule: True
    log:
        LOGS / "write_table/{table}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/write_table.py"


rule draw_boxplots:
    """Draw a table's errors, or its running times."""
    input:
        scores=lambda w: score_files(design.tables[FIGURES[w.figure]]),
        code=code_of("draw_boxplots"),
    output:
        png=reported(RESULTS / "{figure}.png", "boxplots", "Figures", "{figure}", "boxplots"),
        pdf=RESULTS / "{figure}.pdf",
    params:
        settings=lambda w: describe_scores(
            design.tables[FIGURES[w.figure]], time=w.figure == design.figures(FIGURES[w.figure])[1]
        ),
        code=checksums_of("draw_boxplots"),
        versions=versions_of("draw_boxplots"),
    localrule: True
    log:
        LOGS / "draw_boxplots/{figure}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/draw_boxplots.py"


rule draw_differences:
    """Draw each method's paired difference from a table's reference."""
    input:
        scores=lambda w: score_files(design.tables[w.table]),
        code=code_of("draw_differences"),
    output:
        png=reported(RESULTS / "{table}_paired.png", "paired", "Figures", "{table}", "paired"),
        pdf=RESULTS / "{table}_paired.pdf",
    params:
        settings=lambda w: describe_scores(
            design.tables[w.table], reference=design.reference(w.table)
        ),
        code=checksums_of("draw_differences"),
        versions=versions_of("draw_differences"),
    localrule: True
    log:
        LOGS / "draw_differences/{table}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/draw_differences.py"


rule write_sweep:
    """Tabulate and draw the errors against the value that a sweep varies."""
    input:
        scores=lambda w: score_files(design.sweeps[w.sweep]),
        code=code_of("write_sweep"),
    output:
        csv=reported(RESULTS / "{sweep}.csv", "sweep", "Sweeps", "{sweep}", "tidy"),
        png=reported(RESULTS / "{sweep}.png", "sweep", "Sweeps", "{sweep}", "curves"),
        pdf=RESULTS / "{sweep}.pdf",
    params:
        settings=lambda w: describe_scores(
            design.sweeps[w.sweep], vary=resolved["sweeps"][w.sweep]["vary"]
        ),
        code=checksums_of("write_sweep"),
        versions=versions_of("write_sweep"),
    localrule: True
    log:
        LOGS / "write_sweep/{sweep}.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/write_sweep.py"


rule write_comparison:
    """Put the kernel average and the usual ensembles beside the hybrid, under both protocols."""
    input:
        scores=lambda w: score_files(design.comparison, COMPARED),
        code=code_of("write_comparison"),
    output:
        csv=RESULTS / "comparison.csv",
        png=reported(RESULTS / "comparison.png", "comparison", "Figures", "all", "comparison"),
        pdf=RESULTS / "comparison.pdf",
    params:
        settings=lambda w: describe_scores(
            design.comparison, COMPARED, reference=resolved["comparison"]["reference"]
        ),
        code=checksums_of("write_comparison"),
        versions=versions_of("write_comparison"),
    localrule: True
    log:
        LOGS / "write_comparison.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/write_comparison.py"


rule collect_scores:
    """List the score of every table's datasets, replicates and methods."""
    input:
        scores=lambda w: score_files(design.scores),
        code=code_of("collect_scores"),
    output:
        csv=reported(RESULTS / "scores.csv", "scores", "Tables", "all", "every replicate"),
    params:
        settings=lambda w: describe_scores(design.scores),
        code=checksums_of("collect_scores"),
        versions=versions_of("collect_scores"),
    localrule: True
    log:
        LOGS / "collect_scores.log",
    conda:
        str(ENVIRONMENT)
    script:
        "../scripts/collect_scores.py"


rule tables:
    """Write the tables alone."""
    input:
        expand(rules.write_table.output, table=design.tables),


rule figures:
    """Draw the tables' figures alone. Differences are drawn where a reference was chosen."""
    input:
        expand(rules.draw_boxplots.output, figure=FIGURES),
        expand(
            rules.draw_differences.output,
            table=[t for t, e in resolved["tables"].items() if e.get("reference", resolved["reference"])],
        ),


rule sweeps:
    """Run the sweeps alone."""
    input:
        expand(rules.write_sweep.output, sweep=design.sweeps),
