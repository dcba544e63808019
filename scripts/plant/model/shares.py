"""One job's share of a record's periods, where `period_jobs` spreads them over several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Share:
    number: int  # from 1
    jobs: int

    @classmethod
    def named(cls, wildcard: str) -> Self:
        """As in `2-of-8`."""
        return cls(*map(int, wildcard.split("-of-")))

    def of(self, periods: Sequence[T]) -> Sequence[T]:
        return periods[len(periods) * (self.number - 1) // self.jobs : len(periods) * self.number // self.jobs]
