"""The review's tables. After a change here, run `python -m scripts.tools.describe_tables`."""

from scripts.formats.tables import COUNT, FLAG, NUMBER, TEXT, ResultTable

WHEN = {
    "period": (TEXT, "`shift`, `day` or `month`."),
    "shift": (TEXT, "The shift's name."),
    "start": (TEXT, "The period's local start, with its offset from UTC."),
}
TAG, UNIT = (TEXT, "The tag's name."), (TEXT, "The tag's unit.")
DESCRIPTION = (TEXT, "The tag's description, or else its name.")
EXTREME = (NUMBER, "The lowest and the highest reading. If the mean lies beyond them, the value at the period's edge.")
OUTSIDE = (NUMBER, "The time outside the tag table's low and high.")

SUMMARY = ResultTable.of(
    "summary",
    "a tag in one shift, day or month",
    **WHEN,
    tag=TAG,
    unit=UNIT,
    mean=(
        NUMBER,
        "Weighted by time, in the tag's unit. For an on/off signal it is the share of the time that it was on.",
    ),
    min=EXTREME,
    max=EXTREME,
    total=(
        NUMBER,
        "A counter's increase, the sum of an amount, or a rate's integral over the time that has data, in total_unit.",
    ),
    availability_pct=(
        NUMBER,
        "Data coverage, and not uptime: the share of the period's hours in which no reading was missing.",
    ),
    hours_low=OUTSIDE,
    hours_high=OUTSIDE,
    total_unit=(TEXT, "The total's unit: kW gives kWh, and m3/h gives m3."),
    hours=(
        NUMBER,
        "In Summary, the period's time within the record, less that in which the plant was known to be stopped.",
    ),
    sd=(NUMBER, "The sample standard deviation of the readings, each of which counts once."),
    readings=(COUNT, "How many valid readings it has."),
    ppk=(NUMBER, "From the readings' own mean to the nearer of low and high, divided by three times sd."),
)
STATES = ResultTable.of(
    "states",
    "a state that a tag was in during one shift, day or month",
    **WHEN,
    tag=TAG,
    state=(TEXT, "The state's word or number."),
    hours=(NUMBER, "The time in that state."),
    entries=(COUNT, "How often a state began."),
)
HEALTH = ResultTable.of(
    "health",
    "a sensor that needs attention",
    rank=(COUNT, "1 is the worst."),
    tag=TAG,
    description=DESCRIPTION,
    problem=(TEXT, "Its worst [problem](health.md)."),
    reason=(TEXT, "What was seen, and when."),
    ongoing=(FLAG, "Whether it was still silent or stuck when the review ended. Empty for the other problems."),
)
SHARE = (
    NUMBER,
    "The shares of the review's time, outages included, in which its cells were measured, filled or empty.",
)
PAST_A_LIMIT = (COUNT, "Its readings in the review that were under its low limit, or over its high one.")
TAGS = ResultTable.of(
    "tags",
    "a tag",
    tag=TAG,
    description=DESCRIPTION,
    unit=UNIT,
    analyser=(FLAG, "Whether its results come seldom, as a lab's do."),
    measured_share=SHARE,
    filled_share=SHARE,
    empty_share=SHARE,
    longest_hole_min=(NUMBER, "The longest time without a measurement."),
    constant=(FLAG, "Whether it never changed."),
    stuck_stretches=(COUNT, "How often it was [stuck](health.md#stuck)."),
    longest_stuck_min=(NUMBER, "The longest of those."),
    spikes=(COUNT, "Its [single readings far out](health.md#other-measures)."),
    quarantined=(COUNT, "Its quarantined readings in the whole record."),
    quarantined_share=(NUMBER, "Their share of all its readings, less repeats."),
    declared_interval_min=(NUMBER, "An analyser's stated time between results."),
    observed_interval_min=(NUMBER, "Its usual time between them."),
    analyses=(COUNT, "Its results in the whole record."),
    missed_analyses=(COUNT, "Those that did not come when they were due."),
    kind=(TEXT, "Its [kind](tags.md#kinds)."),
    availability_pct=(NUMBER, "Data coverage: the share of the whole review in which no reading was missing."),
    bad_readings=(COUNT, "Its quarantined readings in the review."),
    readings_low=PAST_A_LIMIT,
    readings_high=PAST_A_LIMIT,
)
