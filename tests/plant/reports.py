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
FOR_A_MANAGER = ["Key figures", "Disturbances", "Sensors to mend", "The data"]


def valid_report(folder):
    """The report's text, once it has its sections, its length and no value that was missing."""
    report = folder.read("REPORT.md")
    headings = re.findall("^## (.*)", report, re.MULTILINE)
    if "stream" in folder.read("processed/kinds.json")["sources"]:
        assert headings == SECTIONS
    else:
        assert [each for each in headings if not re.match("Events|Downtime|Fleets", each)] == FOR_A_MANAGER
        assert not re.search(r"does not apply|lost message|availab|E\d{8}-", report)
    assert len(report.split()) <= 1100
    assert not re.search(r"\b(None|nan|inf)\b(?! found|:)|<b>", report)
    return report
