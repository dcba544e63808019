"""Follow a walk-through as its reader would."""

import re
import subprocess
import sys

from tests.folder import ROOT

# A clone's `uv run --no-dev snakemake`, from any folder, with the environment that the tests already have.
UV = f'set -e; uv() {{ shift 3; "{sys.executable}" -m snakemake -s "{ROOT}/Snakefile" "$@"; }}\n'


def blocks(page):
    """Each one's language and text."""
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def shell(commands, folder):
    done = subprocess.run(["bash", "-c", UV + commands], cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def walk(page, folder, copy):
    """Run its commands. What it shows as their output, or as the config of its `copy` of an example, must be so."""
    (folder / "examples").symlink_to(ROOT / "examples")
    said = ""
    for language, text in blocks(page):
        if language == "sh":
            said = shell(text, folder).replace(f"{copy}/", "")
        elif language == "text":
            assert [line for line in text.splitlines() if line not in said] == [], said
        elif language == "yaml":
            assert text == (folder / copy / "config.yaml").read_text()
    return folder / copy
