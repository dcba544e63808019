"""Every setting, with its type and its one description. The defaults are in config.yaml.

`python -m scripts.tools.describe_settings` writes the descriptions into docs/settings.md and config.yaml.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
)

from scripts.workflow import periods
from scripts.workflow.setting_events import Event, Fleet, KeyFigures, Named
from scripts.workflow.setting_types import (
    Auto,
    BatteryFile,
    CatalogName,
    DateOrder,
    DecimalMark,
    Entries,
    Fill,
    HistorianFile,
    Listen,
    Minutes,
    MqttTopic,
    Namespace,
    Nullable,
    Range,
    Sweepable,
    Topic,
    Url,
    Zone,
    as_list,
    or_null,
)

LocalPeriod = Annotated[tuple[datetime, datetime], BeforeValidator(periods.bounds), AfterValidator(periods.in_utc)]


class Section(BaseModel):
    """Its docstring is a heading, and what is said under that."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, use_attribute_docstrings=True, defer_build=True
    )


class StartSection(Section):
    """Start here

    Most sites need only these.
    """

    timezone: Zone
    """The site's time zone, such as `Europe/Oslo`. Days, shifts and the page follow it, and so do times in a file that
    name no zone.
    """
    period: Nullable[LocalPeriod]
    """The time to review, such as `2026-03`. It may also be a year, a day, or `[start, end]` with the end left out.
    `null` is the whole record.
    """
    shifts: Annotated[dict[str, Annotated[str, BeforeValidator(periods.time_of_day)]], AfterValidator(periods.in_turn)]
    """When each shift starts, such as `{early: "06:00", late: "14:00", night: "22:00"}`."""
    running_when: Nullable[str]
    """When the plant counts as running, such as `power > 0`. It is a [formula](tags.md#formulas). The review, the
    sensor checks and the search for disturbances pass over the time when it is false.
    """
    sensitivity: Literal["low", "normal", "high"]
    """How readily a disturbance is reported: `low`, `normal` or `high`. Low gives [fewer and surer
    ones](detector.md#how-well-it-does).
    """
    notes: Annotated[
        list[Annotated[tuple[datetime, datetime, str], BeforeValidator(periods.note)]],
        BeforeValidator(lambda given: [given] if isinstance(given, dict) else or_null(given) or []),
    ]
    """What you know happened, such as `[{from: 2026-03-17 08:00, to: 2026-03-17 11:30, label: filter change}]`. The
    times are local. Each note [explains a disturbance](disturbances.md#repeats-and-notes).
    """
    events: Named[Event]
    """The periods that you want listed and measured, such as `{trip: {when: power = 0, at_least: 30min}}`. Each name
    gets [a table of its events](events.md).
    """
    fleets: Named[Fleet]
    """The assets that you want [ranked against each other](events.md#fleets), such as `{pumps: {tags: "*/flow"}}`."""
    site_name: Nullable[Annotated[str, Field(min_length=1, max_length=80)]]
    """What the report and the page call the site."""
    key_figures: KeyFigures
    """The figures that open [the report](report.md), such as `{Energy: total(power), Peak load: max(power)}`. Empty
    takes the first totals and means.
    """
    mqtt_url: Url
    """The broker for `collect` and `watch`: `mqtt://`, `mqtts://`, `ws://` or `wss://`. The default is a public
    simulated plant. A login goes in [environment variables](collecting.md#logins-and-tls), never here.
    """
    mqtt_topic: Topic
    """The topics to subscribe to."""
    battery_files: dict[str, BatteryFile]
    """What you know of cycler files, such as `{"silicon/*": {group: silicon, mass_mg: 2.08}}`. A pattern for paths
    under `raw/battery/` gets [ids and reading options](battery.md#tests-and-their-ids), or [facts of its
    cell](battery-analysis.md#what-you-can-state).
    """


