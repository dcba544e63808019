"""Which sensors need attention, the worst first, and why (docs/health.md)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from scripts.plant.health.thresholds import BAD, MISSING, SILENT
from scripts.plant.model.contract import Kind
from scripts.plant.model.local_time import local
from scripts.plant.model.summaries import Attention
from scripts.plant.review.health_stats import HealthStats
from scripts.reporting.prose import count, duration, moment, number, share
from scripts.units import MINUTE

PROBLEMS = ("dead", "silent", "stuck", "mostly bad", "often bad", "often missing", "jumps")


@dataclass(frozen=True)
class SensorFigures:
    stats: HealthStats
    availability_pct: float | None
    good_readings: int
    bad_readings: int
    jumps_us: Sequence[int]  # of a counter

    @property
    def bad_share(self) -> float:
        return self.bad_readings / max(self.bad_readings + self.good_readings, 1)


@dataclass(frozen=True)
class SiteFigures:
    zone: str
    availability_pct: float  # its best tag's
    lateness_us: int  # by which a reading may be behind the others, and still come
    is_period_set: bool = False


@dataclass(frozen=True)
class Finding:
    problem: str
    reason: str
    extent: float  # the share of the time or of the readings that it spoils
    is_ongoing: bool | None = None  # at the review's end. None for a problem that is a share of all of it.


def ranked(sensors: Sequence[SensorFigures], site: SiteFigures) -> list[Attention]:
    """A calculated tag is no sensor."""
    sensors = [sensor for sensor in sensors if not sensor.stats.tag.formula and sensor.stats.sent_us]
    found = [(sensor.stats.tag, finding) for sensor in sensors if (finding := worst_of(sensor, site))]
    found.sort(key=lambda pair: (PROBLEMS.index(pair[1].problem), not pair[1].is_ongoing, -pair[1].extent))
    return [
        Attention(rank, tag.name, tag.label, finding.problem, finding.reason, finding.is_ongoing)
        for rank, (tag, finding) in enumerate(found, 1)
    ]


def worst_of(sensor: SensorFigures, site: SiteFigures) -> Finding | None:
    """Its reason names any other problem that the sensor has."""
    if silent := _silent(sensor, site):
        return silent
    poor = _bad(sensor) or _missing(sensor, site.availability_pct) or _jumps(sensor, site.zone)
    if (stuck := _stuck(sensor.stats, site.zone)) and poor:
        return replace(stuck, reason=f"{stuck.reason}; also {poor.problem}")
    return stuck or poor


def _silent(sensor: SensorFigures, site: SiteFigures) -> Finding | None:
    stats, last_us = sensor.stats, sensor.stats.last_heard.time_us
    bad = f"; {share(sensor.bad_share)} of its readings were bad" if sensor.bad_share >= BAD.often else ""
    if last_us is None:
        is_dead = sensor.bad_readings or stats.sent_us > stats.timeout_us or stats.tag.reported_by
        return (
            Finding("dead", f"no good reading {'in this period' if site.is_period_set else 'at all'}{bad}", 1, True)
            if is_dead
            else None
        )
    if stats.silent_us <= stats.timeout_us + site.lateness_us:
        return None
    is_dead = stats.silent_us >= min(SILENT.dead_us, SILENT.dead_share * stats.sent_us)
    lack = "no good reading" if sensor.bad_readings or not is_dead else "silent"
    reason = f"{lack} for the last {duration(stats.silent_us / MINUTE)}, since {_moment(last_us, site.zone)}{bad}"
    return Finding("dead" if is_dead else "silent", reason, stats.silent_us / stats.sent_us, True)


def _stuck(stats: HealthStats, zone: str) -> Finding | None:
    """It tells of the run that the review ends in, or else of the longest."""

    def amount(value: float) -> str:
        return f"{number(value, 5)} {stats.tag.unit}".strip()

    if stats.runs.is_stuck_throughout:
        return Finding("stuck", f"at {amount(stats.runs.current.value)} all the time", 1, True)
    if not (runs := stats.runs.stuck()):
        return None
    is_ongoing, stuck_us = runs[-1] == stats.runs.current, sum(run.length_us for run in runs)
    run = runs[-1] if is_ongoing else max(runs, key=lambda run: run.length_us)
    reason = f"at {amount(run.value)} for {duration(run.length_us / MINUTE)}, from {_moment(run.first, zone)}"
    reason += " to the end" if is_ongoing else ""
    reason += f"; {count(len(runs), 'time')} in all, for {duration(stuck_us / MINUTE)}" if len(runs) > 1 else ""
    return Finding("stuck", reason, stuck_us / stats.sent_us, is_ongoing)


def _bad(sensor: SensorFigures) -> Finding | None:
    if sensor.bad_share < BAD.often or sensor.bad_readings < BAD.least:
        return None
    reason = f"{share(sensor.bad_share)} of its readings were quarantined"
    return Finding("mostly bad" if sensor.bad_share > BAD.mostly else "often bad", reason, sensor.bad_share)


def _missing(sensor: SensorFigures, best_pct: float) -> Finding | None:
    own_pct, stats = sensor.availability_pct or 0, sensor.stats
    missing_us = (1 - own_pct / best_pct) * stats.sent_us if best_pct else 0
    # A lab's first result may be a whole interval into the record.
    if (
        sensor.availability_pct is None
        or stats.tag.kind is Kind.LABEL  # which is empty between batches
        or own_pct >= (MISSING.analyser_share if stats.tag.analyser else MISSING.share) * best_pct
        or missing_us <= stats.tag.longest_step_us
    ):
        return None
    reason = f"its data coverage is {share(own_pct, 100)}, against {share(best_pct, 100)} for the best sensor"
    if stats.tag.is_quantity and not stats.tag.is_held:
        reason += "; if it logs only its changes, mark it as stepped"
    return Finding("often missing", reason, 1 - own_pct / best_pct)


def _jumps(sensor: SensorFigures, zone: str) -> Finding | None:
    if not (times := sensor.jumps_us):
        return None
    reason = (
        f"its total leaves out {count(len(times), 'jump')} that it cannot have counted, from {_moment(times[0], zone)}"
    )
    return Finding("jumps", reason, len(times) / max(sensor.good_readings, 1))


def _moment(time_us: int, zone: str) -> str:
    time = local(time_us, zone)
    return f"{moment(time)} {time.tzname()}"
