"""The page of a plant whose sensors are poor, and of one too long to hold, in a real browser."""

from datetime import UTC, datetime

import numpy as np
import pytest

from tests.pages import cells_of, settled, sheets
from tests.plant.site import DAY, export, noise

LONG = "Site North/Compressor station/Train {}/Second stage/Discharge side/Temperature transmitter"
MARKS = "trend.data.filter(each => each.name.includes('filled in')).map(each => [each.yaxis, each.x.length])"


def patchy(values, share, seed=0):
    is_gone = np.random.default_rng(seed).random(len(values)) < share
    return [
        None if gone and 50 < row < len(values) - 5 else value
        for row, (gone, value) in enumerate(zip(is_gone, values, strict=True))
    ]


def test_poor_sensors_look_poor(folder, open_page):
    rows, rng = 8 * DAY, np.random.default_rng(1)
    good, dead = (rng.normal(50, 1, rows).round(2).tolist() for _ in range(2))
    columns = {
        "good": good,
        "patchy": patchy(noise(rows), 0.45),
        "wind": patchy(rng.uniform(0, 360, rows).round(), 0.05),
    }
    columns |= {LONG.format(train): [*dead[train : train + DAY], *[None] * (rows - DAY)] for train in (1, 2)}
    folder.write("raw/historian/log.csv", export(**columns))
    folder.write("raw/tags.csv", "tag,kind,high\nwind,angle,\ngood,,90\n")
    folder.build("--config", "sample_interval_seconds=600")
    page = open_page(
        folder / "results/report.html", viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True
    )

    coverage = folder.read("results/tags.csv")["availability_pct"].mean()
    assert f"Data coverage is {coverage:.1f}%\n2 sensors are dead." in page.inner_text(".answers") and coverage < 70
    assert "“missing reading”" in page.inner_text("#account") and "lost message" not in page.inner_text("body")
    assert page.locator("#overall td[data-label='Outside its limits']:visible").all_inner_texts() == ["never"]
    on_the_map = settled(page, "coverage.layout.annotations.map(each => each.text)")
    assert ["Train 1" in on_the_map[-2], "Train 2" in on_the_map[-1]] == [True, True]

    page.evaluate("names => view.set({tag: names})", ["good", "patchy", "wind", LONG.format(1), LONG.format(2)])
    (_, of_patchy), (_, of_wind) = marks = settled(page, MARKS)
    assert [axis for axis, _ in marks] == ["y2", "y3"] and of_patchy > 3 * of_wind > 0
    headings = [text.replace("<br>", "") for text in settled(page, "trend.layout.annotations.map(each => each.text)")]
    assert headings[1].startswith("patchy (4") and "1/Second" in headings[3] and "2/Second" in headings[4]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_thinned_record_gives_true_figures_and_keeps_its_marks(folder, open_page):
    rows, rng = 6400, np.random.default_rng(2)
    skewed = rng.exponential(10, rows).round(2)
    columns = {f"t{number}": rng.normal(50, 1, rows).round(1).tolist() for number in range(198)}
    folder.write("raw/historian/log.csv", export(skewed=skewed.tolist(), patchy=patchy(noise(rows), 0.02), **columns))
    folder.build("results/report.html")
    page = open_page(folder / "results/report.html")
    page.evaluate("view.set({tag: ['skewed', 'patchy'], start: '2026-03-03T00:10', end: '2026-04-09T00:00'})")
    own = skewed[290:5615]  # the whole buckets of five rows that are nearest
    assert cells_of(page, "#stretch-figures")[0][:5] == [
        "skewed *",
        f"{own.mean():.5g}",
        f"{own.min():g}",
        f"{own.max():g}",
        f"{own.std(ddof=1):.3g}",
    ]
    assert "from 2026-03-03 00:20 up to 2026-04-08 23:50" in page.inner_text("#stretch-note")
    note = page.inner_text("#histogram-note")
    assert note.startswith("A random sample of 1,06")
    assert float(note.split("median is ")[1].split(",")[0]) == pytest.approx(np.median(own), rel=0.1)
    assert sum(count for _, count in settled(page, MARKS)) > 70
    page.evaluate("view.set({start: '2026-03-03T00:50', end: '2026-03-03T01:00'})")
    assert cells_of(page, "#two-figures")[0][3] == "not comparable"  # both lie in one bucket


