"""The optional table that describes an export's tags."""

from pathlib import Path
from typing import Any

from scripts.errors import Refusal
from scripts.formats.numerals import Numerals
from scripts.formats.sheets import content, name_key, sheets

COLUMNS = {
    "name": "tag name tagname",
    "description": "description",
    "unit": "unit units",
    "lowest": "min minimum low lowest",
    "highest": "max maximum high highest",
    "analyser": "analyser analyzer",
    "stepped": "stepped step",
}
YES, NO = ("yes", "y", "true", "x", "1"), ("no", "n", "false", "0", "")


def read_tag_table(path: Path, decimal_mark: str | None) -> dict[str, dict[str, Any]]:
    sheet = sheets(content(path))[0]
    for row, names in enumerate(sheet.head):
        keys = [name_key(name) for name in names]
        found = {
            field: keys.index(key) for field, aliases in COLUMNS.items() for key in aliases.split()[::-1] if key in keys
        }
        if "name" in found and len(found) > 1:
            body = sheet.body(row)
            break
    else:
        raise Refusal("no header has `tag` and one of description, unit, min, max, analyser and stepped. Add one.")
    table = body.select("line", "fault", **{field: str(index) for field, index in found.items()})
    bounds = [table[field] for field in ("lowest", "highest") if field in found]
    numerals = Numerals(bounds, sheet.separator, decimal_mark)
    table = table.with_columns(numerals.read(column).alias(f"{column.name}_number") for column in bounds)
    tags = {}
    for entry in table.drop_nulls("name").iter_rows(named=True):
        unread = [
            entry[column.name] for column in bounds if entry[column.name] and entry[f"{column.name}_number"] is None
        ]
        flags = {field: (entry.get(field) or "").lower() for field in ("analyser", "stepped")}
        unread += [text for text in flags.values() if text not in YES + NO]
        if unread or entry["fault"]:
            raise Refusal(
                f"line {entry['line']}: {entry['fault'] or f'`{unread[0]}` is not understood'}. "
                f"Ranges are numbers, and flags yes or no."
            )
        limits = (entry.get("lowest_number"), entry.get("highest_number"))
        tags[entry["name"]] = {field: entry[field] for field in ("description", "unit") if entry.get(field)}
        tags[entry["name"]] |= {field: text in YES for field, text in flags.items()} | {
            "limits": limits if limits != (None, None) else None
        }
    return tags
