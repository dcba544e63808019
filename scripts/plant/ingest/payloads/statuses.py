"""A payload's quality as a reading's status. The codes are those of docs/quality.md."""

import re

from scripts.plant.model.quality import (
    IGNITION,
    OPC_DA,
    OPC_UA,
    SWITCH,
    Severity,
    code_of,
    severity_of_status,
    severity_of_word,
)

GOOD = "Good"
CODE_IN_BRACKETS = re.compile(r".*\((0x[0-9A-Fa-f]+)\)")  # as Telegraf gives OPC UA's
CODE_KEYS = ("Code", "Symbol", "Quality", "value")  # of a quality that is an object
LEAST_UA_CODE = 2**16
DA_GOOD = (192, 216)


def tells_quality(value: object) -> bool:
    """Whether it can be little else."""
    if isinstance(value, dict):
        return not value.keys().isdisjoint(CODE_KEYS[:-1])
    if isinstance(value, str):
        return _in_words(value) is not None or code_of(value) in DA_GOOD
    return isinstance(value, bool) or (isinstance(value, int) and (value in DA_GOOD or value >= LEAST_UA_CODE))


def status_of(value: object, is_opc_ua: bool, good: tuple[str, ...]) -> str:
    """`good` are the entries that the user says are. Zero is good only where the field `is_opc_ua`."""
    while isinstance(value, dict):  # OPC UA's leaves out what is good
        value = next((value[key] for key in CODE_KEYS if key in value), None)
    if value is None:
        return GOOD
    entry = str(value)
    if good:
        severity: Severity | None = "Good" if entry.casefold() in map(str.casefold, good) else "Bad"
    elif (code := code_of(entry)) is None:
        severity = _in_words(entry)
    elif is_opc_ua or code >= LEAST_UA_CODE:
        severity = OPC_UA.severity(code) or OPC_DA.severity(code)
    else:  # 1 to 3 are good in some products, and bad in others
        severity = None if code in (1, 2, 3) else OPC_DA.severity(code) or IGNITION.severity(code)
    return GOOD if severity == GOOD else f"{severity or 'Quality'}_{entry[:40]}"


def _in_words(entry: str) -> Severity | None:
    if entry.lower() in SWITCH:
        return "Good" if SWITCH[entry.lower()] else "Bad"
    if code := CODE_IN_BRACKETS.fullmatch(entry):
        return severity_of_status(code[1])
    return None if code_of(entry) is not None else severity_of_status(entry) or severity_of_word(entry)