def test_the_boxes_say_when_every_episode_is_doubtful(folder, open_page):
    level = np.random.default_rng(3).normal(50, 1, 10 * DAY)
    level[7 * DAY : 7 * DAY + 40] += 1.35
    folder.write("raw/historian/log.csv", export(level=level.round(2).tolist()))
    folder.build()
    assert folder.read("results/disturbances.csv")["confidence"].to_list() == ["low"]
    page = open_page(folder / "results/report.html")
    assert page.inner_text("h1") == "1 disturbance found, with low confidence"
    assert "It has low confidence." in page.inner_text(".answers")


def test_the_fullest_report_still_has_two_sheets(folder, open_page):
    rows, rng, columns = 22 * DAY, np.random.default_rng(4), {}
    for asset in range(9):
        power = rng.normal(50, 1, rows).round(2)
        power[(9 + asset) * DAY : (9 + asset) * DAY + 30] = 0
        columns[f"{LONG.format(asset)}/power"] = patchy(power.tolist(), 0.1, asset)
        columns[f"{LONG.format(asset)}/dead"] = [*noise(DAY), *[None] * (rows - DAY)]
        columns[f"{LONG.format(asset)}/fault"] = [
            f"a long description of the fault number {asset}" if not each else "none" for each in power
        ]
    folder.write(
        "raw/historian/log.csv",
        export(without=range(500, 600), mode=(["RUN"] * 90 + [f"stop {n}" for n in range(9)]) * 32, **columns),
    )
    folder.write("raw/tags.csv", "tag,unit,high\n*/power,kW,52\n")
    config = {
        "running_when": "mode = 'RUN'",
        "key_figures": {f"{LONG[:56]} {n}": f'total("{LONG.format(n % 9)}/power")' for n in range(12)},
        "events": {f"{'a long name ' * 4}{n}": {"when": '"*/power" = 0', "label": "*/fault"} for n in range(8)},
        "fleets": {f"fleet {n}": {"tags": "*/power"} for n in range(4)},
    }
    folder.write("config.yaml", str(config))
    folder.build()
    page = open_page(folder / "results/report.html")
    page.select_option("#xy-colour", index=page.locator("#xy-colour option").count() - 1)
    assert settled(page, "xy.data.at(-1).name") == "a long description of the fault number 8"
    assert page.locator("#report table").count() == 6 and sheets(page) == 2


def test_a_stretch_in_the_repeated_hour_across_a_reset_and_beside_an_outage(folder, open_page):
    rows, start = 4 * DAY, datetime(2026, 10, 23, tzinfo=UTC)
    power = [500 if row in (2 * DAY + 7, 2 * DAY + 8) else 60 for row in range(rows)]  # from 02:10 CET on the 25th
    energy = [10 * (row if row < 100 else row - 100) for row in range(rows)]
    folder.write("raw/historian/log.csv", export(start, without=range(200, 300 - 24), power=power, energy=energy))
    folder.write("raw/tags.csv", "tag,unit,kind\npower,kW,measurement\nenergy,kWh,counter\n")
    folder.write("config.yaml", "timezone: Europe/Oslo\nevents: {peak: power > 100}\n")
    folder.build()
    page = open_page(folder / "results/report.html")
    page.click(".occurrences button")
    assert cells_of(page, "#stretch-figures")[0][1] == "500 kW"
    page.click("#noting summary")
    assert "{from: 2026-10-25 02:10+01:00, to: 2026-10-25 02:30+01:00," in page.inner_text("#note-lines")

    page.evaluate("view.set({tag: ['power', 'energy'], start: '2026-10-24T00:00', end: '2026-10-25T00:00'})")
    totals = {row[0]: row[1:] for row in cells_of(page, "#two-figures")}
    assert totals["power, total"][2] == "not comparable" and totals["energy, total"][:2] == ["1,440 kWh", "1,310 kWh"]
