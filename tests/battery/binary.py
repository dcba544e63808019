"""A table from `made.cell` in the cyclers' binary formats, with no more in each file than a reader needs."""

import io
import struct
import zipfile
from datetime import datetime, timedelta

NEWARE_STATES = {"C": 1, "D": 2, "R": 4}
RANGE_MA = 6000  # in which current counts in 0.1 mA, and charge in 0.1 mA s


def neware_records(table, layout):
    """`layout` packs index, cycle, step, state, step count, step time, voltage, current, counters, date and range."""
    for row in table.with_columns(count=table["step"].rle_id() + 1).to_dicts():
        charge = round(row["ah"] * 3600e4)
        counters = (charge, 0) if row["amps"] > 0 else (0, charge)
        yield struct.pack(
            layout,
            *(row["record"], row["cycle"] - 1, row["step"], NEWARE_STATES[row["state"]], row["count"]),
            *(row["step_time"] * 1000, round(row["volts"] * 1e4), round(row["amps"] * 1e4)),
            *counters,
            *(round(each * row["volts"]) for each in counters),
            *row["wall"].timetuple()[:6],
            RANGE_MA,
        )


def nda(table):
    """Version 29."""
    header = (b"NEWARE20260314" + bytes([29])).ljust(1024, b"\0")
    return header + b"".join(b"\x55\0" + record for record in neware_records(table, "<IIHBBQii8x4qH5Bxi4x"))


def ndax(table):
    """A zip that holds data.ndc of version 5: a page of header, then pages that mark which of 45 records they hold."""
    records, pages = list(neware_records(table, "<xIIBBB4xQii4x4qH5Bi8x")), [bytes([1, 0, 5])]
    for first in range(0, len(records), 45):
        held = records[first : first + 45]
        pages.append(bytes(4) + (2 ** len(held) - 1).to_bytes(128, "little") + b"".join(held))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("data.ndc", b"".join(page.ljust(4096, b"\0") for page in pages))
    return file.getvalue()


def mpr(table, log=True, unknown=None, newer=False):
    """Without its log, a file has the day on which it began and not the time.

    `unknown` maps a place among the columns to the number and the struct code of one more.
    """
    start = table["wall"][0]

    def module(name, version, body):
        date = f"{start:%m/%d/%y}".encode()
        sizes = struct.pack("<4I", 2**32 - 1, len(body), 0, 11) if newer else struct.pack("<II", len(body), version)
        return b"MODULE" + struct.pack("<10s25s", name.ljust(10), name) + sizes + date + body

    columns = [
        (131, "H", table["step"]),  # Ns
        (4, "d", table["time"]),
        (6, "f", table["volts"]),
        (8, "f", table["amps"] * 1000),
        (13, "d", (table["charged"] - table["discharged"]) * 1000),
    ]
    for place, (number, code) in (unknown or {}).items():
        columns.insert(place, (number, code, [7.0] * len(table)))
    numbers, codes, values = zip(*columns, strict=True)
    header = struct.pack(f"<I{'H' if newer else 'B'}{len(numbers)}H", len(table), len(numbers), *numbers)
    records = (struct.pack("<" + "".join(codes), *row) for row in zip(*values, strict=True))
    data = header.ljust(1007 if newer else 405, b"\0") + b"".join(records)
    days = (start - datetime(1899, 12, 30)) / timedelta(days=1)
    modules = [module(b"VMP Set", 0, b""), module(b"VMP data", 2, data)]
    modules += [module(b"VMP LOG", 0, struct.pack("<465xd200x", days))] * log
    return b"BIO-LOGIC MODULAR FILE\x1a".ljust(48) + bytes(4) + b"".join(modules)


def parquet(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()
