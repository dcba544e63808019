"""From an inventory and the settings to jobs, with no disk and no Snakemake."""

from dataclasses import replace

import pytest

from scripts.errors import Refusal
from scripts.formats.captures import LineKind
from scripts.workflow.inventory import FileRole, Inventory, RawFile, role_of
from scripts.workflow.ledger import InputLedger
from scripts.workflow.leftovers import Products, outlived, sources
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.plan import Plan
from scripts.workflow.settings import load

PLANT, BATTERY, CONDITIONS = Pipeline


def file(name, *kinds, size=1, born=None):
    return RawFile(name, f"raw/{name}", size, kinds=frozenset(kinds), opening_birth=born)


def plan(*files, example=False, compared=(), missing=(), **settings):
    return Plan(Inventory(files, example, compared=compared, missing_tables=missing), load(settings))


def after(before, now):
    """The plan `now`, in a folder that was last built by the plan `before`."""
    return Plan(replace(now.inventory, ledger=InputLedger(sources(before))), now.settings)


def jobs(made):
    return {name: [file.name for file in job.files] for name, job in made.decode_jobs.items()}


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("stream-a.ndjson", FileRole.CAPTURE),
        ("Stream-A.NDJSON.gz", FileRole.CAPTURE),
        ("capture.jsonl", FileRole.LOOKALIKE),
        ("a.csv", FileRole.STRAY),
        ("Historian/2026/march.csv", FileRole.EXPORT),
        ("historian/Tags.xlsx", FileRole.TAG_TABLE),
        ("battery/stream-a.ndjson", FileRole.BATTERY),
        ("conditions/runs.parquet", FileRole.CONDITIONS),
        *[
            (name, None)
            for name in ("historian/~$a.xlsx", "battery/README.md", "battery/.git/a", "old/a.json", "old/a.csv")
        ],
    ],
)
def test_a_files_place_and_name_give_its_role(name, role):
    assert role_of(name) is role


def test_each_file_goes_to_the_pipelines_whose_lines_it_holds():
    made = plan(
        file("battery/cell.csv"),
        file("historian/a.csv"),
        file("historian/tags.csv"),
        file("stream-all.ndjson", LineKind.PLANT, LineKind.SPARKPLUG, LineKind.BATTERY),
        file("stream-cells.ndjson", LineKind.BATTERY),
        file("stream-nodes.ndjson", LineKind.SPARKPLUG),
        file("stream-unknown.ndjson"),
    )
    assert list(jobs(made).items()) == [
        ("stream-all.ndjson", ["stream-all.ndjson"]),
        ("stream-unknown.ndjson", ["stream-unknown.ndjson"]),
        ("sparkplug/stream-all.ndjson", ["stream-all.ndjson"]),
        ("sparkplug/stream-nodes.ndjson", ["stream-nodes.ndjson"]),
        ("historian/a.csv", ["historian/a.csv"]),
    ]
    assert list(made.battery_files) == ["battery/cell.csv", "stream-all.ndjson", "stream-cells.ndjson"]
    assert made.pipelines == [PLANT, BATTERY]


def test_a_year_of_daily_exports_takes_a_dozen_jobs_and_one_more_day_changes_only_the_last():
    days = [file(f"historian/day-{day:03}.csv") for day in range(366)]
    year, later = (list(jobs(plan(*some)).values()) for some in (days[:-1], days))
    assert list(map(len, year)) == [32] * 11 + [13]
    assert [name for names in year for name in names] == [day.name for day in days[:-1]]
    assert later == [*year[:-1], [*year[-1], "historian/day-365.csv"]]


@pytest.mark.parametrize(
    ("megabytes", "lengths"),
    [([1, 1], [2]), ([6] * 5, [2, 2, 1]), ([1, 1, 99, 99, 1], [2, 1, 1, 1]), ([6] * 35, [32, 2, 1])],
)
def test_small_exports_share_a_job_from_the_first(megabytes, lengths):
    files = [file(f"historian/{index:02}.csv", size=size * 2**20) for index, size in enumerate(megabytes)]
    assert list(map(len, jobs(plan(*files)).values())) == lengths


def test_with_no_input_all_builds_only_the_plants_example():
    made = plan(file("battery/a.csv"), file("stream-a.ndjson", LineKind.PLANT), example=True)
    assert made.pipelines == [PLANT]
    assert made.notes == ["raw/ holds no input, so this build uses the simulated example."]


def test_validation_looks_back_only_to_the_nearest_opening_birth_of_the_chosen_plant():
    born = {"b": "tank", "d": "tank", "e": "vat"}
    made = plan(*(file(f"stream-{name}.ndjson", born=born.get(name)) for name in "abcdef"), plant="tank")
    needed = ["".join(name[7] for name in job.context) for job in made.decode_jobs.values()]
    assert needed == ["ab", "ab", "abc", "acd", "ade", "adef"]


def test_many_small_captures_share_jobs_and_a_new_one_changes_only_the_last():
    files = [file(f"stream-{day:02}.ndjson", size=10**9 if day == 36 else 1) for day in range(41)]
    before = jobs(plan(*files[:-1]))
    assert list(map(len, before.values())) == [32, 4, 1, 2, 1]
    assert [name for names in before.values() for name in names] == [each.name for each in files[:-1]]
    assert list(map(len, jobs(plan(*files)).values())) == [32, 4, 1, 3, 1]


