"""What each input file holds besides its readings, and the births that all the files add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from scripts.errors import Refusal
from scripts.formats.captures import SESSION_LOST
from scripts.plant.model.birth import Birth
from scripts.plant.model.contract import Session
from scripts.plant.model.coverage import Period, TableCoverage
from scripts.plant.model.read_as import ReadAs
from scripts.plant.model.topics import Topic


class BirthAt(BaseModel):
    file: str
    line: int = 0  # 0 for one that a decoder inferred
    plant: str | None = None  # an inferred birth belongs to whichever plant is built
    birth: Birth


class Header(BaseModel):
    file: str
    births: list[BirthAt] = []
    telemetry_messages: int = 0
    birth_messages: int = 0
    other_messages: int = 0
    sessions_lost: list[datetime] = []  # when the broker was found to have forgotten the collector
    first_arrival: datetime | None = None
    first_rejection: str | None = None
    damaged_birth: str | None = None
    numbers: dict[str, int] = {}  # for each tag that has readings: how many are numbers
    codes: dict[str, dict[int, int]] = {}  # for each whose numbers are all among a few whole ones: how often each came
    words: dict[str, dict[str, int]] = {}  # for each tag that has any: how often each came
    # Of an export
    rows: int = 0
    empty_cells: int = 0
    ignored_columns: list[str] = []
    read_as: list[ReadAs] = []  # for each of its tables
    period: Period | None = None  # of its rows, less any stray ones
    coverage: list[TableCoverage] = []  # of each of its tables that has times
    constants: dict[str, str] = {}  # by tag: what may be a fact about the file
    sentinels: list[float] = []  # that it was read with
    is_only_a_header: bool = False
    same_tags: bool = False  # the user vouches that its tags are other files' too, whatever their overlap shows
    # Of Sparkplug
    sessions: list[Session] = []  # that ended in this file's job
    open_sessions: list[Session] = []  # as they end if no capture follows
    # Of ordinary MQTT
    topics: dict[str, Topic] = {}
    retained_readings: int = 0  # that have no time of their own

    def note_other(self, topic: str, time: datetime) -> None:
        """A message that carries no reading."""
        self.other_messages += 1
        if topic == SESSION_LOST:
            self.sessions_lost.append(time)

    def note_arrival(self, time: datetime) -> None:
        self.first_arrival = min(self.first_arrival or time, time)


HEADERS = TypeAdapter(list[Header])


@dataclass(frozen=True)
class PlantBirths:
    plant: str  # empty where no birth names one
    births: list[BirthAt]  # in reading order


def write_headers(headers: list[Header], path: str) -> None:
    Path(path).write_bytes(HEADERS.dump_json(headers, indent=1))


def read_headers(paths: Iterable[str]) -> list[Header]:
    return [header for path in paths for header in HEADERS.validate_json(Path(path).read_bytes())]


def births_of_one_plant(headers: Sequence[Header], chosen: str | None) -> PlantBirths:
    """`chosen` is the setting `plant`."""
    births = [entry for header in headers for entry in header.births]
    if not births:
        raise Refusal(_why_no_birth(headers))
    plants = {entry.plant: entry.file for entry in births if entry.plant is not None}
    listed = ", ".join(f"`{name}` in {file}" for name, file in plants.items())
    if chosen is None and len(plants) > 1:
        raise Refusal(
            f"the captures hold several plants: {listed}. "
            "Give each its own folder, or choose one with `--config plant=NAME`."
        )
    plant = next(iter(plants), "") if chosen is None else chosen
    if plants and plant not in plants:
        raise Refusal(f"the setting `plant` is `{plant}`, but the captures hold {listed}. Choose one of those.")
    return PlantBirths(plant, [entry for entry in births if entry.plant in (plant, None)])


def _why_no_birth(headers: Sequence[Header]) -> str:
    files = headers[0].file + (f" and {len(headers) - 1} more" if len(headers) > 1 else "")
    if all(header.is_only_a_header for header in headers):
        return f"raw/{files}: it has a header and no rows. Export a period that has data."
    for header in headers:
        if header.damaged_birth:
            return f"{header.file}, {header.damaged_birth}. Add a capture that has a whole birth."
    if any(header.first_arrival for header in headers):
        return (
            f"{files}: no birth message, so the tags, the sample interval and the clock are unknown. "
            "Add a capture of the same plant that includes its plant/<name>/birth topic."
        )
    for header in headers:
        if header.first_rejection:
            return (
                f"{header.file}: no line is a message ({header.first_rejection}). "
                'A capture is UTF-8 text with one {"receivedAt":…,"topic":…,"payload":{…}} a line.'
            )
    return f"{files}: the capture is empty. Collect again, or take it out of raw/."
