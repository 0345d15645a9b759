# snakemake --profile profiles/slurm
# Each rule asks for memory and time by its dataset's size, and for more at each retry.
executor: slurm
jobs: 100
retries: 2
latency-wait: 60  # seconds for a shared file system to show a finished job's output

# How many chains of jobs share one submission. They run side by side in it, on a core each.
group-components:
  data: 5
  machines: 5
  aggregation: 5
  diagnostics: 5

# Where the cluster needs them:
# default-resources:
#   slurm_account: my_project
#   slurm_partition: short
