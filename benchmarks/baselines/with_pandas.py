"""The five files by one pandas script, for clean captures of one segment: with_pandas.py FOLDER"""

import json
import os
import sys
from pathlib import Path

import pandas as pd

os.chdir(sys.argv[1])
parts, message = [], 0
for path in sorted(Path("raw").iterdir()):
    rows, messages = [], []
    with path.open() as file:
        for envelope in map(json.loads, file):
            payload = envelope["payload"]
            if envelope["topic"].endswith("/birth"):
                birth = payload
                continue
            message += 1
            messages.append(
                (message, payload["timestamp"], envelope["receivedAt"], payload["seq"], payload["isHistorical"])
            )
            rows += [
                (m["name"], m["value"], m["statusCode"], m["sourceTimestamp"], message) for m in payload["metrics"]
            ]
    sent = pd.DataFrame(messages, columns=["message", "server_time", "received_at", "seq", "is_historical"])
    part = pd.DataFrame(rows, columns=["tag", "value", "status", "event_time", "message"])
    for table, name in [(sent, "server_time"), (sent, "received_at"), (part, "event_time")]:
        table[name] = pd.to_datetime(table[name], format="ISO8601")
    parts.append(part.merge(sent, on="message"))
readings, names = pd.concat(parts, ignore_index=True), [tag["name"] for tag in birth["tags"]]
del parts, rows

age = readings["server_time"] - readings["event_time"]
valid = readings["status"].str.startswith("Good") & readings["value"].between(-5, 105) & readings["tag"].isin(names)
valid &= age.between(pd.Timedelta(hours=-36), pd.Timedelta(days=7))
readings[~valid].to_parquet("pandas_quarantine.parquet")
tidy = readings[valid].drop_duplicates(["tag", "event_time"])
tidy.drop(columns="message").to_parquet("pandas_tidy.parquet", index=False)

frontier = tidy.groupby("message")["event_time"].max().cummax().shift()
late = (frontier.reindex(tidy["message"]).set_axis(tidy.index) - tidy["event_time"]).dt.total_seconds().fillna(0) / 60
behind = (tidy["event_time"].max() - tidy["event_time"]).dt.total_seconds() / 60
sweep = [
    (limit, round(100 * (late <= limit).mean(), 2), (behind < limit).sum())
    for limit in (0, 15, 30, 60, 120, 180, 240, 360)
]
pd.DataFrame(sweep, columns=["allowance_plant_min", "completeness_pct", "still_waiting"]).to_csv(
    "pandas_watermark.csv", index=False
)

origin, step = tidy["event_time"].min(), pd.Timedelta(seconds=birth["sampleIntervalSeconds"])
wide = tidy.assign(instant=((tidy["event_time"] - origin) / step).round().astype(int)).pivot(
    index="instant", columns="tag", values="value"
)
wide = wide.reindex(index=range(wide.index[-1] + 1), columns=names)
held = [tag["name"] for tag in birth["tags"] if "analyserIntervalHours" in tag]
grid = pd.concat([wide[held].ffill(), wide.drop(columns=held).interpolate()], axis=1).bfill()
times = pd.date_range(origin, periods=len(grid), freq=step, name="event_time")
pd.concat([grid, wide.isna().add_suffix("_filled")], axis=1).set_axis(times).reset_index().to_parquet(
    "pandas_grid.parquet"
)
windows = grid.set_axis(times).resample("30min")
windows.mean().assign(n_samples=windows.size()).to_csv("pandas_windows.csv", index_label="window_start")
