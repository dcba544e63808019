"""What every REPORT.md must be, whatever it was built from."""

import re

SECTIONS = [
    "The three clocks",
    "What was collected",
    "What was filled",
    "The watermark",
    "Event time against processing time",
    "The disturbance",
]


def valid_report(folder):
    """The report's text, once it has its sections, its length and no value that was missing."""
    report = folder.read("REPORT.md")
    assert re.findall("^## (.*)", report, re.MULTILINE) == SECTIONS
    assert len(report.split()) <= 1100
    assert not re.search(r"\b(None|nan|inf)\b(?! found)|<b>", report)
    return report
