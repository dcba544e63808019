"""What the terminal says of the battery tests at the end of a build."""

from collections import Counter

from scripts.formats.records import read_rows
from scripts.reporting.prose import count, listed
from scripts.workflow.summary_lines import Line

SHOWN = 3
QUARANTINE = "processed/battery/quarantine.parquet"


def verdict(path: str) -> list[Line]:
    tests = read_rows(path)
    records, repeats, conflicts = (
        sum(int(test[name]) for test in tests) for name in ("records", "duplicates", "conflicts")
    )
    lines = [Line(f"{count(len(tests), 'test')}, {count(records, 'record')} kept; {repeats:,} were repeats.")]
    if conflicts:
        lines.append(Line(f"{count(conflicts, 'record')} in conflict with another", QUARANTINE))
    return lines


def cells(path: str) -> list[Line]:
    rows = read_rows(path)
    cycles, complete = (sum(int(row[name]) for row in rows) for name in ("cycles", "complete_cycles"))
    worn = sum(row["reached_80_pct"] == "true" for row in rows)
    life = f"{count(worn, 'cell has', 'cells have')} fallen under 80%" if worn else "No cell has fallen under 80%"
    lines = [Line(f"{count(cycles, 'cycle')}, {complete:,} complete. {life}", path)]
    if undated := sum(row["clock"] != "dated" for row in rows):
        lines.append(Line(f"{count(undated, 'test lacks', 'tests lack')} a date or a time of day", path))
    return lines


def set_aside(path: str) -> list[Line]:
    files = read_rows(path)
    unread = [file for file in files if file["problem"]]
    lines = [Line(f"Left out raw/{file['file']}: {file['problem']}") for file in unread[:SHOWN]]
    if len(unread) > SHOWN:
        lines.append(Line(f"Left out {count(len(unread) - SHOWN, 'more file')}", path))
    if rows := sum(int(file["quarantined"]) for file in files):
        lines.append(Line(f"{count(rows, 'row')} quarantined", QUARANTINE))
    return lines


def repairs(path: str) -> list[Line]:
    kinds = Counter(row["repair"] for row in read_rows(path))
    commonest = listed([kind for kind, _ in kinds.most_common()], SHOWN)
    return (
        [Line(f"{count(kinds.total(), 'repair or doubt', 'repairs or doubts')} ({commonest})", path)] if kinds else []
    )
