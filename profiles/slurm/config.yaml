# snakemake --profile profiles/slurm
# Each rule asks for memory and time by its dataset's size, and for more at each retry.
executor: slurm
jobs: 100
retries: 2
latency-wait: 60  # seconds for a shared file system to show a finished job's output

# How many jobs of a group share one submission, and run side by side in it.
group-components:
  splits: 4
  machines: 4
  aggregation: 2
  bounds: 2
  ensembles: 4

# Where the cluster needs them:
# default-resources:
#   slurm_account: my_project
#   slurm_partition: short
