"""The five files by hand-written SQL, for clean captures of one segment: with_duckdb.py FOLDER"""

import json
import os
import sys
from pathlib import Path

import duckdb

os.chdir(sys.argv[1])
with min(Path("raw").iterdir()).open() as file:
    birth = json.loads(file.readline())["payload"]
step, names = round(birth["sampleIntervalSeconds"] * 1e6), [tag["name"] for tag in birth["tags"]]


def filled(tag: dict[str, str]) -> str:
    value = f'"{tag["name"]}"'
    if "analyserIntervalHours" in tag:
        guess = f"last_value({value} IGNORE NULLS) OVER (ORDER BY instant)"
    else:
        guess = f"fill({value}) OVER (ORDER BY instant)"
    return f'{guess} AS {value}, {value} IS NULL AS "{tag["name"]}_filled"'


duckdb.execute(f"""
SET TimeZone = 'UTC';
CREATE TABLE readings AS
SELECT message, m.name AS tag, m.value, m.statusCode AS status, m.sourceTimestamp AS event_time,
    server_time, received_at, seq, is_historical,
    coalesce(m.statusCode LIKE 'Good%' AND m.value BETWEEN -5 AND 105
        AND m.name IN ({", ".join(f"'{name}'" for name in names)})
        AND m.sourceTimestamp BETWEEN server_time - INTERVAL 7 DAY AND server_time + INTERVAL 36 HOUR, false) AS valid
FROM (
    SELECT row_number() OVER () AS message, receivedAt AS received_at, payload.timestamp AS server_time,
        payload.seq AS seq, payload.isHistorical AS is_historical, unnest(payload.metrics) AS m
    FROM read_ndjson('raw/*.ndjson', columns = {{receivedAt: 'TIMESTAMP', topic: 'VARCHAR', payload: 'STRUCT(seq BIGINT,
        timestamp TIMESTAMP, isHistorical BOOLEAN,
        metrics STRUCT(name VARCHAR, value DOUBLE, statusCode VARCHAR, sourceTimestamp TIMESTAMP)[])'}})
    WHERE topic LIKE '%/telemetry');
COPY (SELECT * FROM readings WHERE NOT valid) TO 'duckdb_quarantine.parquet';
CREATE TABLE tidy AS
FROM readings WHERE rowid IN (SELECT min(rowid) FROM readings WHERE valid GROUP BY tag, event_time);
COPY (SELECT * EXCLUDE (message, valid) FROM tidy) TO 'duckdb_tidy.parquet';
COPY (
    WITH moments AS (SELECT message, event_time, count(*) AS n FROM tidy GROUP BY ALL),
    frontiers AS (
        SELECT message,
            max(max(event_time)) OVER (ORDER BY message ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS frontier
        FROM moments GROUP BY message)
    SELECT allowance AS allowance_plant_min,
        round(100 * sum(n * (coalesce(epoch(frontier - event_time), 0) <= 60 * allowance)::INT) / sum(n), 2)
            AS completeness_pct,
        sum(n * (epoch((SELECT max(event_time) FROM moments) - event_time) < 60 * allowance)::INT) AS still_waiting
    FROM moments JOIN frontiers USING (message), unnest([0, 15, 30, 60, 120, 180, 240, 360]) AS a(allowance)
    GROUP BY ALL ORDER BY ALL) TO 'duckdb_watermark.csv';
SET VARIABLE origin = (SELECT epoch_us(min(event_time)) FROM tidy);
CREATE TABLE wide AS
PIVOT (SELECT (epoch_us(event_time) - getvariable('origin') + {step // 2}) // {step} AS instant, tag, value FROM tidy)
ON tag IN ({", ".join(f"'{name}'" for name in names)}) USING first(value);
CREATE TABLE grid AS
SELECT make_timestamp(getvariable('origin') + instant * {step}) AS event_time, {", ".join(map(filled, birth["tags"]))}
FROM range((SELECT max(instant) + 1 FROM wide)) AS spine(instant) LEFT JOIN wide USING (instant) ORDER BY instant;
COPY grid TO 'duckdb_grid.parquet';
COPY (
    SELECT time_bucket(INTERVAL 30 MINUTE, event_time) AS window_start, count(*) AS n_samples,
        {", ".join(f'avg("{name}") AS "{name}"' for name in names)}
    FROM grid GROUP BY 1 ORDER BY 1) TO 'duckdb_windows.csv';
""")
