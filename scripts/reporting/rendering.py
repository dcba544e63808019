"""Fill a template. Each function of prose.py is a filter there."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from scripts.reporting.prose import count, duration, listed, markdown, moment, number, share, told_apart


def render(template: str | Path, facts: Mapping[str, object]) -> str:
    path = Path(template)
    environment = Environment(
        loader=FileSystemLoader([path.parent, Path(__file__).with_name("templates")]),
        undefined=StrictUndefined,
        autoescape=".html" in path.suffixes,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        function.__name__: function
        for function in (markdown, number, told_apart, count, share, duration, moment, listed)
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(path.name).render(facts)
