"""The SHA-256 of a result."""

import hashlib
from pathlib import Path


def checksum(path: Path) -> str:
    """Of a file, or of a folder's files and their names."""
    if path.is_dir():
        children = sorted((child for child in path.iterdir() if child.name[0] != "."), key=lambda child: child.name)
        return hashlib.sha256("".join(f"{child.name} {checksum(child)}\n" for child in children).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
