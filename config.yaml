# Every setting's default. Change it here, in a working folder's config.yaml, or with --config.

## Start here

# The site's time zone, such as Europe/Oslo. Days, shifts and the page follow it, and so do times in a file that name no
# zone.
timezone: UTC
# The time to review, such as 2026-03. It may also be a year, a day, or [start, end] with the end left out. null is the
# whole record.
period: null
# When each shift starts, such as {early: "06:00", late: "14:00", night: "22:00"}.
shifts: {}
# When the plant counts as running, such as power > 0. It is a formula. The review, the sensor checks and the search for
# disturbances pass over the time when it is false.
running_when: null
# How readily a disturbance is reported: low, normal or high. Low gives fewer and surer ones.
sensitivity: normal
# What you know happened, such as [{from: 2026-03-17 08:00, to: 2026-03-17 11:30, label: filter change}]. The times are
# local. Each note explains a disturbance.
notes: []
# The periods that you want listed and measured, such as {trip: {when: power = 0, at_least: 30min}}. Each name gets a
# table of its events.
events: {}
# The assets that you want ranked against each other, such as {pumps: {tags: "*/flow"}}.
fleets: {}
# What the report and the page call the site.
site_name: null
# The figures that open the report, such as {Energy: total(power), Peak load: max(power)}. Empty takes the first totals
# and means.
key_figures: {}
# The broker for collect and watch: mqtt://, mqtts://, ws:// or wss://. The default is a public simulated plant. A login
# goes in environment variables, never here.
mqtt_url: wss://kitchin-services.cheme.cmu.edu:443/mqtt
# The topics to subscribe to.
mqtt_topic: "plant/#"
# What you know of cycler files, such as {"silicon/*": {group: silicon, mass_mg: 2.08}}. A pattern for paths under
# raw/battery/ gets ids and reading options, or facts of its cell.
battery_files: {}

## Reading files and messages

# DMY, MDY or YMD, for dates like 01/02/2026 that a file cannot settle.
date_order: null
# point or comma, for numbers like 1,234 that a file cannot settle.
decimal_mark: null
# How to read the exports that a pattern matches. It can name their time, key, value and quality columns.
historian_files: {}
# Columns or tags to leave out.
historian_ignore: []
# Values that mean "no reading", in an export or in ordinary MQTT.
historian_sentinels: [-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999, -9999999, -6999, -7999]
# The entries of a quality column that mean good. Empty uses the known codes. Words such as Good always speak for
# themselves.
historian_good_quality: []
# How to read the topics that a filter matches. Give ignore, or the fields of its time, name, value and quality.
mqtt_tags: {}

## Checking readings

# Which plant to build, where the captures hold several. It is the name in plant/NAME/telemetry.
plant: null
# How far the collector's clock may be out, either way, in real minutes.
clock_slack_minutes: 15
# How old a reading may be when it is sent.
backlog_hours: 168
# A tag's plausible values, such as {level: [0, 120]}. They replace those of its unit. null is no bound.
tag_ranges: {}
# The plausible values of each unit, with room for noise. Case and spaces in a unit don't count. A unit that is not
# listed has no range.
unit_ranges:
  "%": [-5, 105]
  Mole %: [-2, 102]
  Deg C: [-273.15, 2000]
  °C: [-273.15, 2000]
  kPa gauge: [-105, 100000]
  kscmh: [-1, 10000]
  kg/hr: [-100, 10000000]
  m3/hr: [-10, 1000000]
  kW: [-2000000, 2000000]

## The grid

# The time between the grid's rows, unless a birth declares it. null finds it from the readings.
sample_interval_seconds: null
# How a measurement's holes are filled: interpolate, hold, nearest or none. The first is a straight line, and the second
# keeps the last value.
fill_continuous: interpolate
# The same choices, for analysers and stepped tags. A state is held, unless this is none.
fill_analyser: hold
# A longer hole stays empty. auto is 240 for the birth format, and otherwise 16 samples. null gives one unbroken grid,
# filled for every tag that ever arrived.
max_gap_minutes: auto
# A longer silence of all tags ends a segment, if it is also longer than max_gap_minutes.
segment_gap_minutes: 240
# The length of the windows in windows.csv. auto is 30 for the birth format. Otherwise it is about a fiftieth of the
# record, from four samples to a day.
window_minutes: auto

## The detector

# auto is residual, which learns each tag from the plant's own past. window_score is a plain z-score of window means.
detector: auto
# A time that you know was quiet, written as period is, to serve as the baseline. It needs 100 measured rows. null finds
# a baseline from the data.
quiet_period: null
# For window_score, the score above which a window is disturbed.
window_score_threshold: 1.5

## Late readings

