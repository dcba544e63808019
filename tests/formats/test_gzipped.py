import gzip

import pytest

from scripts.errors import Refusal
from scripts.formats.lines import first_line
from scripts.formats.sheets import content

WHOLE = gzip.compress(b"time,value\n")


@pytest.mark.parametrize("read", [content, first_line])
@pytest.mark.parametrize(
    "damaged", [b"plain text", WHOLE[:14], WHOLE[:10] + b"\xff" * 20], ids=["plain", "cut", "corrupt"]
)
def test_a_damaged_gzip_file_is_refused(tmp_path, read, damaged):
    (path := tmp_path / "export.csv.gz").write_bytes(damaged)
    with pytest.raises(Refusal, match="cannot be read"):
        read(path)
