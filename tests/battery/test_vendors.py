"""One test as each vendor writes it, and the real files."""

import gzip
import io
import json
import sys
from datetime import UTC

import polars as pl
import pytest
import xlsxwriter

from scripts.errors import Refusal
from scripts.formats.sheets import content
from tests.battery.binary import mpr, nda, ndax, parquet
from tests.battery.made import ARBIN, BDF, START, cell, export, process

AMPS, AH, TIME = pl.col("amps"), pl.col("ah"), pl.col("time")
NET = pl.col("charged") - pl.col("discharged")


def clock(seconds, pattern="{}:{}:00"):
    return pl.format(pattern, pl.col(seconds) // 3600, (pl.col(seconds) // 60 % 60).cast(pl.String).str.zfill(2))


def nested():
    lines = [
        "Cycle Index,Chg. Cap.(Ah)",
        ",Step Index,Step Type",
        ",,DataPoint,Time,Total Time,Current(A),Voltage(V),Capacity(Ah),Date",
    ]
    previous = {}
    for row in cell().with_columns(step_clock=clock("step_time"), test_clock=clock("time")).to_dicts():
        step = f",{row['step']},{ {'C': 'CC Chg', 'D': 'CC DChg', 'R': 'Rest'}[row['state']] }"
        if not previous:
            lines.append("1,1.0" + step)
        elif row["step"] != previous["step"]:
            lines += [f"{row['cycle']},1.0"] * (row["cycle"] != previous["cycle"]) + [step]
        lines.append(",,{record},{step_clock},{test_clock},{amps},{volts},{ah},{wall}".format(**row))
        previous = row
    return "\n".join(lines)


def workbook():
    file, table = io.BytesIO(), cell().select(**ARBIN)
    with xlsxwriter.Workbook(file) as book:
        pl.DataFrame({"Channel": [11]}).write_excel(book, "Global_Info")
        table[:150].write_excel(book, "Channel_11_1")
        table[150:].write_excel(book, "Channel_11_2")
        table[[97, 194]].write_excel(book, "Statistics_11")
    return file.getvalue()


EXPORTS = {
    "Arbin": export(cell(), ARBIN, datetime_format="%m/%d/%Y %H:%M:%S"),
    "Arbin workbook": workbook(),
    "Maccor in minutes, without signs": export(
        cell(),
        {"Rec": "record", "Cycle C": "cycle", "Step": "step", "TestTime": TIME / 60, "Cap. [Ah]": "ah"}
        | {"Current [A]": AMPS.abs(), "Voltage [V]": "volts", "Md": "state", "DPT Time": "wall"},
        "Name:\tcell\nChannel:\t53\n\n",
        separator="\t",
    ),
    "Maccor in thousandths, with days": export(
        cell(),
        {"Rec#": "record", "Cyc#": "cycle", "Step": "step", "TestTime": clock("time", "  0d {}:{}:00.00")}
        | {"mAmp-hr": AH * 1000, "mAmps": AMPS.abs() * 1000, "Volts": pl.col("volts") * 1000, "State": "state"},
        "Date of Test:\t03/14/2026 9:00:00 AM\n",
        separator="\t",
    ),
    "Neware with decimal commas": export(
        cell(),
        {
            "Record ID": "record",
            "Cycle ID": "cycle",
            "Step ID": "step",
            "Time(h:min:s.ms)": clock("step_time", "{}.{}.00"),
        }
        | {
            "Voltage(mV)": pl.col("volts") * 1000,
            "Current(mA)": AMPS * 1000,
            "Capacity(mAh)": AH * 1000,
            "Realtime": "wall",
        },
        separator=";",
        decimal_comma=True,
    ),
    "Neware nested": nested(),
    "BioLogic": export(
        cell(),
        {"Ns": "step", "time/s": "time", "Ewe/V": "volts", "<I>/mA": AMPS * 1000, "(Q-Qo)/mA.h": NET * 1000},
        "EC-Lab ASCII FILE\nAcquisition started on : 03/14/2026 09:00:00.000\n",
        separator="\t",
    ),
    "BioLogic with dates for time, and no current": export(
        cell(), {"Ns": "step", "time/s": "wall", "Ecell/V": "volts", "(Q-Qo)/mA.h": NET * 1000}, separator="\t"
    ),
    "BaSyTec": export(
        cell(),
        {
            "~Time[h]": TIME / 3600,
            "DataSet": "record",
            "Line": "step",
            "U[V]": "volts",
            "I[A]": "amps",
            "Ah[Ah/kg]": NET * 50,
            "Ah[Ah]": NET,
        },
        "~Start of Test: 14.03.2026 09:00:00\n",
        separator=" ",
    ),
    "Novonix": export(
        cell(),
        {"Date and Time": "wall", "Cycle Number": "cycle", "Run Time (h)": TIME / 3600, "Current (A)": "amps"}
        | {"Potential (V)": "volts", "Capacity (Ah)": NET, "Step Number": "step"},
        "[Summary]\n[End Summary]\n[Data]\n",
    ),
    "BDF with only what it requires": export(cell(), BDF | {"unix_time_second": pl.col("wall").dt.epoch("s")}),
    "Neware .nda": nda(cell()),
    "Neware .ndax": ndax(cell()),
    "BioLogic .mpr": mpr(cell()),
    "Arbin as Parquet": parquet(cell().select(**ARBIN)),
    "BDF as Parquet": parquet(cell().select(**BDF, unix_time_second=pl.col("wall").dt.epoch("s"))),
}


def test_a_corrupt_gzip_file_is_still_refused_after_an_ndax_file(tmp_path):
    process(tmp_path, EXPORTS["Neware .ndax"])
    (path := tmp_path / "next.csv.gz").write_bytes(gzip.compress(b"a")[:10] + b"\xff" * 20)
    with pytest.raises(Refusal, match="cannot be read"):
        content(path)


@pytest.mark.parametrize("name", EXPORTS)
def test_every_vendor_gives_the_same_test(tmp_path, name):
    result = process(tmp_path, EXPORTS[name])
    assert result.vendor == name.split()[0]
    assert result.steps["step_type"].to_list() == ["Rest"] + ["Charge", "Rest", "Discharge"] * 2
    assert result.cycles.select("cycle_number", "charge_capacity__Ah", "discharge_capacity__Ah").rows() == [
        pytest.approx((cycle, 1, 0.9)) for cycle in (1, 2)
    ]
    assert result.telemetry["current__A"].to_list() == pytest.approx(cell()["amps"].to_list())
    assert result.telemetry["voltage__V"].to_list() == pytest.approx(cell()["volts"].to_list())
    assert result.telemetry["timestamp"].equals(cell()["wall"].dt.replace_time_zone("UTC"))
    assert result.quarantine.is_empty()


def test_an_mpr_without_its_log_starts_at_midnight(tmp_path):
    result = process(tmp_path, mpr(cell(), log=False))
    assert result.telemetry["timestamp"][0] == START.replace(hour=0, tzinfo=UTC)


def test_an_mpr_without_galvani_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "galvani.BioLogic", None)
    with pytest.raises(Refusal, match="--extra mpr"):
        process(tmp_path, mpr(cell()))


