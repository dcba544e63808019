"""Formats that a lab has and we do not read, so that a refusal can say how to export them."""

from dataclasses import dataclass

from scripts.errors import Refusal


@dataclass(frozen=True)
class Foreign:
    name: str
    remedy: str
    endings: tuple[str, ...] = ()
    marks: tuple[bytes, ...] = ()  # one of which stands in its first bytes


FIRST_BYTES = 24
FOREIGN = [
    Foreign("a Landt .ccs or .cex file", "Export its records as Excel or text with Landt's LANDdt.", (".ccs", ".cex")),
    Foreign(
        "a Gamry .DTA file",
        "Export its curve from Echem Analyst as CSV, headed `Test Time / s`, `Voltage / V` and `Current / A`.",
        (".dta",),
        (b"EXPLAIN\r", b"EXPLAIN\n"),
    ),
    Foreign(
        "a BioLogic file of settings or graphs, with no records",
        "Keep only the .mpr or .mpt files under raw/battery/.",
        (".mps", ".mgr", ".mpl"),
        (b"-LAB SETTING FILE",),
    ),
    Foreign("a MATLAB file", "Export it as CSV in Battery Data Format.", (".mat",), (b"MATLAB 5.0", b"MATLAB 7.3")),
]


def refuse_foreign(file: str, start: bytes) -> None:
    name = file.lower().removesuffix(".gz")
    for foreign in FOREIGN:
        if name.endswith(foreign.endings) or any(mark in start[:FIRST_BYTES] for mark in foreign.marks):
            raise Refusal(f"it is {foreign.name}, which Tagmill does not read. {foreign.remedy}")
