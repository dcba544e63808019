# Every setting and its default. Override one in your working folder's config.yaml, or with
# `--config key=value`. Minutes and hours are on the plant clock unless a comment says otherwise.

storage_url: null  # s3://bucket/prefix: read its raw/ in place of this folder's, and copy the results there

# Validation
plant: null  # the <name> of plant/<name>/..., needed only when a capture holds several plants
clock_slack_minutes: 15  # wall minutes that the collector's clock may be out, either way
backlog_hours: 168  # how old a reading may be when it is sent
tag_ranges: {}  # tag name: [lowest, highest], which replaces its unit's range; null is no bound
unit_ranges:  # unit: [lowest, highest], with room for noise around a physical limit; case and spaces don't count
  "%": [-5, 105]
  Mole %: [-2, 102]
  Deg C: [-273.15, 2000]
  °C: [-273.15, 2000]
  kPa gauge: [-105, 100000]
  kscmh: [-1, 10000]
  kg/hr: [-100, 10000000]
  m3/hr: [-10, 1000000]
  kW: [-2000000, 2000000]

# Watermark
watermark_allowances: [0, 15, 30, 60, 120, 180, 240, 360]  # minutes of lateness to try
completeness_target_pct: 99  # the recommended allowance is the shortest that admits this share of readings

# Grid
fill_continuous: interpolate  # interpolate, hold, nearest or none
fill_analyser: hold  # the same choices, for analysers
max_gap_minutes: auto  # a longer hole stays empty; auto is 240 for a JSON stream; null gives one unbroken, fully filled grid
segment_gap_minutes: 240  # a silence of every tag longer than this and than max_gap_minutes ends a segment

# Windows and disturbances
window_minutes: auto  # length of the tumbling windows; auto is 30 for a JSON stream, and suits any other record
clocks_tag: null  # the tag that clocks.csv averages; null takes the one on which the clocks disagree most
sensitivity: normal  # low, normal or high: fewer and surer episodes, or more
detector: auto  # auto chooses a model from the data; or residual, or window_score
quiet_period: null  # [start, end] of a period known to be quiet, as the reference; null finds one in each segment
window_score_threshold: 1.5  # for window_score: the mean absolute z-score above which a window is disturbed

# Report
ai_disclosure: Tagmill's code and report wording were written with generative AI; every figure is computed from the capture.  # the last line

# Exports: how to read what a file leaves open
timezone: UTC  # the site's, such as Europe/Oslo: of its days and shifts, and of times that name no zone
date_order: null  # DMY, MDY or YMD, for dates like 01/02/2026 that the file cannot settle
decimal_mark: null  # point or comma, for numbers like 1,234 that the file cannot settle

# The review: summary.csv, states.csv, health.csv and review.xlsx. Its days are those of `timezone`.
period: null  # a month such as 2026-03, a day, or [start, end] with the end left out; null is the whole record
shifts: {}  # name: when it starts, such as {early: "06:00", late: "14:00", night: "22:00"}
running_when: null  # such as power > 0. Summaries, health checks and the detector pass over the time when it is false
notes: []  # such as [{from: 2026-03-17 08:00, to: 2026-03-17 11:30, label: filter change}]; each explains an episode

# Sources with no birth
sample_interval_seconds: null  # of the grid, where no JSON birth declares one; null infers it
historian_sentinels: [-999, -999.9, -999.99, -9999, -9999.9, -99999, -6999, -7999]  # values that mean "no reading"
historian_good_quality: []  # the entries of a quality column that mean good; empty knows the usual ones
historian_ignore: []  # columns or tags to leave out, such as labels
historian_files: {}  # a pattern for paths under raw/historian/: its time, timezone, keys, values, quality, prefix, ...

# Ordinary MQTT
mqtt_tags: {}  # a topic filter: ignore, or its fields, such as {time: ts, name: sensor, value: reading, quality: q}

# Battery
battery_files: {}  # a pattern for paths under raw/battery/: its test_id, group, mass_mg, cycles, start, timezone, ...
battery_skip_unreadable: false  # true goes on without the files that cannot be read, and lists them
battery_pulse_seconds: [0.1, 1, 10, 30]  # the times after a pulse's edge at which its resistance is given
battery_smoothing_mV: null  # the standard deviation by which dQ/dV is smoothed; null takes about 0.5% of each test's window

# Labelled runs
conditions_column: faultNumber  # the column that names a row's condition
conditions_run_column: simulationRun  # the column that tells a condition's runs apart
conditions_order_column: sample  # the column that orders a run's rows
conditions_from_sample: null  # leave out the rows before this one; or by file, {"*Training*": 21, "*Testing*": 161}
conditions_max_missing: 0.5  # drop a sensor with a greater share of missing cells
conditions_fill: interpolate  # interpolate or run_median, which stay inside a run; column_median; or none
conditions_normal: 0  # the condition that counts as normal operation
conditions_names: null  # a table of condition and name; null gives faultNumber the Tennessee Eastman names
conditions_engine: polars  # or pandas
conditions_inject: false  # true damages the data on purpose, to show what the stages do with it

# snakemake sweep, replay and compare
sweep: {}  # setting: [values]; every combination is built
replay_allowance_minutes: null  # null takes the recommended allowance
replay_buffer_readings: 10000000  # a fuller buffer emits its oldest window early
compare_with: null  # another collector's capture, or a folder of them, outside raw/

# snakemake collect and watch. A login goes in TAGMILL_MQTT_USERNAME and TAGMILL_MQTT_PASSWORD, never here.
mqtt_url: wss://kitchin-services.cheme.cmu.edu:443/mqtt  # mqtt://, mqtts://, ws:// or wss://; this is the public plant
mqtt_topic: "plant/#"  # the topic filter to subscribe to
mqtt_version: 3.1.1  # or 5, which is faster where fsync is slow
mqtt_client_id: null  # null makes one from this machine's name and this folder's path
mqtt_ca_file: null  # a private CA's certificate; null trusts the system's
mqtt_cert_file: null  # a client certificate
mqtt_key_file: null  # its key, unless that is in the same file
collect_minutes: 10  # wall minutes; 0 runs until stopped
sparkplug_rebirth: false  # true asks a Sparkplug node for its birth when its data come without one, or after a gap
watch_seconds: 60  # from one refresh to the next. Alerts go to the Apprise URLs in TAGMILL_ALERT_URLS

# snakemake publish
publish_url: null  # a broker of your own
publish_from: example  # a capture's path, example, simulator or cycler
publish_speed: 1  # times the pace at which it was collected; 0 is as fast as possible

# snakemake simulate and simulate_battery
simulate_to: raw/stream-simulated.ndjson  # where the capture goes; .gz compresses it
simulate_hours: 24  # length of the run
simulate_seed: 1  # the same seed gives the same capture
simulate_disturbances: true  # false gives a quiet plant
cycler_channels: 2  # simulated battery channels
cycler_rate_hz: 0.05  # records a second from each
cycler_minutes: 560  # length of their test
