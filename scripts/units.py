"""Lengths of time in microseconds, the unit of every time in the tables: `minutes * MINUTE`, `span_us / MINUTE`."""

MILLISECOND = 1_000
SECOND = 1_000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# For figures that are already in seconds or minutes.
SECONDS_PER_MINUTE = MINUTE // SECOND
SECONDS_PER_HOUR = HOUR // SECOND
SECONDS_PER_DAY = DAY // SECOND
MINUTES_PER_HOUR = HOUR // MINUTE
MINUTES_PER_DAY = DAY // MINUTE
MILLISECONDS_PER_SECOND = SECOND // MILLISECOND
