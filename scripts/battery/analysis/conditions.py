"""Which of a test's cycles were run alike, which are the regular ones and which the check-ups, and a row for each."""

from collections.abc import Sequence

import polars as pl

from scripts.battery.accounts import Cycling
from scripts.battery.analysis.pairs import OTHER_LIMIT, Cycle
from scripts.battery.analysis.trace import Trace
from scripts.battery.repair.halves import CHARGE, DISCHARGE, PULSE_SECONDS, WAYS
from scripts.formats.files import UTC_TIME

OTHER_RATE = 1.15
SAME_CAPACITY = 0.002  # a schedule that counts Ah repeats them this well, while its voltages drift
KEPT_GROUPS = 50  # the latest, among which a cycle's like is sought
PHASE_CYCLES = 10  # so many in a row are a phase of the test, and no check-up
Group = list[Cycle]
PAIRS = pl.Schema(
    {"cycle_number": pl.Int32(), "vendor_cycle": pl.Int64(), "start_time": UTC_TIME}
    | {f"{way}_{name}": pl.Float64() for name in ("capacity__Ah", "energy__Wh", "current__A") for way in WAYS.values()}
    | {"moved__Ah": pl.Float64(), "is_positive": pl.Boolean(), "paired": pl.Boolean(), "partial": pl.String()}
    | {"conditions": pl.Int64(), "regular": pl.Boolean(), "check_up": pl.Boolean()}
)


def _window(cycle: Cycle) -> float:
    return abs(cycle.sides[CHARGE].half.end_volts - cycle.sides[DISCHARGE].half.end_volts)


def _alike(one: Cycle, other: Cycle) -> bool:
    sides, leeway = (
        [(one.sides[way], other.sides[way]) for way in WAYS],
        OTHER_LIMIT * max(_window(one), _window(other)),
    )
    same_rates = all(max(mine.amps, theirs.amps) <= OTHER_RATE * min(mine.amps, theirs.amps) for mine, theirs in sides)
    same_limits = all(abs(mine.half.end_volts - theirs.half.end_volts) <= leeway for mine, theirs in sides)
    same_depth = abs(one.sides[DISCHARGE].capacity / other.sides[DISCHARGE].capacity - 1) <= SAME_CAPACITY
    return same_rates and (same_limits or same_depth)


def _grouped(cycles: Sequence[Cycle]) -> list[Group]:
    """Each is held against the latest of a group, since a cell's voltages and a schedule's currents drift."""
    groups: list[Group] = []
    for cycle in cycles:
        if (group := next((group for group in groups[-KEPT_GROUPS:] if _alike(group[-1], cycle)), None)) is None:
            groups.append(group := [])
        group.append(cycle)
    return groups


def _complete(group: Group) -> Group:
    return [cycle for cycle in group if not cycle.partial]


def _regular(groups: Sequence[Group]) -> Group:
    """The largest, or an earlier phase that is nearly as long. Cycles as brief as pulses yield to any others."""
    lasting = [group for group in groups if _complete(group) and group[0].sides[DISCHARGE].half.seconds > PULSE_SECONDS]
    groups = lasting or groups
    most = max((len(_complete(group)) for group in groups), default=0)
    enough = max(min(most, max(most / 2, PHASE_CYCLES)), 1)
    return next((group for group in groups if len(_complete(group)) >= enough), [])


def _is_check_up(group: Group, regular: Group, returning: int) -> bool:
    """A few cycles at a time that are slower than the regular ones, or no faster and over a wider window."""
    in_a_row = (
        later.number - cycle.number < PHASE_CYCLES
        for cycle, later in zip(group, group[PHASE_CYCLES - 1 :], strict=False)
    )
    if not regular or group is regular or any(in_a_row):
        return False
    amps, regular_amps = group[0].sides[returning].amps, regular[0].sides[returning].amps
    is_wider = _window(group[0]) > (1 + OTHER_LIMIT) * _window(regular[0])
    return amps * OTHER_RATE < regular_amps or (is_wider and amps <= OTHER_RATE * regular_amps)


def _marks(cycles: Sequence[Cycle], returning: int) -> dict[int, dict[str, object]]:
    """By cycle, for those that have a retention. A check-up amid shallow cycles starts with a partial charge."""
    groups = _grouped([cycle for cycle in cycles if cycle.returned_all])
    marks: dict[int, dict[str, object]] = {}
    regular = _regular(groups)
    for group in groups:
        is_check_up = _is_check_up(group, regular, returning)
        kept = group if is_check_up else _complete(group)
        for cycle in kept:
            marks[cycle.number] = {"conditions": kept[0].number, "regular": group is regular, "check_up": is_check_up}
    return marks


def table(trace: Trace, cycles: Sequence[Cycle], cycling: Cycling) -> pl.DataFrame:
    """A cycle without a pair has all that flowed in it."""
    marks = _marks(cycles, CHARGE if cycling.charge_returns else DISCHARGE)
    totals = trace.steps.group_by("cycle_number", maintain_order=True).agg(
        pl.col("vendor_cycle", "start_time").first(),
        pl.col("^(dis)?charge_(capacity|energy)__.*$").sum(),
        moved__Ah=(pl.col("charge_capacity__Ah") + pl.col("discharge_capacity__Ah")).sum(),
        is_positive=(pl.col("time_averaged_voltage__V") >= 0).filter(~pl.col("resting")).all(),
    )
    rows = []
    for cycle, row in zip(cycles, totals.iter_rows(named=True), strict=True):
        for way, side in cycle.sides.items():
            row[f"{WAYS[way]}_current__A"] = side.amps
            if cycle.pair:
                row |= {f"{WAYS[way]}_capacity__Ah": side.capacity, f"{WAYS[way]}_energy__Wh": side.energy}
        rows.append(row | {"paired": bool(cycle.pair), "partial": cycle.partial} | marks.get(cycle.number, {}))
    return pl.DataFrame(rows, PAIRS).with_columns(pl.col("regular", "check_up").fill_null(False))
