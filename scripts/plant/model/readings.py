"""The tables that every decoder hands to validation, and those that validation hands on."""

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

# What validation writes. A `piece` is a place in its index (pieces.py).
OF_MESSAGE = pl.Schema({name: MESSAGES[name] for name in ("server_time", "received_at", "seq", "is_historical")})
# A word that may be a `state` has no value until deduplication gives it its code.
VALID = pl.Schema({name: READINGS[name] for name in ("tag", "value", "status")} | {"state": TEXT})
OF_READING = pl.Schema({name: READINGS[name] for name in ("tag", "value", "status")})
TIDY = pl.Schema(OF_READING | {"event_time": UTC_TIME} | OF_MESSAGE)
TIDY_WITH_STATES = pl.Schema(TIDY | {"state": TEXT})  # if any tag's are words
# A run is so many consecutive valid readings of one message and event time. `frontier` is that within its piece.
RUNS = pl.Schema(
    {"piece": pl.Int32(), "line": pl.Int64(), "event_time": UTC_TIME, "readings": pl.Int64()}
    | OF_MESSAGE
    | {"received_plant": UTC_TIME, "frontier": UTC_TIME}
)
QUARANTINED = pl.Schema(
    {"piece": pl.Int32(), "line": pl.Int64(), "event_time": UTC_TIME, "sample_time": UTC_TIME}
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
