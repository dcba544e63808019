"""Fill a template. Each function of prose.py is a filter there."""

import base64
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from scripts.reporting.prose import count, duration, listed, markdown, moment, number, share, told_apart


def render(template: str | Path, facts: Mapping[str, object]) -> str:
    return _loaded(Path(template)).render(facts)


def wording(template: str | Path, facts: Mapping[str, object]) -> Callable[..., str]:
    """Gives the text of one of a template's macros, by its name and arguments, on one line."""
    macros = _loaded(Path(template)).make_module(dict(facts))
    return lambda name, *arguments: " ".join(getattr(macros, name)(*arguments).split())


def compressed(content: bytes, level: int = 6) -> Markup:
    """For `inflated` in page.js."""
    return Markup(base64.b64encode(zlib.compress(content, level)).decode())


def packed(value: object) -> Markup:
    """For `stored` in page.js. NaN becomes null."""
    return compressed(msgspec.json.encode(value), level=4)  # a third of the usual time, for a twentieth more


def _loaded(path: Path) -> Template:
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
        for function in (markdown, number, told_apart, count, share, duration, moment, listed, packed)
    }
    return environment.get_template(path.name)
