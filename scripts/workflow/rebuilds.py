"""Close the gaps through which Snakemake would pass a stale result as current."""

import ast
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from scripts.workflow.folders import ROOT, STATE

PACKAGE = "scripts"
# How a job is run, and how it speaks. Neither these nor what only they import can change a job's outputs.
PLUMBING = {ROOT / "scripts/workflow" / name for name in ("job.py", "journal.py", "terminal.py")}
DEFINITION = re.compile(rb"(?m)^(?:def |class |@)")


def code(*modules: str) -> dict[str, str]:
    """A digest of these modules and what they import from this project, less its plumbing, for a rule's `params`.

    Snakemake itself watches only the script. A module is named from scripts/, as in `plant.steps.grid`.
    """
    digest = hashlib.sha256()
    for path in sorted(sources(*modules), key=Path.as_posix):
        digest.update(path.read_bytes())
    return {"code": digest.hexdigest()[:16]}


def sources(*modules: str) -> set[Path]:
    found: set[Path] = set()
    waiting = [_file(f"{PACKAGE}.{module}") for module in modules]
    if None in waiting:
        raise ValueError(f"code() was given {', '.join(modules)}, but scripts/ has no such module")
    while waiting:
        path = waiting.pop()
        if path and path not in found and path not in PLUMBING:
            found.add(path)
            waiting += _imported_by(path)
    return found


def provenance() -> str:
    """A file as old as Snakemake's records, to declare as an input of each pipeline's first rule.

    Without its records Snakemake cannot tell which settings made a result, and would keep it.
    When `.snakemake/` is deleted this file comes back newer than every result, so all are rebuilt.
    """
    marker = STATE / "provenance"
    if not marker.exists():
        STATE.mkdir(exist_ok=True)
        marker.touch()
    return marker.as_posix()


@cache
def _file(module: str) -> Path | None:
    """None where the name is no module of this project: a library, or a function."""
    if module.partition(".")[0] != PACKAGE:
        return None
    base = ROOT.joinpath(*module.split("."))
    return next((path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()), None)


@cache
def _imported_by(path: Path) -> list[Path | None]:
    package = path.relative_to(ROOT).parts[:-1]
    enclosing = [".".join(package[:depth]) for depth in range(1, len(package) + 1)]
    return [_file(name) for name in [*enclosing, *_imported_names(_with_its_imports(path), package)]]


def _with_its_imports(path: Path) -> ast.AST:
    """Every run reads some hundred files, and most import only above their first definition."""
    source = path.read_bytes()
    if (first := DEFINITION.search(source)) and b"import" not in source[first.start() :]:
        with suppress(SyntaxError):  # that was a line of a string
            return ast.parse(source[: first.start()], path)
    return ast.parse(source, path)


def _imported_names(node: ast.AST, package: tuple[str, ...]) -> Iterator[str]:
    """In `from a import b`, b may be a module too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = package[: len(package) - node.level + 1] if node.level else ()
        module = ".".join(filter(None, [*base, node.module]))
        yield module
        yield from (f"{module}.{alias.name}" for alias in node.names)
    else:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):  # which holds no statement, and is most of the tree
                yield from _imported_names(child, package)
