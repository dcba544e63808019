"""One test as each vendor writes it, and the real files."""

import gzip
import io
import json
import sys

import polars as pl
import pytest
import xlsxwriter

from scripts.battery.accounts import CellSizes
from scripts.battery.read.unsupported import refuse_foreign
from scripts.errors import Refusal
from scripts.formats.sheets import content
from tests.battery.binary import mpr, nda, ndax, parquet
from tests.battery.made import ARBIN, BDF, cell, export, process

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


PEC = (
    {"Cell": 1, "Step": "step", "Cycle": "cycle", "Total Time (Hours in hh:mm:ss.xxx)": clock("time")}
    | {"Real Time": "wall", "Voltage (mV)": pl.col("volts") * 1000, "Current (mA)": AMPS * 1000}
    | {"Charge Capacity (mAh)": pl.col("charged") * 1000, "Discharge Capacity (mAh)": pl.col("discharged") * 1000}
)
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
    "Neware in mAs": export(
        cell(),
        {
            "DataPoint": "record",
            "Cycle Index": "cycle",
            "Step Index": "step",
            "Total Time": clock("time"),
            "Date": "wall",
        }
        | {"Current(\ufffdA)": AMPS * 1e6, "Voltage(V)": "volts", "Capacity(mAs)": AH * 3.6e6},
    ),
    "BioLogic in coulombs, with three electrodes": export(
        cell(),
        {"Ns": "step", "time/s": "wall", "|Ewe|/V": 0.01, "Ewe/V": pl.col("volts") + 0.1, "Ece/V": 0.1}
        | {"I/mA": AMPS * 1000, "(Q-Qo)/C": NET * 3600},
        separator="\t",
    ),
    "Novonix with whole lines in quotes": "[Summary]\nNovonix HPC data file\nNote: a, b\n[Data]\n"
    + "".join(
        f'"{line}"\n'
        for line in export(
            cell(),
            {"Date and Time": "wall", "Run Time (h)": TIME / 3600, "Current (A)": "amps", "Potential (V)": "volts"},
        ).splitlines()
    ),
    "Landt": export(
        cell(),
        {"Record": "record", "TestTime/Sec": "time", "Current/mA": AMPS.abs() * 1000, "Capacity/mAh": AH * 1000}
        | {"Voltage/V": "volts", "SysTime": "wall", "Cycle-Index": "cycle", "Step-Index": "step"}
        | {"Step-State": pl.col("state").replace({"C": "C_CC", "D": "D_CC"})},
    ),
    "Landt with units after underscores": export(
        cell(),
        {"channel_index": "record", "cycle_index": "cycle", "step_index": "step", "date_time_iso_string": "wall"}
        | {"test_time_s": "time", "current_A": "amps", "voltage_V": "volts", "discharge_capacity_Ah": "discharged"}
        | {"charge_capacity_Ah": "charged"},
    ),
    "PEC": export(cell(), PEC, "Test:,187\nTestRegime Name:,Cycling\n", datetime_format="%m/%d/%Y %H:%M:%S"),
    "Digatron in milliseconds that are called seconds": export(
        cell(),
        {"Step": "step", "Status": pl.col("state").replace({"C": "CHA", "D": "DCH", "R": "PAU"}), "Timestamp": "wall"}
        | {"Program Duration#s": TIME * 1000, "Cycle": "cycle", "Voltage#V": "volts", "Current#A": "amps"}
        | {"AhCha#AH": "charged", "AhDch#Ah": "discharged"},
    ),
    "BDF in other vendors' words": export(
        cell(),
        BDF
        | {"Date Time": "wall", "Cycle Count / 1": "cycle", "Step Index / 1": "step"}
        | {"Charge Capacity / Ah": "charged", "Discharge Capacity / Ah": "discharged"},
    ),
    "BDF whose Step Index counts records": export(
        cell(),
        BDF | {"Unix Time / s": pl.col("wall").dt.epoch("s"), "Step Index / 1": (pl.col("step_time") // 60).clip(1)},
    ),
    "BioLogic .mpr with unknown columns": mpr(cell(), unknown={0: (115, "d"), 2: (999, "f"), 3: (998, "f")}),
    "BioLogic .mpr of EC-Lab 11.50": mpr(cell(), unknown={1: (499, "d")}, newer=True),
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


@pytest.mark.system
def test_an_mpr_is_read_once_galvani_has_been_added(whole, tmp_path, monkeypatch):
    whole.write("raw/battery/cell.mpr", mpr(cell()))
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['galvani'] = None")
    with monkeypatch.context() as without:
        without.setenv("PYTHONPATH", str(tmp_path))
        assert "needs galvani" in whole.refusal()
    assert "results/battery/report.html" in whole.build()


def test_an_mpr_without_galvani_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "galvani.BioLogic", None)
    with pytest.raises(Refusal, match="--extra mpr"):
        process(tmp_path, mpr(cell()))


@pytest.mark.parametrize("above", ["", "EC-Lab ASCII FILE\nOpen Circuit Voltage\n"])
def test_a_rest_needs_no_current(tmp_path, above):
    columns = {"time/s": "time", "Ewe/V": "volts"} | ({} if above else {"mode": 3})
    result = process(tmp_path, export(cell(), columns, above, separator="\t"))
    assert (result.steps["step_type"].to_list(), len(result.telemetry)) == (["Rest"], 195)


def test_three_electrodes_are_kept_and_one_electrodes_energy_is_not_the_cells(tmp_path):
    columns = {"time/s": "time", "Ewe/V": pl.col("volts") + 1, "Ece/V": 1, "I/mA": AMPS * 1000}
    counters = {"Energy charge/W.h": pl.col("charged") * 4.6, "Energy discharge/W.h": pl.col("discharged") * 4.4}
    result = process(tmp_path, export(cell(1), columns | counters, separator="\t"))
    assert result.telemetry["auxiliary"][0] == {"Ewe/V": 4, "Ece/V": 1}
    assert result.cycles["charge_energy__Wh"].item() == pytest.approx(3.6, rel=0.001)


def test_the_cells_of_one_export_are_tests_of_their_own(tmp_path):
    both = pl.concat([cell(2).with_columns(place=1), cell(1).with_columns(place=2)]).sort("time")
    parts = process(tmp_path, export(both, PEC | {"Cell": "place"})).built.summary.test.parts
    assert [(part.test_id, part.records) for part in parts] == [("0 cell 1", 195), ("0 cell 2", 98)]


@pytest.mark.parametrize(
    ("above", "extra", "sizes"),
    [
        ("Mass of active material : 12,500 mg\nElectrode surface area : 1,540 cm²\n", {}, CellSizes(12.5, 1.54)),
        ("Mass of active material : 7000.000 mg\nBattery capacity : 900.000 mA.h\n", {}, CellSizes(nominal_Ah=0.9)),
        ("Mass of active material : 0.001 mg\nBattery capacity : 0.000 A.h\n", {}, CellSizes()),
        ("", {"Spec. Cap.(mAh/g)": NET * 200}, CellSizes(5000)),
    ],
)
def test_a_cells_sizes_are_read_and_its_programs_defaults_are_not(tmp_path, above, extra, sizes):
    columns = {"time/s": "time", "Ewe/V": "volts", "I/mA": AMPS * 1000, "(Q-Qo)/mA.h": NET * 1000} | extra
    result = process(tmp_path, export(cell(), columns, above, separator="\t"))
    assert result.built.summary.test.parts[0].source.cell == sizes


def test_a_landt_file_is_known_by_its_name():
    with pytest.raises(Refusal, match="LANDdt"):
        refuse_foreign("battery/cell.CCS", bytes(99))


@pytest.mark.parametrize("number", range(10))
def test_a_case_with_known_answers(reference, tmp_path, number):
    case = sorted((reference / "inputs/battery").iterdir())[number]
    want = json.loads((case / "expected.json").read_text())
    options = want.get("config", {}).get("battery_files", {}).get("*", {})
    result = process(tmp_path, next((case / "raw/battery").iterdir()).read_bytes(), **options)
    found = {"rows": len(result.telemetry), "steps": len(result.steps), "cycles": len(result.cycles)}
    found["start"] = result.built.summary.start
    assert found == {name: want.get(name, value) for name, value in found.items()}
    assert result.totals == pytest.approx((want["charge_Ah"], want["discharge_Ah"]), rel=0.002)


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
        (b"\0\1\0\0Standard Jet DB\0" + bytes(99), "it is damaged.*Export it"),
        ("EXPLAIN\nTAG\tPWR800_CHARGE\n", "a Gamry .DTA file"),
        (export(cell(), {"mode": 1, "time/s": "time", "Ewe/V": "volts"}), "no column of current"),
        (mpr(cell(), unknown={1: (999, "f"), 5: (998, "d")}), "its `time/s` lies between columns of a newer"),
    ],
    ids=range(14),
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
