"""Whatever happens to the input, bringing a folder up to date gives the bytes of a build from nothing."""

import re
import shutil

import numpy as np
import pytest

from tests.folder import Folder
from tests.plant.made import birth, sample

TARGETS = ["results/windows.csv", "results/disturbances.csv", "results/watermark.csv"]
SMALL_PARTS = {
    "formats/parquet.py": "PART_ROWS = 128",
    "plant/tables/grid.py": "SLAB_CELLS, WIDE_SLAB_CELLS, WIDE_SLAB_ROWS = 150, 150, 1",
    "plant/detect/residual.py": "BLOCK_ROWS = 300",
}
MINUTES, HOLE, UPSET = 900, range(290, 310), range(570, 640)  # the last two cross the edge of every kind of part


def shrink_the_parts(checkout):
    for path, line in SMALL_PARTS.items():
        source = checkout / "scripts" / path
        text, found = re.subn(rf"(?m)^{line.partition(' = ')[0]} = .*", line, source.read_text())
        assert found == 1
        source.write_text(text)


@pytest.mark.parametrize("seed", [0])
def test_late_data_a_changed_file_and_a_removed_one(folder, checkout, tmp_path_factory, seed):
    shrink_the_parts(checkout)
    rng = np.random.default_rng(seed)
    level, flow = rng.normal([[50], [9]], size=(2, MINUTES)).round(3)
    level[UPSET] += 10

    def lines(minutes, arrives=None):
        return [sample(int(minute), arrives, level=level[minute], flow=flow[minute]) for minute in minutes]

    def built_alike():
        folder.build(*TARGETS, root=checkout)
        fresh = Folder(tmp_path_factory.mktemp("fresh"))
        shutil.copytree(folder / "raw", fresh / "raw", dirs_exist_ok=True)
        fresh.build(*TARGETS, root=checkout)
        assert folder.results() == fresh.results()
        return folder.read("results/counts.json")

    heard = [minute for minute in range(MINUTES) if minute not in HOLE and rng.random() > 0.02]
    cut = rng.integers(400, 700)
    folder.write("raw/stream-a.ndjson", [birth(), *lines(heard[:cut])])
    folder.write("raw/stream-b.ndjson", lines(heard[cut:]))
    folder.build(*TARGETS, root=checkout)
    assert len(folder.read("processed/fills.parquet")) >= 2 * len(HOLE)
    assert len(folder.read("results/disturbances.csv")) >= 1

    folder.write("raw/stream-c.ndjson", lines(range(280, 300), arrives=MINUTES))
    assert built_alike()["duplicates"] > 0

    level[280:300] += 1
    folder.write("raw/stream-c.ndjson", lines(range(280, 300), arrives=MINUTES))
    assert built_alike()["quarantined_by_reason"]["conflict"] > 0

    (folder / "raw/stream-b.ndjson").unlink()
    assert built_alike()["files"] == 2
