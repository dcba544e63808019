"""The tables that every decoder hands to validation, and those that validation hands on."""

import polars as pl

from scripts.formats.files import UTC_TIME

TEXT = pl.Categorical()
MESSAGES = pl.Schema(
    {"file": pl.String(), "line": pl.Int64(), "plant": pl.String(), "server_time": UTC_TIME, "received_at": UTC_TIME}
    | {"seq": pl.Int64(), "is_historical": pl.Boolean()}
)
# `message` is a row of the messages. `fault` is a reason for quarantine that only the decoder can see.
READINGS = pl.Schema(
    {"message": pl.Int64(), "tag": TEXT, "value": pl.Float64(), "status": TEXT, "event_time": UTC_TIME}
    | dict.fromkeys(["value_text", "time_text", "fault"], TEXT)
)
SOUND = pl.Schema({name: READINGS[name] for name in ("message", "tag", "value", "status", "event_time")})
REFUSED = pl.Schema(dict(SOUND) | dict.fromkeys(["value_text", "time_text", "reason"], TEXT))
