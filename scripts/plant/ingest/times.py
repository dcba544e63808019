"""One column of an export's times, read a part at a time as it would be whole."""

from collections.abc import Iterable

import polars as pl

from scripts.errors import Refusal
from scripts.formats import dates
from scripts.units import SECONDS_PER_DAY


def date_order_of(parts: Iterable[pl.Series]) -> str | None:
    """DMY or MDY, from the first of a column's parts that settles it. None where the dates need neither."""
    unsettled, last = None, pl.Series(dtype=pl.String)
    for cells in parts:
        distinct = pl.concat([last, cells]).drop_nulls().unique(maintain_order=True)
        ways, last = dates.readings(distinct, None), distinct.tail(1)
        if len(ways) > 1:
            crossing = [order for order, way in ways.items() if _runs_over_midnight(way.clock)]
            if len(crossing) == 1:
                return crossing[0]
            unsettled = unsettled or distinct[0]
        elif len(distinct) and not ways[""].either_order:
            return ways[""].order
    if unsettled:
        raise _unsettled(unsettled)
    return None


def _runs_over_midnight(clock: pl.Series) -> bool:
    """Samples within a day do so in only one of the two readings. In the other, each day stands alone."""
    steps = clock.drop_nulls().sort().diff().dt.total_seconds().drop_nulls()
    changes_of_day = clock.dt.date().drop_nulls().n_unique() - 1
    return bool((steps >= SECONDS_PER_DAY / 2).sum() < changes_of_day)


def _unsettled(example: str) -> Refusal:
    return Refusal(f"`{example}` could be day first or month first. Set `date_order` to DMY or MDY.")


class Clock:
    def __init__(self, date_order: str | None, timezone: str) -> None:
        self._order, self._zone = date_order, timezone
        # The rows so far in an hour that the zone repeats, which tell the next part whether the clock has stepped back.
        self._repeated = pl.DataFrame(schema={"clock": pl.Datetime("us"), "offset": pl.Int64, "series": pl.String})

    def read(self, cells: pl.Series, series: pl.Series | None) -> pl.Series:
        """In UTC. `series` names each row's tag, in a long export."""
        distinct = cells.unique(maintain_order=True)
        ways = dates.readings(distinct, self._order)
        if len(ways) > 1:
            raise _unsettled(distinct.drop_nulls()[0])
        [way] = ways.values()
        known = pl.DataFrame({"cell": distinct, "clock": way.clock, "offset": way.offset})
        known = known.with_columns(utc=way.utc(self._zone), twice=way.repeated(self._zone))
        rows = cells.to_frame("cell").join(known, on="cell", how="left", maintain_order="left")
        if not known["twice"].any():
            return rows["utc"]
        own = rows.select("clock", "offset", series=pl.lit("") if series is None else series)
        earlier, self._repeated = self._repeated, self._repeated.vstack(own.filter(rows["twice"]))
        both = earlier.vstack(own)
        return dates.Stamps(both["clock"], both["offset"]).utc(self._zone, both["series"])[len(earlier) :]
