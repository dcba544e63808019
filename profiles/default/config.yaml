cores: all
scheduler: greedy
# A killed build resumes with the same command: its unfinished jobs run again, and Snakemake's lock files,
# which would outlive it, give way to a lock that dies with the process (scripts/workflow/locks.py).
rerun-incomplete: true
nolock: true
