"""Reach pyiceberg and its configuration, and keep what that holds out of every message."""

import importlib
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import unquote

from scripts.errors import Refusal
from scripts.workflow.terminal import advice_on_room

NO_SECRETS = {"type", "uri", "warehouse", "s3.region", "s3.endpoint"}  # of a catalog's properties
IN_A_URL = re.compile(r"://(.*)@|[?&][^=&]+=([^&]+)")
PARTS = re.compile(r"[:@\s]")  # as in `client:secret`, `Bearer token` and a token that ends its line
MESSAGE_LETTERS = 300
ABOUT_CREDENTIALS = re.compile(
    r"authori[sz]|authenticat|oauth|forbidden|credential|\bpassword\b|(access|permission).?denied|access.?key|signature"
    r"|expired.?token",
    re.IGNORECASE,
)


def require_pyiceberg() -> None:
    """It reads its configuration as it is imported, and a complaint would quote the line."""
    logging.getLogger("pyiceberg").setLevel(logging.CRITICAL)
    try:
        importlib.import_module("pyiceberg.catalog.sql")
    except ImportError:
        raise Refusal(
            "`lakehouse` needs the extra `iceberg`. Run `uv run --extra iceberg snakemake lakehouse`, "
            "or install `tagmill[iceberg]`."
        ) from None
    except Exception:
        raise Refusal(
            "pyiceberg cannot read its configuration. Check that .pyiceberg.yaml is plain YAML, "
            "with no braces or brackets, and check any PYICEBERG_ variables."
        ) from None


def secrets_in(properties: Mapping[str, object]) -> Iterator[str]:
    for name, value in properties.items():
        if isinstance(value, Mapping):
            yield from secrets_in(value)
        elif name not in NO_SECRETS:
            yield from [str(value), *PARTS.split(str(value))]
        else:
            for found in filter(None, (group for match in IN_A_URL.findall(str(value)) for group in match)):
                yield from [*PARTS.split(found), *PARTS.split(unquote(found))]


@contextmanager
def told_briefly(catalog: str, properties: Mapping[str, object]) -> Iterator[None]:
    """The errors of catalogs, database drivers and object stores share no base class, and some quote a password."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        if advice := advice_on_room(error):
            raise Refusal(f"{catalog} cannot be written: {advice}") from None
        cause, remedy = masked(error, properties), _remedy(error, properties)
        raise Refusal(f"{catalog} failed with {cause}. {remedy}, and run the command again.") from None


def masked(error: Exception, properties: Mapping[str, object]) -> str:
    """Its type and its first line, without the catalog's secrets."""
    cause = str(error)
    for secret in sorted(filter(None, secrets_in(properties)), key=len, reverse=True):
        cause = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", cause)
    cause = " ".join(cause.partition("\n")[0].split())[:MESSAGE_LETTERS].rstrip(".")
    return f"{type(error).__name__}: {cause}"


def _remedy(error: Exception, properties: Mapping[str, object]) -> str:
    if isinstance(error, ImportError):
        return "Install pyiceberg's extra for that catalog, such as `pyiceberg[sql-postgres]`"
    if not properties:
        return "Check that folder and its files"
    if ABOUT_CREDENTIALS.search(f"{type(error).__name__}: {error}"):
        return "Check its credentials and their rights"
    return "Check its own log, and its `uri` and `warehouse` against docs/lakehouse.md"