class ReadingSection(Section):
    """Reading files and messages

    For what a file leaves open. A refusal names the one that it needs.
    """

    date_order: DateOrder
    """`DMY`, `MDY` or `YMD`, for dates like 01/02/2026 that a file cannot settle."""
    decimal_mark: DecimalMark
    """`point` or `comma`, for numbers like 1,234 that a file cannot settle."""
    historian_files: dict[str, HistorianFile]
    """How to read the exports that a pattern matches. It can name [their time, key, value and quality
    columns](historian.md#describing-a-file).
    """
    historian_ignore: Annotated[list[str], BeforeValidator(as_list)]
    """Columns or tags to leave out."""
    historian_sentinels: Annotated[list[float], BeforeValidator(as_list)]
    """Values that mean "no reading", in an export or in ordinary MQTT."""
    historian_good_quality: Entries
    """The entries of a quality column that mean good. Empty uses the [known codes](quality.md). Words such as `Good`
    always speak for themselves.
    """
    mqtt_tags: dict[Topic, MqttTopic]
    """How to read the topics that a filter matches. Give `ignore`, or [the fields of its time, name, value and
    quality](mqtt.md#when-it-reads-a-topic-wrongly).
    """


class ValidationSection(Section):
    """Checking readings

    A reading that fails is quarantined, with its reason.
    """

    plant: Nullable[str]
    """Which plant to build, where the captures hold several. It is the name in `plant/NAME/telemetry`."""
    clock_slack_minutes: Minutes
    """How far the collector's clock may be out, either way, in real minutes."""
    backlog_hours: Annotated[float, Field(ge=0, le=1e6)]
    """How old a reading may be when it is sent."""
    tag_ranges: dict[str, Range]
    """A tag's plausible values, such as `{level: [0, 120]}`. They replace those of its unit. `null` is no bound."""
    unit_ranges: dict[str, Range]
    """The plausible values of each unit, with room for noise. Case and spaces in a unit don't count. A unit that is not
    listed has no range.
    """


class GridSection(Section):
    """The grid

    How readings become [an even table](glossary.md).
    """

    sample_interval_seconds: Nullable[Annotated[float, Field(ge=1e-3, le=1e9)]]
    """The time between the grid's rows, unless a birth declares it. `null` finds it from the readings."""
    fill_continuous: Fill
    """How a measurement's holes are filled: `interpolate`, `hold`, `nearest` or `none`. The first is a straight line,
    and the second keeps the last value.
    """
    fill_analyser: Fill
    """The same choices, for analysers and stepped tags. A state is held, unless this is `none`."""
    max_gap_minutes: Auto[Nullable[Minutes]]
    """A longer hole stays empty. `auto` is 240 for the birth format, and otherwise 16 samples. `null` gives [one
    unbroken grid](collecting.md#collections-that-are-far-apart), filled for every tag that ever arrived.
    """
    segment_gap_minutes: Minutes
    """A longer silence of all tags ends a segment, if it is also longer than `max_gap_minutes`."""
    window_minutes: Auto[Annotated[float, Field(ge=0.001, le=1e6)]]
    """The length of the windows in `windows.csv`. `auto` is 30 for the birth format. Otherwise it is about a fiftieth
    of the record, from four samples to a day.
    """


class Detecting(Section):
    """The detector

    The defaults suit most plants. [The detector](detector.md) explains the method.
    """

    detector: Literal["auto", "residual", "window_score"]
    """`auto` is `residual`, which learns each tag from the plant's own past. `window_score` is a plain z-score of
    window means.
    """
    quiet_period: Nullable[LocalPeriod]
    """A time that you know was quiet, written as `period` is, to serve as the baseline. It needs 100 measured rows.
    `null` finds a baseline from the data.
    """
    window_score_threshold: Annotated[float, Field(gt=0)]
    """For `window_score`, the score above which a window is disturbed."""


