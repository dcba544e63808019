"""How the jobs get their memory."""

import os

# glibc hands a freed array back to the system at once, and the next is then cleared page by page. That is a third of
# the time of a job that works through long arrays. Other systems pass over these variables.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": 32 * 2**20, "MALLOC_TRIM_THRESHOLD_": 128 * 2**20}


def let_jobs_reuse_memory() -> None:
    for name, size in KEEP_FREED_MEMORY.items():
        os.environ.setdefault(name, str(size))
