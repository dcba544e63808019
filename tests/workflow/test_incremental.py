"""Whatever happens to the input, bringing a folder up to date gives the bytes of a build from nothing.

Each seed draws a record and a history of changes to it. TAGMILL_SEEDS says how many to try.
"""

import os
import re
import shutil
import threading

import numpy as np
import pytest

import tagmill
from tests.folder import Folder
from tests.plant.made import at, birth, sample

TARGETS = ["results/windows.csv", "results/summary.csv", "results/disturbances.csv", "results/watermark.csv"]
TARGETS += ["processed/tidy.parquet", "processed/grid.parquet"]
SMALL_PARTS = {
    "formats/parts.py": "PART_ROWS = 128",
    "formats/lines.py": "BLOCK_BYTES = 40_000",
    "workflow/plan.py": "ONE_PARTITION_BYTES = 0",
    "plant/model/partitions.py": "PARTITION_READINGS, BATCH_READINGS = 900, 150",
    "plant/tables/grid_context.py": "SLAB_CELLS, WIDE_SLAB_CELLS, WIDE_SLAB_ROWS = 300, 300, 1",
    "plant/detect/layout.py": "BLOCK_DAYS, OPENING_BLOCKS = 7, 4; DAY = 24 * MINUTE",
}
MINUTES, EDGES = 900, (300, 600)  # every kind of part has an edge at about these minutes


def shrink_the_parts(checkout, **more):
    for path, line in [*SMALL_PARTS.items(), *more.items()]:
        source = checkout / "scripts" / path
        text, found = re.subn(rf"(?m)^{line.partition(' = ')[0]} = .*", line, source.read_text())
        assert found == 1
        source.write_text(text)


def working_files(folder):
    return {path.relative_to(folder.path) for path in folder.path.glob("processed/[cp]*/**/*.*")}


class Site:
    """A tank with a hole in its record across one edge, and an upset across the other."""

    def __init__(self, folder, seed):
        self.folder, self.rng = folder, np.random.default_rng(seed)
        self.level, self.flow = self.rng.normal([[50], [9]], size=(2, 2 * MINUTES)).round(3)
        hole_at, upset_at = self.rng.permutation(EDGES)
        self.hole, self.now = self.around(hole_at, 3, 10), MINUTES
        self.level[self.around(upset_at, 20, 40)] += 10
        heard = [minute for minute in range(MINUTES) if minute not in self.hole and self.rng.random() > 0.02]
        cut = self.rng.integers(650, 800)
        folder.write("raw/stream-0000.ndjson", [birth(), *self.lines(heard[:cut])])
        folder.write("raw/stream-0001.ndjson", self.lines(heard[cut:]))

    def around(self, minute, least, most):
        return range(minute - self.rng.integers(least, most), minute + self.rng.integers(least, most))

    def lines(self, minutes, arrives=None):
        return [sample(int(each), arrives, level=self.level[each], flow=self.flow[each]) for each in minutes]

    def late_data(self):
        """Some fill the hole, and the rest are repeats."""
        minutes = self.around(self.hole[len(self.hole) // 2], 2, 30)
        self.folder.write(f"raw/stream-{self.now:04}-late.ndjson", self.lines(minutes, arrives=self.now))

    def new_data(self):
        minutes = range(self.now, self.now + self.rng.integers(1, 400))
        self.folder.write(f"raw/stream-{self.now:04}.ndjson", self.lines(minutes))
        self.now = minutes.stop

    def grown_file(self):
        minutes = range(self.now, self.now + self.rng.integers(1, 200))
        with (self.folder / "raw/stream-0000.ndjson").open("a") as file:
            file.writelines(self.lines(minutes))
        self.now = minutes.stop

    def export_that_disagrees(self):
        rows = [f"{at(each):%F %T},{self.level[each] + each % 9 // 8}\n" for each in self.around(EDGES[0], 10, 40)]
        self.folder.write("raw/historian/level.csv", ["Time,level\n", *rows])

    def changed_file(self):
        path, gone = self.folder / "raw/stream-0000.ndjson", self.around(self.rng.choice(EDGES), 5, 25)
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for number, line in enumerate(lines) if number not in gone))

    def removed_file(self):
        self.rng.choice(sorted((self.folder / "raw").glob("stream-*"))[1:]).unlink()


