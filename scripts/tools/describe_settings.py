"""Write the settings' descriptions into config.yaml and docs/settings.md: python -m scripts.tools.describe_settings"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.formats.records import write_text
from scripts.workflow.folders import ROOT
from scripts.workflow.setting_sections import Section
from scripts.workflow.settings import Settings

CONFIG, PAGE = ROOT / "config.yaml", ROOT / "docs/settings.md"
LONGEST_DEFAULT = 30
CONFIG_OPENING = "# Every setting's default. Change it here, in a working folder's config.yaml, or with --config."
PAGE_OPENING = """\
<!-- Written by `python -m scripts.tools.describe_settings`, from scripts/workflow/setting_sections.py. -->
# Settings

Put the ones that you change in a `config.yaml` in your working folder:

```yaml
timezone: Europe/Oslo
period: 2026-03
```

Or give them for one run:

```sh
snakemake -c4 --config window_minutes=15 'tag_ranges={level: [0, 120]}'
```

The command line wins over your file, and your file over [the defaults](../config.yaml). A table such as `unit_ranges`
is overlaid row by row. An unknown name or a bad value is refused before any job runs. Minutes and hours
are on the [plant clock](glossary.md) unless they are called real.
"""


@dataclass(frozen=True)
class SettingsSection:
    title: str
    introduction: str
    settings: dict[str, str]  # each one's description


def sections() -> Iterator[SettingsSection]:
    for section in reversed(Settings.__bases__):
        if issubclass(section, Section):
            title, _, introduction = inspect.cleandoc(section.__doc__ or "").partition("\n\n")
            fields = {name: " ".join((field.description or "").split()) for name, field in section.model_fields.items()}
            yield SettingsSection(title, introduction, fields)


def defaults() -> dict[str, str]:
    """As they are written in config.yaml, with any rows of a table."""
    return dict(re.findall(r"(?m)^(\w+):(.*(?:\n +.*)*)", CONFIG.read_text(encoding="utf-8")))


def as_comment(description: str) -> str:
    plain = re.sub(r"\[([^][]+)\]\([^)]+\)", r"\1", description).replace("`", "")
    return textwrap.fill(plain, 120, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def as_row(name: str, default: str, description: str) -> str:
    shown = f"`{default.strip()}`" if len(default) <= LONGEST_DEFAULT else "[see the file](../config.yaml)"
    return f"| `{name}` | {shown} | {description} |"


def described() -> dict[Path, str]:
    config, page, values = [CONFIG_OPENING], [PAGE_OPENING], defaults()
    for section in sections():
        config += [f"\n## {section.title}\n"]
        page += [f"## {section.title}\n", *([f"{section.introduction}\n"] if section.introduction else [])]
        page += ["| Setting | Default | Meaning |", "|---|---|---|"]
        for name, description in section.settings.items():
            config += [as_comment(description), f"{name}:{values[name]}"]
            page += [as_row(name, values[name], description)]
        page += [""]
    return {CONFIG: "\n".join([*config, ""]), PAGE: "\n".join(page)}


if __name__ == "__main__":
    for path, text in described().items():
        write_text(text, path)
