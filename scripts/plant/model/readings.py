"""The tables that every decoder hands to validation, and those that validation and deduplication hand on."""

import polars as pl

from scripts.formats.files import UTC_TIME

TEXT = pl.Categorical()
MESSAGES = pl.Schema(
    {"file": TEXT, "line": pl.Int64(), "plant": pl.String(), "server_time": UTC_TIME, "received_at": UTC_TIME}
    | {"seq": pl.Int64(), "is_historical": pl.Boolean()}
)
# `message` is a row of the messages. `fault` is a reason for quarantine that only the decoder can see.
READINGS = pl.Schema(
    {"message": pl.Int64(), "tag": TEXT, "value": pl.Float64(), "status": TEXT, "event_time": UTC_TIME}
    | dict.fromkeys(["value_text", "time_text", "fault"], TEXT)
)

# What validation writes, piece by piece (pieces.py)
OF_MESSAGE = pl.Schema({name: MESSAGES[name] for name in ("server_time", "received_at", "seq", "is_historical")})
# A word that may be a `state` has no value until deduplication gives it its code.
VALID = pl.Schema({name: READINGS[name] for name in ("tag", "value", "status")} | {"state": TEXT})
OF_READING = pl.Schema({name: READINGS[name] for name in ("tag", "value", "status")})
TIDY = pl.Schema(OF_READING | {"event_time": UTC_TIME} | OF_MESSAGE)
TIDY_WITH_STATES = pl.Schema(TIDY | {"state": TEXT})  # if any tag's are words
# A run is so many consecutive valid readings of one message and event time. `frontier` is that within its piece.
RUNS = pl.Schema(
    {"line": pl.Int64(), "event_time": UTC_TIME, "readings": pl.Int64()}
    | OF_MESSAGE
    | {"received_plant": UTC_TIME, "frontier": UTC_TIME}
)
# `place` is its order in the piece. `filed_at` is its `sample_time` if it has one, and decides its partition.
QUARANTINED = pl.Schema(
    {"place": pl.UInt32(), "line": pl.Int64()}
    | dict.fromkeys(["event_time", "sample_time", "filed_at"], UTC_TIME)
    | OF_READING
    | OF_MESSAGE
    | dict.fromkeys(["value_text", "time_text", "reason"], TEXT)
)
# A job's first valid readings, with all that is needed to validate them again.
SAMPLE_READINGS = 300
SAMPLE = pl.Schema(
    {"tag": pl.String(), "value": pl.Float64(), "status": pl.String(), "event_time": UTC_TIME}
    | {"birth": pl.String(), "ours": pl.Boolean(), "opens": pl.Float64(), "closes": pl.Float64()}
)

# What deduplication writes, beside the tidy table
ARRIVALS = pl.Schema(
    {"event_time": UTC_TIME, "readings": pl.Int64(), "file": TEXT, "line": pl.Int64()}
    | dict.fromkeys(["collector", "regime"], pl.Int32())
    | dict.fromkeys(["server_time", "received_at", "received_plant"], UTC_TIME)
    | {"is_historical": pl.Boolean(), "lateness_min": pl.Float64()}
)
STORED_ARRIVALS = pl.Schema(ARRIVALS | OF_MESSAGE)
QUARANTINE = pl.Schema(
    TIDY
    | {"reason": TEXT, "file": TEXT, "line": pl.Int64(), "value_text": TEXT, "time_text": TEXT}
    | {"regime": pl.Int32(), "sample_time": UTC_TIME}
)
CONFLICTS = pl.Schema(
    {"tag": pl.String(), "event_time": UTC_TIME, "kept": pl.Boolean()}
    | {"value": pl.Float64(), "file": pl.String(), "line": pl.Int64()}
    | {"other_value": pl.Float64(), "other_file": pl.String(), "other_line": pl.Int64()}
    | {"state": pl.String(), "other_state": pl.String()}
)
