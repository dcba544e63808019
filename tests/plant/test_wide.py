"""An export's plain readings stay in a matrix, and its plain rows are parsed as numbers. Neither changes a result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.formats.delimited import split, split_plain
from scripts.plant.model.wide import WideReadings
from scripts.plant.tables import validator
from tests.plant.made import at, process
from tests.plant.test_parts import assert_same, small_parts

ODD_CELLS = ["", "", "-9999", "I/O Timeout", "nan", "1e400", "250", " 51.5 ", '"52.5"', "on"]


@given(
    seed=st.integers(0, 2**32),
    odd=st.lists(st.tuples(st.integers(0, 79), st.integers(0, 3), st.sampled_from(ODD_CELLS)), max_size=6),
    order=st.sampled_from(["rising", "falling", "repeated"]),
    is_renamed=st.booleans(),
)
def test_the_results_are_those_of_reading_by_reading(seed, odd, order, is_renamed):
    rng = np.random.default_rng(seed)
    rows = [[f"{rng.normal(50):.2f}", f"{rng.normal(9):.2f}", str(row // 20), "12345678901"] for row in range(80)]
    for row, column, cell in odd:
        rows[row][column] = cell
    lines = [f'"{at(minute):%F %T}",{",".join(cells)}\n' for minute, cells in enumerate(rows)]
    lines = {"rising": lines, "falling": lines[::-1], "repeated": lines[:50] + lines[45:]}[order]
    given = {
        "exports": [["Time,level [%],flow,mode,serial\n", *lines]],
        "tag_table": "tag,formerly\nfeed,flow\n" if is_renamed else None,
    }
    whole = process(**given)
    with small_parts(30):
        parted = process(**given)
    assert_same(parted, whole)
    assert parted.counts == whole.counts and parted.arrivals.equals(whole.arrivals)


def test_a_plain_export_is_never_judged_reading_by_reading(monkeypatch):
    sizes, validate = [], validator.validate
    monkeypatch.setattr(validator, "validate", lambda table, *rest: sizes.append(len(table)) or validate(table, *rest))
    rows = (f"{at(row):%F %T},{row % 17 + 0.5},{row % 13 + 0.5}\n" for row in range(9000))
    assert len(process(exports=[["Time,a,b\n", *rows]]).tidy) == 18_000
    assert sum(sizes) == 4


def test_the_extremes_of_a_matrix_bound_its_readings():
    wide = WideReadings(["a", "b"], 7, np.array([20, 10, 30]), np.array([[2, np.nan, 1], [5, 6, np.nan]]))
    assert wide.long().select("message", "tag", "value").rows() == [(7, "a", 2), (7, "b", 5), (8, "b", 6), (9, "a", 1)]
    extremes = wide.extremes()
    assert extremes["value"].to_list() == [1, 5, 2, 6]
    assert extremes["event_time"].dt.epoch("us").to_list() == [10, 10, 30, 30]


@pytest.mark.parametrize("row", ["b,2", "b,2,x,y", "", '"b,c",2', 'b"c,2,x', "b,two,x", "b,inf,x", "b,2 m,x"])
def test_an_odd_row_is_left_to_the_careful_parser(row):
    assert split_plain(f"a,1.5,x\n{row}\nc,3,x\n", ",", 1, numbers={1}) is None


def test_plain_rows_are_split_as_by_the_careful_parser():
    text = '"a b";1.50;x\nc;-2e3;"y"\n'
    [careful] = split(text, ";", 9)
    assert split_plain(text, ";", 9, numbers=()).rows() == careful.rows()
    assert split_plain(text, ";", 9, numbers={1})["1"].to_list() == [1.5, -2000]
