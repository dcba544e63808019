"""A column of dates that is too long to take apart at once. How to read it is still decided by all its cells."""

import polars as pl

from scripts.battery.fields import slices
from scripts.formats import dates
from scripts.formats.dates import Stamps

COMPACT_DATE = r"^((?:19|20)\d\d)(\d\d)(\d\d)$"


def readings(cells: pl.Series, stated: str | None) -> dict[str, Stamps]:
    """What `dates.readings` gives."""
    parts = [cells[rows] for rows in slices(len(cells))]
    if len(parts) == 1:
        return dates.readings(cells, stated)
    shapes = [_shapes(part) for part in parts]
    whole = pl.concat(shapes)
    if whole["number"].count() > whole["is_date"].sum():
        return {"": dates.from_numbers(whole["number"])}

    def read_as(order: str) -> Stamps:
        only_dates = (part.set(~shape["is_date"], None) for part, shape in zip(parts, shapes, strict=True))
        read = [dates.readings(part, order)[""] for part in only_dates]
        return Stamps(pl.concat(each.clock for each in read), pl.concat(each.offset for each in read))

    if stated or not whole["opens_short"].any():
        return {"": read_as(stated or "DMY")}
    day_first, month_first = read_as("DMY"), read_as("MDY")
    unread = day_first.clock.null_count() - month_first.clock.null_count()
    if unread or day_first.clock.equals(month_first.clock) or whole["has_points"].any():
        return {"": month_first if unread > 0 else day_first}
    return {"DMY": day_first, "MDY": month_first}


def _shapes(cells: pl.Series) -> pl.DataFrame:
    """What each cell says of how the column is written."""
    spelt = cells.str.replace(dates.COMPACT, "$1-$2-$3 $4:$5:$6").str.replace(COMPACT_DATE, "$1-$2-$3")
    pieces = spelt.str.extract_groups(dates.STAMP).struct.unnest()
    return pieces.select(
        number=spelt.str.replace(",", ".").cast(pl.Float64, strict=False),
        is_date=pl.col("a").is_not_null(),
        opens_short=pl.col("a").str.contains(r"^\d\d?$"),
        has_points=pl.col("mark") == ".",
    )
