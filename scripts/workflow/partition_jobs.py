"""What a stage's plan tells Snakemake: the partitions that have a job of their own, which are all but the newest."""

from dataclasses import dataclass

JOBS_FILE = "jobs.json"  # in the plan's folder, by partition and in order
NEWEST = "newest"  # the rule that joins the others builds it, since any new data would rebuild both


@dataclass(frozen=True)
class PartitionJob:
    context: str  # a digest of it
    sources: list[str]
