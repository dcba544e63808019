"""What the page of labelled runs shows. Its wording is in templates/report.html.j2."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from scripts.batches.scoring import LEAST_BATCHES, ORDINARY_SCORE
from scripts.conditions.engines import CONDITION
from scripts.reporting.charts import Chart, Spec, numbers, plain
from scripts.reporting.prose import shortened

COLOUR_LIMIT, DOUBLINGS = 6, 3
MAP_ROWS, LONGEST_LABEL, LONGEST_CODE, LONGEST_NAME = 60, 60, 20, 14  # rows, and then letters
LISTED_SENSORS = 3
# A sensor moved if its mean is this many of normal operation's standard deviations away, and more than chance allows
# a few rows. It swings if it varies this many times as much, or as little.
MOVED, BEYOND_CHANCE, SWINGS, LEAST_SWINGING_CELLS = 1, 3, 2, 30


@dataclass(frozen=True)
class SensorLabel:
    name: str
    description: str = ""
    unit: str = ""

    @property
    def label(self) -> str:
        return f"{self.description} ({self.name})" if self.description else self.name


@dataclass(frozen=True)
class Move:
    sensor: SensorLabel
    mean: float
    normal_mean: float
    shift: float | None  # in normal operation's standard deviations, if it varies there
    swing: float | None


@dataclass(frozen=True)
class Moves:
    """Each list has the largest first."""

    shifted: list[Move]
    swinging: list[Move]


@dataclass(frozen=True)
class Departure:
    """Of one condition's runs from the normal ones' course."""

    sensor: SensorLabel
    score: float  # their median
    normal_score: float  # the greatest of the normal runs'


def departures(runs: pl.DataFrame, sensors: Mapping[str, SensorLabel]) -> dict[str, Departure]:
    """The conditions of which most runs are farther out than any normal one, and than an ordinary run."""
    runs = runs.drop_nulls("score")
    if len(normal := runs.filter("normal")) < LEAST_BATCHES:
        return {}
    farthest = normal["score"][0]
    usual = runs.filter(~pl.col("normal")).group_by("condition").agg(pl.col("sensor").mode().min(), pl.median("score"))
    departed = usual.filter(pl.col("score") > max(farthest, ORDINARY_SCORE))
    return {condition: Departure(sensors[sensor], score, farthest) for condition, sensor, score in departed.iter_rows()}


def with_moves(table: pl.DataFrame) -> pl.DataFrame:
    shift, cells = pl.col("shift_in_normal_sd").abs(), pl.col("cells")
    normal_cells = cells.filter("is_normal").first().over("sensor")
    chance = BEYOND_CHANCE * (1 / cells + 1 / normal_cells).sqrt()
    left_a_constant = pl.col("normal_sd").is_null() & (pl.col("mean") != pl.col("normal_mean")) & (normal_cells > 1)
    has_shifted = ((shift >= pl.max_horizontal(MOVED, chance)) | left_a_constant).fill_null(False)
    swing = pl.when(pl.min_horizontal(cells, normal_cells) >= LEAST_SWINGING_CELLS).then(
        pl.col("sd") / pl.col("normal_sd")
    )
    return table.with_columns(has_shifted=has_shifted, swing=swing)


def moves(of_condition: pl.DataFrame, sensors: Mapping[str, SensorLabel]) -> Moves:
    """A shift and a swing are on no common scale. A sensor that was constant in normal operation shifts farthest."""

    def ranked(chosen: pl.Expr, size: pl.Expr) -> list[Move]:
        moved = of_condition.filter(chosen).sort(size, descending=True, maintain_order=True)
        columns = ["sensor", "mean", "normal_mean", "shift_in_normal_sd", "swing"]
        return [Move(sensors[name], *figures) for name, *figures in moved.select(columns).iter_rows()]

    shifted = ranked(pl.col("has_shifted"), pl.col("shift_in_normal_sd").abs().fill_null(float("inf")))
    either_way = pl.max_horizontal("swing", 1 / pl.col("swing"))
    return Moves(shifted, ranked(either_way >= SWINGS, either_way))


def heat_map(
    title: str, note: str, parts: list[pl.DataFrame], labels: list[str], sensors: list[SensorLabel], heat: Spec
) -> Chart:
    """Sensors go down the page, where their descriptions have room. `heat` has its values, and their scale."""
    x, y = list(map(plain, labels)), [plain(sensor.label) for sensor in sensors]
    colours = [[0, "rgba(47,127,209,1)"], [0.5, "rgba(140,140,140,0.08)"], [1, "rgba(216,67,74,1)"]]
    trace: Spec = {"type": "heatmap", "x": x, "y": y, "colorscale": colours, "xgap": 1, "ygap": 1, "hoverongaps": False}
    small = {"type": "category", "tickfont": {"size": 10}, "showgrid": False, "fixedrange": True}

    def ticks(places: list[str], names: list[str], most: int) -> Spec:
        return {"tickvals": places, "ticktext": list(map(plain, shortened(names, most)))}

    across = ticks(x, [part["condition"][0] for part in parts], LONGEST_CODE)
    layout: Spec = {
        "height": 170 + 14 * min(len(sensors), MAP_ROWS),
        "xaxis": small | across | {"side": "top", "title": {"text": "condition"}},
        "yaxis": small
        | {"autorange": "reversed"}
        | (ticks(y, [sensor.label for sensor in sensors], LONGEST_LABEL) if len(y) <= MAP_ROWS else {}),
        "narrow": {"yaxis": ticks(y, [sensor.name for sensor in sensors], LONGEST_NAME)},
    }
    return Chart(title, [trace | heat], layout, note)


def heat_maps(parts: list[pl.DataFrame], labels: list[str], sensors: list[SensorLabel]) -> list[Chart]:
    def by_sensor(values: pl.Expr) -> list[tuple[float | None, ...]]:
        return list(zip(*(numbers(part.select(values).to_series(), digits=4) for part in parts), strict=True))

    bar = {"thickness": 10, "lenmode": "pixels", "len": 150, "y": 1, "yanchor": "top"}
    off_a_constant = pl.when("has_shifted").then(COLOUR_LIMIT * (pl.col("mean") - pl.col("normal_mean")).sign())
    shifts: Spec = {
        "z": by_sensor(pl.col("shift_in_normal_sd").fill_null(off_a_constant)),
        "colorbar": bar | {"title": {"text": "SD"}},
        "hovertemplate": "%{x}<br>%{y}: %{z:.2f} SD<extra></extra>",
        **{"zmin": -COLOUR_LIMIT, "zmax": COLOUR_LIMIT, "meta": {"unit": "SD"}},
    }
    swings: Spec = {
        "z": by_sensor(pl.col("swing").log(2).clip(-DOUBLINGS, DOUBLINGS)),
        "text": by_sensor(pl.col("swing")),
        "colorbar": bar | {"tickvals": [-DOUBLINGS, -1, 0, 1, DOUBLINGS], "ticktext": ["⅛", "½", "1", "2", "8"]},
        "hovertemplate": "%{x}<br>%{y}: %{text} times as much<extra></extra>",
        **{"zmin": -DOUBLINGS, "zmax": DOUBLINGS, "meta": {"unit": "times as much"}},
    }
    of_shifts = (
        f"In standard deviations of normal operation. Red is higher, blue lower, and colours stop at {COLOUR_LIMIT}."
    )
    of_shifts += " A sensor that left a constant value is drawn at that limit."
    of_swings = "Its standard deviation, as a multiple of that in normal operation. Red is more, and blue less."
    return [
        heat_map("How far each mean is from normal", of_shifts, parts, labels, sensors, shifts),
        heat_map("How much more each sensor varies", of_swings, parts, labels, sensors, swings),
    ]


def facts(table: pl.DataFrame, runs: pl.DataFrame, known: Mapping[str, SensorLabel]) -> dict[str, object]:
    """The template's variables that come from the means. `known` are by their names in lower case."""
    parts = with_moves(table).sort(CONDITION, maintain_order=True).partition_by("condition", maintain_order=True)
    described = (known.get(name.lower(), SensorLabel(name)) for name in parts[0]["sensor"])
    sensors = {
        name: SensorLabel(name, each.description, each.unit)
        for name, each in zip(parts[0]["sensor"], described, strict=True)
    }
    labels = [": ".join(filter(None, part.select("condition", "name").row(0))) for part in parts]
    others = {label: part for label, part in zip(labels, parts, strict=True) if not part["is_normal"][0]}
    moved = {label: moves(part, sensors) for label, part in others.items()}
    by_condition = departures(runs, sensors)
    departed = {label: by_condition.get(part["condition"][0]) for label, part in others.items()}
    return {
        "labels": labels,
        "moved": moved,
        "departed": departed,
        "told_apart": sum(bool(moved[label].shifted or moved[label].swinging or departed[label]) for label in others),
        "runs": len(runs),
        "has_normal": table["is_normal"].any(),
        "heat_maps": heat_maps(parts, labels, list(sensors.values())),
        "listed_sensors": LISTED_SENSORS,
        "figures": {
            "conditions": [part["condition"][0] for part in parts],
            "normal": next((place for place, part in enumerate(parts) if part["is_normal"][0]), 0),
            "sensors": [[sensor.label, sensor.unit] for sensor in sensors.values()],
            "spread": numbers(parts[0]["normal_sd"]),
            "means": [part["mean"].to_list() for part in parts],
            "sds": [
                numbers(part.select(pl.when(pl.col("cells") >= LEAST_SWINGING_CELLS).then("sd")).to_series())
                for part in parts
            ],
            "bars": {"shift": MOVED, "swing": SWINGS},
            "filled": [numbers(part["filled_share"]) for part in parts],
        },
    }
