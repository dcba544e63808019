"""Which sensors need attention."""

from tests.plant.site import DAY, export, noise, reviewed

ROWS = 5 * DAY


def problems(review):
    return review.health.select("tag", "problem").rows()


def test_sensors_are_ranked_with_a_reason():
    review = reviewed(
        export(
            good=noise(ROWS),
            patchy=[None if 100 < row < 400 else value for row, value in enumerate(noise(ROWS))],
            flaky=["Bad Input" if row % 4 else value for row, value in enumerate(noise(ROWS), 1)],
            frozen=[*noise(3 * DAY), *[51.25] * 2 * DAY],
            died=[*noise(4 * DAY), *[None] * DAY],
            never=["I/O Timeout"] * ROWS,
        )
    )
    assert problems(review) == [
        ("never", "dead"),
        ("died", "dead"),
        ("frozen", "stuck"),
        ("flaky", "mostly bad"),
        ("patchy", "often missing"),
    ]
    assert review.health["reason"][1:4].to_list() == [
        "silent for the last 24 h, since 2026-03-04 23:50 UTC",
        "at 51.25 for 47.8 h, from 2026-03-04 00:00 UTC to the end",
        "75% of its readings were quarantined",
    ]


def test_a_habit_is_no_fault():
    by_day = [value if 40 < row % DAY < 110 else 0 for row, value in enumerate(noise(ROWS))]
    review = reviewed(
        export(
            good=noise(ROWS),
            solar=by_day,
            clipped=[value or 60 for value in by_day],
            one_stop=[0 if 100 < row < 300 else value for row, value in enumerate(noise(ROWS))],
            lab=[7 + row / 1000 if row % DAY == 60 else None for row in range(ROWS)],
            flow_SP=[40] * ROWS,
            valve=[30] * ROWS,
            without=range(500, 600),
        )
    )
    assert problems(review) == []


def test_health_is_of_the_period_and_of_running_time():
    columns = {"power": [*noise(3 * DAY), *[0] * 2 * DAY], "t": [*noise(3 * DAY), *[20] * 2 * DAY]}
    assert problems(reviewed(export(**columns))) == [("power", "stuck"), ("t", "stuck")]
    assert problems(reviewed(export(**columns), running_when="power > 0")) == []
    assert problems(reviewed(export(**columns), period=["2026-03-01", "2026-03-04"])) == []


def test_a_sensor_that_freezes_again_and_again_or_never_moves_is_stuck():
    thrice = [50 + row // DAY if row % (2 * DAY) < DAY else value for row, value in enumerate(noise(ROWS))]
    review = reviewed(export(good=noise(ROWS), genset_power=thrice, t=[21.5] * ROWS, spare=[0] * ROWS))
    assert problems(review) == [("t", "stuck"), ("genset_power", "stuck"), ("spare", "always zero")]


def test_a_stepped_tag_that_was_in_every_row_can_die():
    data = export(good=noise(ROWS), b=[*noise(DAY), *[None] * 4 * DAY])
    assert problems(reviewed(data, table="tag,stepped\nb,yes")) == [("b", "dead")]


def test_an_outage_of_all_is_no_sensors_fault_and_a_daily_result_does_not_hide_it():
    lab = [7 + row / 1000 if row % DAY == 0 else None for row in range(ROWS)]
    nights = [row for row in range(ROWS) if 60 <= row % DAY < 132]
    review = reviewed(export(a=noise(ROWS), b=noise(ROWS), lab=lab, without=nights))
    assert problems(review) == [] and review.review["availability_pct"] == 50
