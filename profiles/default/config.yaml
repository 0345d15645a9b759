cores: all
scheduler: greedy
# Files are named by digests of their settings and code, so Snakemake need not compare those.
rerun-triggers: [mtime]
rerun-incomplete: true
