"""What plants' quality codes mean. The sources are listed in docs/quality.md."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["Good", "Uncertain", "Bad"]
Codes = tuple[range | int, ...]
WORD_BITS, CODE_BITS = 16, 32


@dataclass(frozen=True)
class Scheme:
    """One product's codes. A column follows it if it has one of its `columns` as a name, or a `telling` code."""

    name: str
    good: Codes
    uncertain: Codes = ()
    bad: Codes = ()
    telling: Codes = ()  # which no other scheme reads in another way
    columns: tuple[str, ...] = ()  # in lower case, without punctuation
    significant: Callable[[int], int] = int  # the part of a code that counts

    def severity(self, code: int) -> Severity | None:
        by_severity: dict[Severity, Codes] = {"Good": self.good, "Uncertain": self.uncertain, "Bad": self.bad}
        return next((name for name, codes in by_severity.items() if _among(self.significant(code), codes)), None)

    def is_told_by(self, code: int) -> bool:
        return _among(self.significant(code), self.telling)


def _low_byte(code: int) -> int:
    """OPC DA leaves the next byte to the vendor. OPC HDA adds flags above that, but sets none to mean good."""
    return code & 0xFF if code & 0xFF and code < 2**30 else code


def _unless_from_hda(code: int) -> int:
    """A good status of OPC UA has no low bits without bit 10. With them it is OPC DA's, under HDA's flags."""
    return -1 if code < 2**30 and 0 < code & 0xFFFF < 2**10 else code


_DA_GOOD, _DA_UNCERTAIN, _DA_BAD = range(192, 220), range(64, 92), range(36)
# In OPC UA the top two of 32 bits are the severity. Of the low 16, bit 10 says that the rest are flags.
_UA_FLAGGED, _UA_GOOD, _UA_UNCERTAIN = range(2**10, 2**11), range(2**WORD_BITS, 2**30), range(2**30, 2**31)
_UA_BAD = range(2**31, 2**CODE_BITS)

OPC_UA = Scheme(
    "OPC UA",
    good=(0, _UA_FLAGGED, _UA_GOOD),
    uncertain=(_UA_UNCERTAIN,),
    bad=(_UA_BAD,),
    telling=(_UA_GOOD, _UA_UNCERTAIN, _UA_BAD),
    columns=("statuscode", "opcuastatus", "uastatus"),
    significant=_unless_from_hda,
)
OPC_DA = Scheme(
    "OPC DA",
    good=(_DA_GOOD,),
    uncertain=(_DA_UNCERTAIN,),
    bad=(_DA_BAD,),
    telling=(_DA_GOOD, _DA_UNCERTAIN, 24, 28),
    columns=("opcquality",),
    significant=_low_byte,
)
# Version 7 has OPC DA's codes and its own from 300. Version 8 has a range for each level, and may add UA's top bits.
IGNITION = Scheme(
    "Ignition",
    good=(2, range(192, 256), 320),
    uncertain=(range(64, 128), range(256, 300), 500, _UA_UNCERTAIN),
    bad=(range(64), range(300, 1024), _UA_BAD),
    telling=(range(192, 204),),
    columns=("dataintegrity",),
)
# Where several are told by a file's codes, the one that knows most of them is taken, and then the first.
SCHEMES = (
    OPC_DA,
    IGNITION,
    OPC_UA,
    Scheme("AVEVA Historian", good=(0, 133), uncertain=(16,), bad=(1,), telling=(133,)),
    Scheme("AVEVA quality detail", good=(44, 150, 151, 252, _DA_GOOD), columns=("qualitydetail",)),
    Scheme("PI's Good flag", good=(1, 2**CODE_BITS - 1), bad=(0,), columns=("good", "isgood")),
    Scheme("WinCC validity", good=(1,), bad=(0, 2), columns=("validity", "valid", "isvalid")),
    Scheme("WinCC", good=(range(128, 133), _DA_GOOD), uncertain=(range(64, 128),), bad=(range(64),), telling=(128,)),
    Scheme("percent good", good=(100,), bad=(0,), telling=(100,), columns=("percentgood",)),
)
WORDS: dict[Severity, re.Pattern[str]] = {
    "Good": re.compile(r"(?:good|(?:ok|okay|valid|normal|g|gut|no ?error)$)"),
    "Uncertain": re.compile(r"uncertain|questionable|suspect|doubtful|stale|unsicher"),
    "Bad": re.compile(
        r"bad|invalid|.*(?:error|fault|fail|time ?out|down|disabled|connected)|comm|no ?data|null|nan|schlecht"
    ),
}
RETAINED = "Good_Retained"  # the status of a value that a broker kept, from a time that is not known
SWITCH = {"true": 1, "false": 0}
_UA_WORD = re.compile(r"(?i:(good|uncertain|bad))(?:_.*)?|(Good|Uncertain|Bad)[A-Z].*")


def code_of(entry: str) -> int | None:
    """Decimal, signed or not, or hexadecimal. A name may follow it in brackets."""
    if match := re.fullmatch(r"(?:0x|16#)([0-9a-f]{1,8})|(-?\d{1,10})(?:[.,]0*)?", entry.lower().split(" (")[0]):
        return (int(match[1], 16) if match[1] else int(match[2])) % (1 << CODE_BITS)
    return None


def severity_of_word(entry: str) -> Severity | None:
    word = re.sub(r"^\W+|\W+$", "", entry.lower())
    return next((severity for severity, pattern in WORDS.items() if pattern.match(word)), None)


def severity_of_status(status: str | None) -> Severity | None:
    """Of a reading's `status`, which is OPC UA's: `Good`, `BAD`, `Good_Clamped`, `GoodClamped`, or its number."""
    text = (status or "").strip()
    if match := _UA_WORD.fullmatch(text):
        return severity_of_word(match[1] or match[2])
    code = code_of(text)
    return None if code is None else OPC_UA.severity(code) or OPC_DA.severity(code)


def _among(code: int, codes: Codes) -> bool:
    return any(code in each if isinstance(each, range) else code == each for each in codes)
