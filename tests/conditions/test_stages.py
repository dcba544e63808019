from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from scripts.conditions import sources
from scripts.conditions.engines import engine
from scripts.conditions.steps.conditions_inject import inject
from scripts.conditions.steps.conditions_load import load
from scripts.errors import Refusal
from scripts.workflow.job import typed
from tests.plant.made import settings

KEYS = ["faultNumber", "simulationRun", "sample"]
both_engines = pytest.mark.parametrize("name", ["polars", "pandas"])


def process(folder, files, name="polars", fill="interpolate", first=None, damage=False):
    """Each file is a table, to be saved as Parquet, or a path."""
    paths, stages = [], engine(name)
    for index, file in enumerate(files):
        paths.append(folder / f"{index}.parquet" if isinstance(file, pl.DataFrame) else file)
        if isinstance(file, pl.DataFrame):
            file.write_parquet(paths[-1])
    quarantine, notes = load(paths, folder / "loaded", typed(sources.SourceSettings, settings(conditions_engine=name)))
    if damage:
        inject(pl.read_parquet(folder / "loaded").lazy(), 1)[0].collect().write_parquet(folder / "loaded")
    kept, dropped = stages.drop(stages.read(folder / "loaded"), first or {}, 0.5)
    stages.write(stages.fill(kept, fill), folder / "filled")
    stages.write(stages.aggregate(stages.read(folder / "filled")), folder / "means")
    filled, means = (pl.read_parquet(folder / stage) for stage in ("filled", "means"))
    return SimpleNamespace(quarantine=quarantine, notes=notes, dropped=dropped, filled=filled, means=means)


def table(*rows):
    return pl.DataFrame(rows, [*KEYS, "a"], orient="row")


@both_engines
@pytest.mark.parametrize(
    ("fill", "expected"),
    [
        ("interpolate", [1, 2, 5, 5, 70, 70, 90, 80, None]),
        ("run_median", [1, 3, 5, 3, 80, 70, 90, 80, None]),
        ("column_median", [1, 70, 5, 70, 70, 70, 90, 80, 70]),
    ],
)
def test_the_default_fill_stays_inside_its_run_whatever_the_order_of_rows(tmp_path, name, fill, expected):
    rows = [
        (0, 1, 1, 1),
        (0, 1, 2, None),
        (0, 1, 5, 5),
        (0, 1, 6, None),
        (1, 1, 1, None),
        (1, 1, 2, 70),
        (1, 1, 3, 90),
        (1, 1, 4, 80),
        (1, 2, 1, None),
    ]
    assert process(tmp_path, [table(*rows[::-1])], name, fill).filled["a"].to_list() == expected


@both_engines
def test_every_row_and_column_is_accounted_for(tmp_path, name):
    rows = table((0, 1, 1, 1), (0, 1, 2, 2), (0, 1, 2, 2), (0, 1, 2, 9), (None, 1, 3, 3), (0, 1, 3, 6))
    rows = rows.with_columns(stuck=5, sparse=pl.when(pl.col("sample") == 1).then(1), note=pl.lit("x"))
    result = process(tmp_path, [rows], name)
    assert (result.notes.rows, result.notes.duplicates, result.notes.dropped) == (
        3,
        1,
        {"note": "not numeric"},
    )
    assert result.quarantine["reason"].to_list() == ["conflict", "no condition, run or order"]
    assert result.dropped == {"stuck": "constant", "sparse": "66.7% missing"}
    assert result.means["mean"].to_list() == [3]


