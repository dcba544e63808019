"""Whatever the order of the readings, and whatever fails: each passed limit is told, and told once."""

import shutil

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.live.watched import Phone, Watched

HIGH, SECONDS, SLOT = 70, 300, 60


def history(rng):
    """A reading a second. In each slot it may pass the limit once, at a level of its own, by which that is known."""
    true = np.arange(SECONDS, dtype=float)
    values, levels = rng.normal(50, 1, SECONDS), []
    for slot in np.flatnonzero(rng.random(SECONDS // SLOT - 1) < 0.7):
        start = slot * SLOT + rng.integers(15, 30)
        values[start : start + rng.integers(12, 25)] = level = 100 + 10 * slot
        levels.append(level)

    stamps, arrivals = true.copy(), true + rng.uniform(0, 0.1, SECONDS)
    is_late = rng.random(SECONDS) < rng.choice([0, 0.1])
    arrivals[is_late] += rng.uniform(1, 40, is_late.sum())
    if rng.random() < 0.5:  # the link breaks, and its backlog comes after newer readings
        start, length = rng.integers(10, 200), rng.integers(5, 40)
        arrivals[start : start + length] = start + length + rng.uniform(0, 10) + np.arange(length) / 1000
    elif rng.random() < 0.7:  # the clock is set back
        arrivals[is_late] = true[is_late]
        stamps[rng.integers(10, 200) :] -= rng.choice([7, 45, 3600])
        if stamps[-1] < 0 and rng.random() < 0.5:  # here too
            arrivals = np.minimum(arrivals, (arrivals + true[stamps < 0][0]) / 2)
    stamps[rng.choice(np.flatnonzero(arrivals < true + 1), rng.integers(3))] += 600
    reasons = np.where(rng.random(SECONDS) < rng.choice([0, 0.15]), "bad status", None)
    if rng.random() < 0.3:
        reasons[values > HIGH] = "out of range"
    again = rng.choice(SECONDS, rng.integers(30))
    arrivals = np.append(arrivals, arrivals[again] + rng.uniform(0, 30, len(again)))
    stamps, values, reasons = (np.append(each, each[again]) for each in (stamps, values, reasons))
    return (stamps, values, arrivals, reasons), levels


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_each_passed_limit_is_told_and_a_healthy_receiver_hears_it_once(in_a_folder, seed):
    shutil.rmtree("results", ignore_errors=True)
    rng, is_down = np.random.default_rng(seed), False
    healthy, failing = Phone("healthy"), Phone("failing", takes=lambda _: not is_down)
    site, (readings, levels) = Watched(healthy, failing), history(rng)
    site.tag("a", *readings, high=HIGH, is_ordinary=True)
    while site.now < SECONDS + 60:
        site.clock.seconds += int(rng.integers(3, 20))
        is_down, site.checks_fail = rng.random() < 0.5, rng.random() < 0.1
        site.refresher.check()
        if rng.random() < 0.4:
            site.refresher.refresh(60)
        site.deliver()
        if rng.random() < 0.1:
            site.restart()
    is_down = False
    site.refresher.refresh(60)
    site.deliver(40, step=10)

    for phone in (healthy, failing):
        assert sorted(phone.numbers) == [alert.number for alert in site.ledger.state.alerts]
        passed = "\n".join(message.text for message in phone.heard if message.title == "Limit passed: a")
        assert [passed.count(f"and read {level}") for level in levels] == [1] * len(levels)
        assert passed.count("went above") == len(levels)
    assert not any(each.problem == "limit" for each in site.ledger.state.troubles)
