"""Which captures share a job, and which other captures a job's validation depends on."""

from collections.abc import Callable

# A job costs about a second to start, so many small files are taken this many at a time.
BATCH_FILES = 16
SMALL_BYTES = 16 * 2**20


def batches(sizes: dict[str, int]) -> dict[str, list[str]]:
    """The files of each job, by the job's name. Only whole batches are made, so a new file joins no earlier job."""
    jobs, small = {}, list[str]()
    for name, size in sizes.items():
        jobs[name] = [name]
        small = [*small, name] if size <= SMALL_BYTES and len(sizes) > 2 * BATCH_FILES else []
        if len(small) == BATCH_FILES:
            jobs[f"{small[0]}+{BATCH_FILES - 1}"] = [jobs.pop(member)[0] for member in small]
            small = []
    return jobs


def context(names: list[str], opens_with_birth: Callable[[str], bool]) -> dict[str, list[str]]:
    """For each job, those whose headers its validation needs, so that a new file leaves the earlier ones alone.

    They are the captures that may hold the birth that governs its first lines, and the first capture and the
    previous one, which tell since when a broker may have queued messages.
    """
    opening = [opens_with_birth(name) for name in names]
    first = opening.index(True) if any(opening) else len(names) - 1
    needed, latest = {}, 0
    for index, name in enumerate(names):
        latest = index if opening[index] else latest
        positions = {0, max(index - 1, 0), *range(latest, max(index, first) + 1)}
        needed[name] = [names[position] for position in sorted(positions)]
    return needed
