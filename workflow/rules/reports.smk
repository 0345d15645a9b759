TABLES, FIGURES = [], []

for table, datasets in study.tables.items():
    scores = study.score_files(table)
    paper = {name: study.datasets[name].paper for name in datasets}
    csv, md, tex, html = tables = [
        study.results / f"{table}.{suffix}" for suffix in ("csv", "md", "tex", "html")
    ]
    rmse_png, rmse_pdf, time_png, time_pdf = figures = [
        study.results / f"{figure}.{suffix}"
        for figure in study.figures(table)
        for suffix in ("png", "pdf")
    ]
    TABLES += tables
    FIGURES += figures

    rule:
        """Average a table's scores over replicates."""
        name:
            f"write_{slug(table)}"
        input:
            scores=list(scores.values()),
            stamp=study.publish("write_table", tables, scores, paper),
        output:
            csv=reported(csv, "table_csv", "Tables", table, "tidy, with the paper's values"),
            html=reported(html, "table", "Tables", table, "wide layout"),
            md=md,
            tex=tex,
        params:
            scores=literally(scores),
            paper=literally(paper),
        localrule: True
        log:
            LOGS / f"write_{slug(table)}.log",
        conda:
            ENVIRONMENT
        script:
            "../scripts/write_table.py"

    rule:
        """Draw a table's errors and running times."""
        name:
            f"draw_{slug(table)}"
        input:
            scores=list(scores.values()),
            stamp=study.publish("draw_figures", figures, scores),
        output:
            rmse=[reported(rmse_png, "rmse", "Figures", table, "test RMSE"), rmse_pdf],
            time=[reported(time_png, "time", "Figures", table, "running time"), time_pdf],
        params:
            scores=literally(scores),
        localrule: True
        log:
            LOGS / f"draw_{slug(table)}.log",
        conda:
            ENVIRONMENT
        script:
            "../scripts/draw_figures.py"


rule collect_scores:
    """List the score of every dataset, replicate and method."""
    input:
        scores=list(study.score_files().values()),
        stamp=study.publish("collect_scores", [study.results / "scores.csv"], study.score_files()),
    output:
        csv=reported(study.results / "scores.csv", "scores", "Tables", "all", "every replicate"),
    params:
        scores=literally(study.score_files()),
    localrule: True
    log:
        LOGS / "collect_scores.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/collect_scores.py"


rule tables:
    """Write the tables alone."""
    input:
        TABLES,


rule figures:
    """Draw the figures alone."""
    input:
        FIGURES,
