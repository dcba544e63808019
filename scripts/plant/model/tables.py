"""The tables on the sources and the grid. After a change here, run `python -m scripts.tools.describe_tables`."""

from scripts.formats.tables import COUNT, FLAG, NUMBER, TEXT, TIME, ResultTable

EXPORTS = ResultTable.of(
    "exports",
    "an export, and how it was read",
    file=(TEXT, "Its path from raw/."),
    rows=(COUNT, "Its rows of data."),
    tags=(COUNT, "The tags that it gave."),
    utc_assumed=(FLAG, "Whether its times were taken as UTC because neither it nor a setting names a zone."),
    read_with=(TEXT, "Its layout, its clock and its way of writing numbers, in a sentence."),
    columns_not_read=(TEXT, "The columns that became no tag."),
    encoding=(TEXT, "Its text's encoding."),
    facts=(TEXT, "The [columns that never change](historian.md#columns-that-are-no-tags), each with its value."),
)
TOPICS = ResultTable.of(
    "topics",
    "a topic of [ordinary MQTT](mqtt.md)",
    topic=(TEXT, "Its name."),
    messages=(COUNT, "The messages that came on it."),
    readings=(COUNT, "The readings in them."),
    time_from=(TEXT, "`payload` or `arrival`."),
    told_apart_by=(TEXT, "The payload's keys that were found to separate its series, as a JSON list."),
    ignored=(FLAG, "Whether it was left unread."),
    clock_fault=(TEXT, "Why its [clock could not be believed](mqtt.md#clocks-that-cannot-be-believed), if so."),
)
EDGE = (TIME, "The times of its first and last cells.")
GAPS = ResultTable.of(
    "gaps",
    "a hole in a tag that stayed empty in the grid",
    tag=(TEXT, "The tag's name."),
    segment=(COUNT, "The segment that it lies in. An outage lies between this segment and the next."),
    start=EDGE,
    end=EDGE,
    cells=(COUNT, "Its length in cells."),
    why=(TEXT, "Why it was not filled. An `outage` has a row for each tag."),
)
READINGS = (COUNT, "The readings of all tags that fall in it by each clock, and the second count less the first.")
MEAN = (NUMBER, "That tag's mean by each clock, and the second less the first.")
CLOCKS = ResultTable.of(
    "clocks",
    "a window of readings, by when they were taken (event time) and by when they arrived (processing time)",
    window_start=(TIME, "The window's start."),
    event_readings=READINGS,
    processing_readings=READINGS,
    readings_difference=READINGS,
    tag=(TEXT, "The tag that `clocks_tag` names, or else the one whose mean moves most."),
    event_mean=MEAN,
    processing_mean=MEAN,
    mean_difference=MEAN,
)