@pytest.mark.parametrize("seed", range(int(os.environ.get("TAGMILL_SEEDS", "1"))))
def test_any_history_of_changes(folder, checkout, tmp_path_factory, seed):
    shrink_the_parts(checkout)
    site = Site(folder, seed)
    folder.build(*TARGETS, root=checkout)
    assert len(list(folder.path.glob("processed/partitions/review/*.packed"))) > 1
    assert folder.read("processed/fills.parquet")["event_time"].is_in(list(map(at, EDGES))).any()
    episodes = folder.read("results/disturbances.csv")
    assert any(start < at(edge) < end for start, end in episodes["start", "end"].rows() for edge in EDGES)

    changes = [site.late_data, site.new_data, site.export_that_disagrees, site.changed_file, site.removed_file]
    changes.append(site.grown_file)
    for between_builds in np.array_split(site.rng.permutation(changes), 2):
        for change in between_builds:
            change()
        folder.build(*TARGETS, root=checkout)
        fresh = Folder(tmp_path_factory.mktemp("fresh"))
        shutil.copytree(folder / "raw", fresh / "raw", dirs_exist_ok=True)
        fresh.build(*TARGETS, root=checkout)
        assert folder.results() == fresh.results(), [change.__name__ for change in between_builds]
        assert working_files(folder) == working_files(fresh)


def test_only_the_partitions_that_a_change_reaches_are_built(folder, checkout, monkeypatch):
    def built(*more):
        """The partitions that had a job, by rule."""
        jobs = (job.partition(":") for job in folder.jobs(folder.build("results/summary.csv", *more, root=checkout)))
        return sorted(f"{rule} {name}" for rule, _, name in jobs if "_part" in rule)

    def day(number, without=()):
        rows = [
            f"{at(each):%F %T},{each % 7},{each % 11},{each % 13}\n" for each in range(300 * number, 300 * number + 300)
        ]
        return ["Time,a,b,c\n", *(row for place, row in enumerate(rows) if place not in without)]

    shrink_the_parts(checkout, **{"workflow/plan.py": "SMALL_BYTES = 0"})
    for number in range(4):
        folder.write(f"raw/historian/{number}.csv", day(number, without=range(100, 103)))
    everything = built()
    assert [job for job in everything if "grid" in job] == [f"grid_part {number:04}" for number in range(4)]
    assert built("-n", "--config", "fill_continuous=hold") == [job for job in everything if "grid" in job]
    folder.write("raw/historian/0 the newest.csv", day(4)[:20])  # whose name sorts before the others'
    assert not [job for job in built() if "tidy" not in job or job == "tidy_part first"]
    folder.write("raw/historian/1.csv", day(1))
    assert [job for job in built() if "tidy" not in job] == ["grid_part 0001", "review_part 0001"]
    shutil.rmtree(folder / ".snakemake")
    assert set(built("--config", "fill_continuous=hold")) >= set(everything)
    assert folder.read("results/grid.json")["grid_rows"] == len(tagmill.load(folder.path)) == 1219
    assert len(tagmill.load(folder.path, "a", at(190), at(400))) == 210

    newest, away = folder / "processed/partitions/grid/newest", folder / "away"
    newest.rename(away)  # as while its job runs
    threading.Timer(0.5, away.rename, [newest]).start()
    assert len(tagmill.load(folder.path)) == 1219
    shutil.rmtree(folder / "processed/partitions/grid/0000")
    monkeypatch.setattr("tagmill.notebook.TIMEOUT_SECONDS", 0)
    with pytest.raises(FileNotFoundError, match="--forcerun grid_join"):
        tagmill.load(folder.path)
    built("--forcerun", "grid_join")
    assert len(tagmill.load(folder.path)) == 1219


def test_a_capture_that_has_grown_is_decoded_from_where_it_was_left(folder, checkout):
    shrink_the_parts(checkout)
    for minutes in (400, 410):
        folder.write("raw/stream-a.ndjson", [birth(), *(sample(each, level=each % 7) for each in range(minutes))])
        folder.build("results/counts.json", root=checkout)
    assert re.search(
        r"decoded from line [23]\d\d\.", (folder / "processed/logs/decode/stream-a.ndjson.log").read_text()
    )
    assert folder.read("results/counts.json")["tidy"] == 410


def test_a_sweep_of_a_partitioned_record_gives_each_variant_its_own_grid(folder, checkout):
    shrink_the_parts(checkout)
    rows = (f"{at(each):%F %T},{each % 7},{each % 11}\n" for each in range(1000) if each % 90 != 5)
    folder.write("raw/historian/a.csv", ["Time,a,b\n", *rows])
    folder.build("sweep", "--config", "sweep={fill_continuous: [hold, interpolate]}", root=checkout)
    grids = {
        fill: folder.read(f"results/sweep/fill_continuous={fill}/grid.parquet") for fill in ("hold", "interpolate")
    }
    assert [grid["a"][95] for grid in grids.values()] == [3, 4]
    folder.build("grid", "--config", "fill_continuous=hold", root=checkout)
    assert folder.read("processed/grid.parquet").equals(grids["hold"])