def test_extra_channels_go_to_auxiliary(tmp_path):
    extra = {"Aux_Temperature_1 (C)": pl.when(pl.col("record") > 1).then(25.5), "dV/dt(V/s)": "volts", "Note": "state"}
    result = process(tmp_path, export(cell(), ARBIN | extra))
    assert result.telemetry["auxiliary"][:2].to_list() == [None, {"Aux_Temperature_1 (C)": 25.5}]
    assert result.cycles["auxiliary"].to_list()[0] == {"Aux_Temperature_1 (C)": 25.5}


def test_a_row_of_numbers_above_the_header_is_no_record(tmp_path):
    result = process(tmp_path, export(cell(), ARBIN, "1,2.5,3e-3,4\n"))
    assert (len(result.telemetry), result.totals) == (195, pytest.approx((2, 1.8)))


def test_units_in_a_row_of_their_own(tmp_path):
    text = export(cell(), {"Test Time": TIME / 60, "Voltage": "volts", "Current": AMPS * 1000})
    assert process(tmp_path, text.replace("\n", "\n[min],[V],[mA]\n", 1)).totals == pytest.approx((2, 1.8))


def test_a_file_without_a_date_says_so_or_takes_one(tmp_path):
    assert "no start date" in process(tmp_path, export(cell(), BDF)).repairs
    result = process(tmp_path, export(cell(), BDF), start="2026-03-14 10:00", timezone="Europe/Oslo")
    assert result.telemetry["timestamp"][0] == START.replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("name,age\nAda,36\n", "no header names"),
        (bytes(range(256)) * 9, "no header names"),
        (export(cell().clear(), ARBIN), "header and no records"),
        (export(cell(), ARBIN).replace("Current(A)", "Current(C-rate)"), "the unit of its column `Current"),
        (export(cell(), ARBIN | {"Voltage(V)": "state"}), "line 2: no usable voltage"),
        (b"NEWARE and then nothing", "it is damaged"),
        (workbook()[:999], "it is damaged"),
        (mpr(cell())[:999], "it is damaged"),
        (parquet(cell())[:999], "not a flat Parquet table"),
    ],
    ids=range(10),
)
def test_an_unknown_or_broken_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(Refusal, match=cause):
        process(tmp_path, content)


@pytest.mark.parametrize("number", range(13))
def test_a_real_file_matches_its_instruments_counters(reference, tmp_path, number):
    name, expected = list(json.loads((reference / "battery/expected.json").read_text()).items())[number]
    result = process(tmp_path, (reference / "battery" / name).read_bytes())
    assert (len(result.telemetry), len(result.steps)) == (expected["rows"], expected["steps"])
    assert result.totals == pytest.approx((expected["charge_Ah"], expected["discharge_Ah"]), rel=0.002)
    assert ("capacity disagrees" in result.repairs) == (expected["rows"] == 13)
    assert ("current sign" in result.repairs) == name.endswith("maccor_002.txt")
