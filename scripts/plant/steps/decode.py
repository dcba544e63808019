"""JSON captures to a row per reading. A damaged line costs that line, and a damaged reading that reading."""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from scripts.formats.captures import LineKind, blank, decoder_of, kind_of
from scripts.formats.files import SET_ASIDE, as_bytes
from scripts.formats.lines import Chunk
from scripts.plant.ingest.blocks import Block
from scripts.plant.ingest.decode_query import decode
from scripts.plant.ingest.envelope import DamagedBirth, Envelope, Rejected, parse
from scripts.plant.ingest.resuming import Capture, decode_captures
from scripts.plant.ingest.shapes import Shapes
from scripts.plant.model.headers import BirthAt, Header, write_headers
from scripts.plant.model.readings import MESSAGES, READINGS, TEXT
from scripts.workflow.job import Job, run

TRIED_LINES = 8
UNREADABLE = pl.Schema({"line": pl.Int64(), "position": pl.Int64(), "value_text": TEXT, "time_text": TEXT})


@dataclass(frozen=True)
class Screened:
    telemetry: pl.DataFrame  # the `text` and `line` of each message, in the regular form
    unreadable: pl.DataFrame  # what stood in the fields that became null on the way to that form
    rejected: pl.DataFrame
    untouched: bool  # every line was regular as it stood


def of_known_shape(texts: pl.Series, shapes: Shapes) -> pl.Series:
    """A few of the lines that match no shape are tried as new ones."""
    known = shapes.match(texts)
    others = texts.filter(~known)
    for text in others.gather_every(len(others) // TRIED_LINES + 1):
        if kind_of(text) is LineKind.PLANT and shapes.learn(text):
            return of_known_shape(texts, shapes)
    return known


def screen(lines: pl.DataFrame, header: Header, shapes: Shapes, in_file: Collection[LineKind]) -> Screened:
    """Sort out a block of lines. Births and messages that carry no readings go in `header`.

    `scan_ndjson` fails whole on one bad line and has no line numbers, so it sees only what has passed here.
    """
    regular = of_known_shape(lines["text"], shapes)
    rewritten, unreadable, rejected = [], [], []
    for text, line in lines.filter(~regular).iter_rows():
        kind = kind_of(text)
        if blank(text) or decoder_of(kind, in_file) is not LineKind.PLANT:
            continue
        try:
            envelope = parse(text)
            if envelope.subject == "telemetry" and kind is not LineKind.BATTERY:
                regular_text, losses = envelope.regular()
                rewritten.append((regular_text, line))
                unreadable += [(line, *loss) for loss in losses]
            else:
                note_message(envelope, line, header)
        except Rejected as reason:
            rejected.append((header.file, line, str(reason), text))
            header.first_rejection = header.first_rejection or f"line {line}: {reason}"
            if isinstance(reason, DamagedBirth):
                header.damaged_birth = f"line {line}: {reason}"
    telemetry = lines.filter(regular).vstack(pl.DataFrame(rewritten, schema=lines.schema, orient="row")).sort("line")
    header.telemetry_messages += len(telemetry)
    return Screened(
        telemetry,
        pl.DataFrame(unreadable, UNREADABLE, orient="row"),
        pl.DataFrame(rejected, SET_ASIDE, orient="row"),
        regular.all(),
    )


def note_message(envelope: Envelope, line: int, header: Header) -> None:
    if envelope.subject == "birth":
        header.births.append(BirthAt(file=header.file, line=line, plant=envelope.plant, birth=envelope.birth()))
        header.birth_messages += 1
    else:
        header.note_other(envelope.topic, envelope.received_at)
    header.note_arrival(envelope.received_at)


def block_of(decoded: pl.DataFrame, screened: Screened, file: str) -> Block:
    """Part the query's rows into messages and readings, and give each reading the text that it lost."""
    first_readings = (decoded["row"].diff().fill_null(1) != 0).arg_true()
    messages = decoded[first_readings]
    messages = messages.with_columns(file=pl.lit(file), line=screened.telemetry["line"].gather(messages["row"]))
    unreadable = screened.unreadable
    places = first_readings.gather(messages["line"].search_sorted(unreadable["line"])) + unreadable["position"]
    nothing = pl.repeat(None, len(decoded), dtype=TEXT, eager=True)
    readings = decoded.with_columns(
        message=pl.col("row").rle_id().cast(pl.Int64),
        value_text=nothing.clone().scatter(places, unreadable["value_text"]),
        time_text=nothing.clone().scatter(places, unreadable["time_text"]),
        fault=nothing,
    )
    return Block(messages.select(MESSAGES.names()).cast(MESSAGES), readings.select(READINGS.names()), screened.rejected)


@dataclass
class Decoder:
    shapes: Shapes = field(default_factory=Shapes)

    def block(self, chunk: Chunk, capture: Capture) -> Block:
        screened = screen(chunk.lines, capture.header, self.shapes, capture.kinds)
        ndjson = chunk.content if screened.untouched else as_bytes(screened.telemetry["text"])
        block = block_of(decode(ndjson), screened, capture.header.file)
        if len(block.messages):
            capture.header.note_arrival(block.messages["received_at"][0])
        return block

    def end(self, capture: Capture) -> None:
        self.shapes = Shapes()


def main(job: Job) -> None:
    write_headers(decode_captures(job, Decoder()).headers, job.output.header)


if __name__ == "__main__":
    run(main)
