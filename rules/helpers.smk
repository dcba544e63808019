# Functions that several rule files use.


def if_timed(files):
    """For the results on how readings arrived. Without an arrival clock they are built only when asked for by name."""
    return files if plan.has_arrival_clock else []


def results_of(names):
    outputs = folder.each_own(*(path for name in names.split() for path in getattr(rules, name).output))
    return [path for path in outputs if not path.startswith(PARTITIONS)]