class Lateness(Section):
    """Late readings

    These give advice to a live consumer, and change no table of readings.
    """

    completeness_target_pct: Annotated[float, Field(gt=0, le=100)]
    """The share of readings that the recommended allowance must let in."""
    watermark_allowances: Annotated[
        list[Minutes], Field(min_length=1), BeforeValidator(as_list), AfterValidator(lambda given: sorted(set(given)))
    ]
    """The allowances that `watermark.csv` tries, in minutes."""
    clocks_tag: Nullable[str]
    """The tag that `clocks.csv` averages. `null` takes the one on which arrival and event time disagree most."""


class Batteries(Section):
    """Battery tests

    See also `battery_files` above.
    """

    battery_skip_unreadable: bool
    """`true` goes on without the files that cannot be read, and lists them."""
    battery_pulse_seconds: Annotated[
        list[Annotated[float, Field(gt=0, le=1e6)]],
        Field(min_length=1, max_length=50),
        BeforeValidator(as_list),
        AfterValidator(lambda times: sorted({float(f"{each:g}") for each in times})),
    ]
    """The times after a pulse's edge at which its [resistance](battery-analysis.md#resistance) is given."""
    battery_curve_cycles: Annotated[list[int], BeforeValidator(as_list), Field(max_length=1000)]
    """The cycles whose curves the page always holds, where it has [no room for all](battery-analysis.md#the-page)."""
    battery_smoothing_mV: Nullable[Annotated[float, Field(ge=0.1, le=1e5)]]
    """The standard deviation by which [dQ/dV](battery-analysis.md#dqdv-and-dvdq) is smoothed. `null` suits it to each
    test.
    """


class LabelledRuns(Section):
    """Labelled runs

    The defaults are the columns of the public Tennessee Eastman data.
    """

    conditions_column: Nullable[str]
    """The column that names a row's condition. With `null`, the runs are only compared with each other."""
    conditions_run_column: str
    """The column that tells one condition's runs apart."""
    conditions_order_column: Nullable[str]
    """The column that orders a run's rows: a number or a time. `null` takes them as they stand in the file."""
    conditions_from_sample: Nullable[float | dict[str, float]]
    """Leaves out the rows before this value of the order column. `{"*Training*": 21, "*Testing*": 161}` sets it by file
    name.
    """
    conditions_max_missing: Annotated[float, Field(ge=0, le=1)]
    """A sensor with a greater share of missing cells is dropped."""
    conditions_fill: Literal["interpolate", "run_median", "column_median", "none"]
    """How missing cells are filled: `interpolate`, `run_median`, `column_median` or `none`. The first two stay inside a
    run.
    """
    conditions_normal: str
    """The condition that counts as normal operation."""
    conditions_names: Nullable[str]
    """The path of a table with the columns `condition` and `name`. `null` gives the Tennessee Eastman names to a column
    called `faultNumber`.
    """
    conditions_sensors: Nullable[str]
    """The path of a table with the columns `sensor`, `description` and `unit`. `null` knows the Tennessee Eastman
    sensors.
    """
    conditions_engine: Literal["polars", "pandas"]
    """`polars` or `pandas`."""
    conditions_inject: bool
    """`true` damages the data on purpose, to show what the stages do with it."""


class WhatIf(Section):
    """What-if

    For the targets [`sweep`, `replay` and `compare`](what-if.md).
    """

    sweep: dict[Sweepable, Annotated[list[Any], Field(min_length=1), BeforeValidator(as_list)]]
    """The values to try for each setting, such as `{window_minutes: [15, 30]}`. Every combination is built."""
    replay_allowance_minutes: Nullable[Minutes]
    """The allowance that `replay` uses. `null` takes the recommended one."""
    replay_buffer_readings: Annotated[int, Field(gt=0)]
    """The most readings that the replayed consumer may hold. With more, it closes its oldest window early."""
    compare_with: Nullable[str]
    """Another collector's capture, or a folder of them, outside `raw/`."""