CELL = st.none() | st.floats(-1e3, 1e3) | st.just(float("nan"))


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 2), st.integers(2, 9), CELL, CELL), max_size=30),
    st.sampled_from(["interpolate", "run_median", "column_median", "none"]),
)
def test_the_engines_agree(tmp_path_factory, rows, fill):
    schema = dict.fromkeys(KEYS, pl.Int64) | {"a": pl.Float64, "b": pl.Float64}
    data = pl.DataFrame([(0, 1, 10, 1, 2), (0, 1, 11, 2, 3), *rows], schema, orient="row").with_columns(
        c=pl.col("sample") / 3
    )
    one, other = (process(tmp_path_factory.mktemp(name), [data], name, fill, {0: 3}) for name in ("polars", "pandas"))
    assert (one.dropped, one.notes) == (other.dropped, other.notes)
    assert_frame_equal(one.means, other.means, check_dtypes=False, rel_tol=1e-9, abs_tol=1e-9)


def test_csv_as_people_save_it_and_rdata_give_the_parquets_means(tmp_path, monkeypatch):
    data = pl.DataFrame(
        {"faultNumber": [0.0] * 50 + [4.0] * 50, "simulationRun": 1, "sample": range(100), "a": np.arange(100) / 8}
    )
    expected = process(tmp_path, [data]).means
    (tmp_path / "plain.csv").write_text(data.write_csv())
    (tmp_path / "saved.csv").write_text(
        "My runs\n\n" + data.rename(str.upper).rename({"A": "a"}).write_csv(separator=";", decimal_comma=True)
    )
    monkeypatch.setattr("scripts.formats.long_text.FIRST_CHARACTERS", 500)
    monkeypatch.setattr("scripts.formats.long_text.OPENING_LINES", 2)
    for file in ("plain.csv", "saved.csv"):
        assert process(tmp_path, [tmp_path / file]).means.equals(expected)
    rdata.write_rda(tmp_path / "r.RData", {"faulty": data.to_pandas()})
    assert process(tmp_path, [tmp_path / "r.RData"]).means.equals(expected)


def test_the_decimal_mark_holds_in_a_long_file(tmp_path):
    rows = "".join(f"0;1;{sample};1.250\n" for sample in range(100_000))
    (path := tmp_path / "long.csv").write_text("faultNumber;simulationRun;sample;a\n" + rows)
    settings = sources.SourceSettings("polars", "faultNumber", "simulationRun", "sample", "comma", None, "UTC")
    assert set(pl.read_parquet(sources.source(path, tmp_path, settings).path)["a"]) == {1250}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("fault,run,sample,a\n1,1,1,1\n", "no column `faultNumber`. Set `conditions_column`"),
        ("PAR1...", "cannot be read"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / "runs.csv").write_text(text)
    with pytest.raises(Refusal, match=f"runs.csv: .*{cause}"):
        process(tmp_path, [tmp_path / "runs.csv"])


@both_engines
def test_after_injected_dropout_interpolation_keeps_a_faults_mean_and_the_columns_median_does_not(tmp_path, name):
    rows = [(fault, 1, sample, 10.0 * (fault == 2) + sample % 2) for fault in range(3) for sample in range(1000)]
    data = table(*rows).with_columns(b=pl.col("sample") / 7, c=pl.col("sample") / 9)

    def mean(fill):
        result = process(tmp_path, [data], name, fill, damage=True)
        assert result.dropped == {"c": "constant"}
        return result.means.filter(sensor="a", _condition=2)["mean"].item()

    assert mean("interpolate") == pytest.approx(10.5, abs=0.05)
    assert mean("column_median") == pytest.approx(0.6 * 10.5 + 0.4 * 1, abs=0.3)  # four cells in ten are lost


@both_engines
def test_the_public_runs(reference, tmp_path, name):
    expected = pl.read_csv(reference / "conditions/means_from_sample_161.csv")

    def means(**options):
        result = process(tmp_path, [reference / "conditions/tep.parquet"], name, first={0: 161}, **options)
        return result.means.pivot("sensor", index="_condition", values="mean")

    np.testing.assert_allclose(means().to_numpy(), expected.to_numpy(), rtol=1e-9, atol=1e-9)
    assert (means(damage=True)["xmeas_1"] - expected["xmeas_1"]).abs().max() <= 0.01
    assert means(damage=True, fill="column_median")["xmeas_1"][1] == pytest.approx(0.55, abs=0.03)
