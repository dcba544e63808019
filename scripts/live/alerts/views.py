"""The ledger for people: as the table alerts.csv, and as the script from which an open page takes its alerts."""

import io
import json
from dataclasses import asdict, dataclass

import polars as pl

from scripts.formats.files import UTC_TIME, write_csv
from scripts.live.alerts.changes import OF_SENSORS, when
from scripts.live.alerts.state import Alert, LedgerState
from scripts.units import MILLISECOND

COLUMNS = pl.Schema(
    {"alert": pl.Int64(), "raised_at": UTC_TIME, "kind": pl.String(), "state": pl.String(), "time": UTC_TIME}
    | dict.fromkeys(["tags", "message"], pl.String())
    | {"recovers": pl.Int64(), "delivery": pl.String()}
)
RECENT = 20


@dataclass(frozen=True)
class PageAlert:
    number: int
    kind: str
    title: str
    text: str
    raised: str
    over: str | None
    tags: list[str]  # that it named
    sensors: list[str]  # that still have it
    is_waiting: bool  # for delivery


def table(state: LedgerState) -> bytes:
    rows = [
        (
            *(alert.number, alert.raised_us, alert.problem.kind, "recovered" if alert.recovers else "raised"),
            *(alert.time_us, "; ".join(alert.tags) or None, alert.text.replace("\n", " ")),
            *(alert.recovers, alert.delivery),
        )
        for alert in state.alerts
    ]
    write_csv(pl.DataFrame(rows, COLUMNS, orient="row"), file := io.BytesIO())
    return file.getvalue()


def script(state: LedgerState, zone: str, is_watching: bool) -> bytes:
    """A page that is opened as a file may load a script beside it, but no data."""
    troubles = {trouble.alert: trouble for trouble in state.troubles}
    over_us = {alert.recovers: alert.raised_us for alert in state.alerts if alert.recovers}
    over = sorted(over_us.keys() - troubles.keys(), key=lambda number: (over_us[number], number), reverse=True)

    def shown(alert: Alert) -> dict[str, object]:
        trouble, raised = troubles.get(alert.number), when(alert.raised_us, zone)
        ended = None if trouble else when(over_us[alert.number], zone)
        sensors = list(trouble.reach_us) if trouble and trouble.problem in OF_SENSORS else []
        said = alert.number, alert.problem.kind, alert.title, alert.text
        return asdict(PageAlert(*said, raised, ended, alert.tags, sensors, is_waiting=bool(alert.owed_to)))

    status = {
        "checked": state.saved_us // MILLISECOND,
        "is_watching": is_watching,
        "open": [shown(state.alerts[number - 1]) for number in sorted(troubles, reverse=True)],
        "over": [shown(state.alerts[number - 1]) for number in over[:RECENT]],
    }
    return f"showAlerts({json.dumps(status)});\n".encode()
