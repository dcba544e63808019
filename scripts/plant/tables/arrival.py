"""How readings arrived: each file's collector, the frontier that each message met, and so how late it was."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from scripts.formats.files import UTC_TIME
from scripts.plant.model.contract import Contract
from scripts.plant.model.headers import Header
from scripts.plant.model.pieces import Piece
from scripts.plant.model.readings import TEXT
from scripts.units import MINUTE, SECOND

ORIGINS = pl.Schema(
    {"file": TEXT, "collector": pl.Int32(), "regime": pl.Int32(), "earlier_frontier": UTC_TIME}
    | {"on_time_us": pl.Int64()}
)
# Many publishers share a broker, and a reading that is less behind another than this was sent with it.
ON_TIME_US = {"mqtt": SECOND}


@dataclass(frozen=True)
class PieceOrigin:
    file: str
    source: str | None  # what its birth was inferred from
    collector: int | None
    regime: int
    earlier_frontier_us: int | None  # that its collector had reached before it
    precedence: int  # the lowest wins. All streams have 0, and an export has less the further it reaches.


def collectors(pieces: Sequence[Piece]) -> dict[str, int]:
    """Number each file's collector. One collector's files follow each other; files that overlap come from two."""
    spans: dict[str, tuple[datetime, datetime]] = {}
    for piece in pieces:
        if piece.first_arrival and piece.last_arrival:
            first, last = spans.get(piece.file, (piece.first_arrival, piece.last_arrival))
            spans[piece.file] = (min(first, piece.first_arrival), max(last, piece.last_arrival))
    busy_until: list[datetime] = []
    numbers = {}
    for file, (first, last) in sorted(spans.items()):
        number = next((index for index, until in enumerate(busy_until) if until <= first), len(busy_until))
        busy_until[number : number + 1] = [last]
        numbers[file] = number
    return numbers


def origins(pieces: Sequence[Piece], headers: Sequence[Header], plant: Contract) -> list[PieceOrigin]:
    """The frontier is the newest event time accepted so far. It starts afresh under another plant epoch.

    An export has none, so that a new one leaves the origins of the others as they are.
    """
    claims = {each.file: (each.period.last_us, each.same_tags) for each in headers if each.read_as and each.period}
    ranks = {claim: rank for rank, claim in enumerate(sorted(set(claims.values()), reverse=True), 1)}
    regimes = {birth: index for index, regime in enumerate(plant.regimes) for birth in regime.births}
    numbers, found = collectors(pieces), []
    # By collector and format: an epoch, and its frontier
    reached: dict[tuple[int | None, str | None], tuple[datetime | None, int | None]] = {}
    for piece in pieces:
        collector = numbers.get(piece.file)
        epoch, frontier = reached.get((collector, piece.source), (piece.epoch, None))
        frontier = frontier if epoch == piece.epoch and collector is not None else None
        precedence = ranks[claims[piece.file]] if piece.file in claims else 0
        found.append(PieceOrigin(piece.file, piece.source, collector, regimes[piece.birth], frontier, precedence))
        newest = max((time for time in (frontier, piece.newest_us) if time is not None), default=None)
        reached[collector, piece.source] = (piece.epoch, newest)
    return found


def origins_table(pieces: Sequence[PieceOrigin]) -> pl.DataFrame:
    rows = [
        (each.file, each.collector, each.regime, each.earlier_frontier_us, ON_TIME_US.get(each.source or "", 0))
        for each in pieces
    ]
    return pl.DataFrame(rows, dict(ORIGINS) | {"earlier_frontier": pl.Int64()}, orient="row").cast(ORIGINS)


def arrivals(runs: pl.DataFrame, origins: pl.DataFrame) -> pl.DataFrame:
    """The runs, whose `piece` is a row of `origins`, with their lateness. An export has no collector, and so none."""
    frontier = pl.max_horizontal("frontier", "earlier_frontier")
    behind = (frontier - pl.col("event_time")).dt.total_microseconds().fill_null(0)
    lateness = pl.when(pl.col("collector").is_not_null()).then(behind * (behind >= pl.col("on_time_us")) / MINUTE)
    return runs.hstack(origins[runs["piece"]]).with_columns(lateness_min=lateness)