# The share of readings that the recommended allowance must let in.
completeness_target_pct: 99
# The allowances that watermark.csv tries, in minutes.
watermark_allowances: [0, 15, 30, 60, 120, 180, 240, 360]
# The tag that clocks.csv averages. null takes the one on which arrival and event time disagree most.
clocks_tag: null

## Battery tests

# true goes on without the files that cannot be read, and lists them.
battery_skip_unreadable: false
# The times after a pulse's edge at which its resistance is given.
battery_pulse_seconds: [0.1, 1, 10, 30]
# The cycles whose curves the page always holds, where it has no room for all.
battery_curve_cycles: []
# The standard deviation by which dQ/dV is smoothed. null suits it to each test.
battery_smoothing_mV: null

## Labelled runs

# The column that names a row's condition. With null, the runs are only compared with each other.
conditions_column: faultNumber
# The column that tells one condition's runs apart.
conditions_run_column: simulationRun
# The column that orders a run's rows: a number or a time. null takes them as they stand in the file.
conditions_order_column: sample
# Leaves out the rows before this value of the order column. {"*Training*": 21, "*Testing*": 161} sets it by file name.
conditions_from_sample: null
# A sensor with a greater share of missing cells is dropped.
conditions_max_missing: 0.5
# How missing cells are filled: interpolate, run_median, column_median or none. The first two stay inside a run.
conditions_fill: interpolate
# The condition that counts as normal operation.
conditions_normal: 0
# The path of a table with the columns condition and name. null gives the Tennessee Eastman names to a column called
# faultNumber.
conditions_names: null
# The path of a table with the columns sensor, description and unit. null knows the Tennessee Eastman sensors.
conditions_sensors: null
# polars or pandas.
conditions_engine: polars
# true damages the data on purpose, to show what the stages do with it.
conditions_inject: false

## What-if

# The values to try for each setting, such as {window_minutes: [15, 30]}. Every combination is built.
sweep: {}
# The allowance that replay uses. null takes the recommended one.
replay_allowance_minutes: null
# The most readings that the replayed consumer may hold. With more, it closes its oldest window early.
replay_buffer_readings: 10000000
# Another collector's capture, or a folder of them, outside raw/.
compare_with: null

## Collecting, watching and publishing

# 3.1.1 or 5, which is faster on a slow disk.
mqtt_version: 3.1.1
# The session's name at the broker. null takes it from the folder's identity.
mqtt_client_id: null
# A private CA's certificate. null trusts the system's.
mqtt_ca_file: null
# A client certificate.
mqtt_cert_file: null
# Its key, unless that is in the same file.
mqtt_key_file: null
# For how many real minutes collect runs, or 0 for until it is stopped.
collect_minutes: 10
# true asks a Sparkplug node for its birth when its data come without one, or after a gap.
sparkplug_rebirth: false
# From one refresh of watch to the next, and of an open page.
watch_seconds: 60
# Where watch serves its page, with no login: a port for this machine only, or an address and a port, such as
# 0.0.0.0:8080. null serves nothing.
watch_listen: null
# The broker of your own that publish sends to.
publish_url: null
# What it sends: a capture's path, example, simulator or cycler.
publish_from: example
# Times the speed at which that was collected, or 0 for as fast as possible.
publish_speed: 1

## Simulators

# The capture to write. A name that ends in .gz is compressed.
simulate_to: raw/stream-simulated.ndjson
# The length of the plant's run.
simulate_hours: 24
# The seed of all that is simulated or injected.
simulate_seed: 1
# false gives a quiet plant.
simulate_disturbances: true
# How many battery channels are simulated.
cycler_channels: 2
# Records a second from each.
cycler_rate_hz: 0.05
# The length of their test.
cycler_minutes: 560

## Storage, the lakehouse and the report

# s3://bucket/prefix, to take the input from an object store and copy the results there.
storage_url: null
# Folders, such as raw/historian, whose input is really gone and not on a share that is unmounted. Give it once, with
# --config.
input_gone: []
# false refuses to build while raw/ holds no input, where true builds the simulated example.
example_if_empty: true
# For how long a command waits for another build in the folder to end, before it is refused. Give it with --config,
# since collect and watch would wait too.
wait_minutes: 0
# The name of a catalog in pyiceberg's own configuration, which lakehouse delivers to. null is a SQLite catalog in
# results/lakehouse/.
lakehouse_catalog: null
# Where this folder's tables are in it. null is tagmill, and in a named catalog tagmill_ and the folder's name.
lakehouse_namespace: null
# Who may write those tables in a named catalog. null is the folder's identity. Never set it to the same in two folders.
lakehouse_owner: null
# For how long a table can still be read as it was before a delivery.
lakehouse_keep_days: 7
# The last line of the report.
ai_disclosure: Tagmill's code and report wording were written with generative AI; every figure is computed from the data.