class Live(Section):
    """Collecting, watching and publishing

    See also `mqtt_url` and `mqtt_topic` above.
    """

    mqtt_version: Annotated[Literal["3.1.1", "5"], BeforeValidator(str)]
    """`3.1.1` or `5`, which is faster on a slow disk."""
    mqtt_client_id: Nullable[str]
    """The session's name at the broker. `null` takes it from [the folder's identity](running.md#a-folders-identity)."""
    mqtt_ca_file: Nullable[str]
    """A private CA's certificate. `null` trusts the system's."""
    mqtt_cert_file: Nullable[str]
    """A client certificate."""
    mqtt_key_file: Nullable[str]
    """Its key, unless that is in the same file."""
    collect_minutes: Minutes
    """For how many real minutes `collect` runs, or 0 for until it is stopped."""
    sparkplug_rebirth: bool
    """`true` asks a Sparkplug node for its birth when its data come without one, or after a gap."""
    watch_seconds: Annotated[float, Field(ge=1, le=86_400)]
    """From one refresh of [`watch`](watching.md) to the next, and of an open page."""
    watch_listen: Nullable[Listen]
    """Where `watch` [serves its page](watching.md#serving-the-page), with no login: a port for this machine only, or
    an address and a port, such as `0.0.0.0:8080`. `null` serves nothing.
    """
    publish_url: Nullable[Url]
    """The broker of your own that `publish` sends to."""
    publish_from: str
    """What it sends: a capture's path, `example`, `simulator` or `cycler`."""
    publish_speed: Annotated[float, Field(ge=0)]
    """Times the speed at which that was collected, or 0 for as fast as possible."""


class Simulating(Section):
    """Simulators

    For the targets `simulate` and `simulate_battery`.
    """

    simulate_to: Annotated[str, Field(min_length=1)]
    """The capture to write. A name that ends in `.gz` is compressed."""
    simulate_hours: Annotated[float, Field(ge=1, le=24_000)]
    """The length of the plant's run."""
    simulate_seed: Annotated[int, Field(ge=0, lt=2**31)]
    """The seed of all that is simulated or injected."""
    simulate_disturbances: bool
    """`false` gives a quiet plant."""
    cycler_channels: Annotated[int, Field(ge=1, le=100_000)]
    """How many battery channels are simulated."""
    cycler_rate_hz: Annotated[float, Field(ge=1e-4, le=1000)]
    """Records a second from each."""
    cycler_minutes: Annotated[Minutes, Field(gt=0)]
    """The length of their test."""


class Delivery(Section):
    """Storage, the lakehouse and the report"""

    storage_url: Nullable[Annotated[str, Field(pattern=r"^s3://[^@?#]+$")]]
    """`s3://bucket/prefix`, to take the input from [an object store](scale.md#object-storage) and copy the results
    there.
    """
    input_gone: Annotated[list[Annotated[str, Field(pattern=r"^raw(/.*)?$")]], BeforeValidator(as_list)]
    """Folders, such as `raw/historian`, whose input [is really gone](running.md#when-input-is-gone) and not on a share
    that is unmounted. Give it once, with `--config`.
    """
    example_if_empty: bool
    """`false` refuses to build while `raw/` holds no input, where `true` builds the simulated example."""
    wait_minutes: Annotated[float, Field(ge=0, le=10_080)]
    """For how long a command waits for another build in the folder to end, before it is refused. Give it with
    `--config`, since `collect` and `watch` would wait too.
    """
    lakehouse_catalog: Nullable[CatalogName]
    """The name of a catalog in pyiceberg's own configuration, which [`lakehouse`](lakehouse.md) delivers to. `null`
    is a SQLite catalog in `results/lakehouse/`.
    """
    lakehouse_namespace: Nullable[Namespace]
    """Where this folder's tables are in it. `null` is `tagmill`, and in a named catalog `tagmill_` and the folder's
    name.
    """
    lakehouse_owner: Nullable[str]
    """Who may write those tables in a named catalog. `null` is [the folder's identity](running.md#a-folders-identity).
    Never set it to the same in two folders.
    """
    lakehouse_keep_days: Annotated[float, Field(ge=0, le=36_500)]
    """For how long a table can still be read as it was before a delivery."""
    ai_disclosure: str
    """The last line of the report."""
