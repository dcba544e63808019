# snakemake --profile profiles/slurm. Name your site's account and partition as docs/scale.md shows.
executor: slurm
jobs: 100
latency-wait: 60
default-resources:
  mem_mb: 1000
  runtime: 120
