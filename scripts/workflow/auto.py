"""The settings that may be `auto`, and what that stands for in a record."""

from dataclasses import dataclass
from typing import Literal

Auto = Literal["auto"]


@dataclass(frozen=True)
class AutoValues:
    window_minutes: float
    max_gap_minutes: float

    def window(self, setting: float | Auto) -> float:
        return self.window_minutes if setting == "auto" else setting

    def max_gap(self, setting: float | Auto | None) -> float | None:
        return self.max_gap_minutes if setting == "auto" else setting


OF_BIRTH_FORMAT = AutoValues(window_minutes=30.0, max_gap_minutes=240.0)