def battery_jobs(files):
    return {name: [file.name for file in group] for name, group in plan(*files).battery_jobs.items()}


CELLS = [file(f"battery/cell-{number:03}.csv", size=10**9 if number == 90 else 1) for number in range(200)]


def test_many_small_battery_files_share_jobs_in_their_order():
    made = battery_jobs(CELLS)
    assert [name for names in made.values() for name in names] == [each.name for each in CELLS]
    assert len(made) < 10
    large = battery_jobs([file(each.name, size=15 * 2**20) for each in CELLS])
    assert 12 < len(large) < 50 and max(map(len, large.values())) <= 16
    assert made["battery/cell-090.csv"] == ["battery/cell-090.csv"]
    assert list(battery_jobs(CELLS[:4])) == [each.name for each in CELLS[:4]]


def test_a_battery_file_that_comes_or_goes_anywhere_leaves_most_jobs_as_they_were():
    everything = battery_jobs(CELLS)
    for place in range(len(CELLS)):
        without = battery_jobs(CELLS[:place] + CELLS[place + 1 :])
        assert sum(without.get(name) != names for name, names in everything.items()) <= 3


def test_auto_is_spelt_out_only_for_a_json_stream():
    assert plan(file("stream-a.ndjson", LineKind.PLANT)).settings.window_minutes == 30
    assert plan(file("stream-a.ndjson"), max_gap_minutes=None).settings.max_gap_minutes is None
    assert plan(file("historian/a.csv")).settings.window_minutes == "auto"


def test_another_collectors_captures_get_jobs_apart_from_ours():
    made = plan(file("stream-a.ndjson"), compared=(file("stream-a.ndjson"),), compare_with="other")
    assert list(made.compared_jobs) == ["compared/stream-a.ndjson"]


@pytest.mark.parametrize(
    ("made", "asked", "cause"),
    [
        (plan(file("battery/a.csv")), "decode_jobs", "holds no plant capture"),
        (plan(file("historian/{a}.csv")), "decode_jobs", "would read {a} as a variable"),
        (plan(file("a.json"), file("stream-a.ndjson"), example=True), "decode_jobs", "raw/a.json is not read"),
        (plan(file("battery/a.csv"), battery_files={"b*": {}}), "battery_files", "matches no file"),
        (
            plan(file("conditions/a.csv"), missing=("conditions_names",), conditions_names="gone.csv"),
            "condition_files",
            "which is not a file",
        ),
        (plan(file("stream-a.ndjson"), compare_with="other"), "compared_jobs", "holds no capture"),
    ],
    ids=range(6),
)
def test_a_plan_refuses_only_when_asked_for_those_jobs(made, asked, cause):
    with pytest.raises(Refusal, match=cause):
        getattr(made, asked)


PRODUCTS = {pipeline: Products([f"{pipeline} report"], [], [f"{pipeline} work"]) for pipeline in Pipeline}
BOTH = plan(file("battery/a.csv"), file("historian/a.csv"), file("historian/b.csv"))
EXAMPLE = plan(file("battery/a.csv"), file("stream-a.ndjson"), example=True)


@pytest.mark.parametrize(
    ("before", "now", "removed"),
    [
        (BOTH, BOTH, []),
        (plan(file("historian/a.csv")), BOTH, []),
        (BOTH, plan(file("battery/a.csv")), ["plant report", "plant work"]),
        (BOTH, plan(file("battery/a.csv"), file("historian/b.csv")), ["plant report"]),
        (plan(file("historian/a.csv"), file("historian/tags.csv")), plan(file("historian/a.csv")), ["plant report"]),
        (BOTH, EXAMPLE, ["plant report", "plant work", "battery report", "battery work"]),
        (EXAMPLE, EXAMPLE, []),
        (EXAMPLE, plan(file("stream-a.ndjson")), ["plant report", "plant work", "battery report", "battery work"]),
    ],
    ids=range(8),
)
def test_what_goes_when_input_does(before, now, removed):
    confirmed = after(before, Plan(now.inventory, load({"input_gone": "raw"})))
    assert [path for each in outlived(confirmed, PRODUCTS) for path in each.results + each.working] == removed


def test_without_a_ledger_only_a_pipeline_that_was_built_here_loses_its_results():
    inventory = Inventory((file("battery/a.csv"),), ledger=InputLedger(unrecorded=frozenset([BATTERY, CONDITIONS])))
    assert Plan(inventory, load({})).vanished == ["raw/conditions"]
    confirmed = Plan(inventory, load({"input_gone": "raw/conditions"}))
    assert [each.pipeline for each in outlived(confirmed, PRODUCTS)] == [CONDITIONS]


def test_a_table_in_no_pipelines_folder_is_named_and_keeps_the_example_from_standing_in():
    files = file("export.CSV"), file("stream-a.episodes.csv"), file("stream-a.ndjson", LineKind.PLANT)
    [note] = plan(*files).notes
    assert note.startswith("raw/export.CSV is not read: a table belongs under raw/historian/")
    with pytest.raises(Refusal, match="a table belongs under"):
        jobs(plan(*files, example=True))
