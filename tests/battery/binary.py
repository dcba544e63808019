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


def mpr(table, log=True):
    """Without its log, a file has the day on which it began and not the time."""
    start = table["wall"][0]

    def module(name, version, body):
        date = f"{start:%m/%d/%y}".encode()
        return b"MODULE" + struct.pack("<10s25sII8s", name.ljust(10), name, len(body), version, date) + body

    columns = [131, 4, 6, 8, 13]  # Ns, time/s, Ewe/V, I/mA and (Q-Qo)/mA.h
    data = struct.pack("<IB5H", len(table), len(columns), *columns).ljust(405, b"\0") + b"".join(
        struct.pack("<Hdffd", step, time, volts, amps * 1000, (charged - discharged) * 1000)
        for step, time, volts, amps, charged, discharged in table[
            "step", "time", "volts", "amps", "charged", "discharged"
        ].rows()
    )
    days = (start - datetime(1899, 12, 30)) / timedelta(days=1)
    modules = [module(b"VMP Set", 0, b""), module(b"VMP data", 2, data)]
    modules += [module(b"VMP LOG", 0, struct.pack("<465xd200x", days))] * log
    return b"BIO-LOGIC MODULAR FILE\x1a".ljust(48) + bytes(4) + b"".join(modules)


def parquet(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()
