"""Where the workflow is installed, and where it keeps its own state in a working folder."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
STATE = Path(".snakemake")
WORKING = Path("processed")
FETCHED = STATE / "store/raw"  # the copy of the input under `storage_url`
# An environment variable through which a second build, in a scratch folder, reads the first one's raw/.
RAW_VARIABLE = "TAGMILL_RAW"
COMPARED = "compared/"  # before the name of another collector's capture, to keep its working files apart
ALERTS = Path("results/.alerts.json")  # which only a folder that has been watched has
