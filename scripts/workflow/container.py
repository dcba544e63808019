"""What the image and the manifests tell Tagmill about where it runs (docs/containers.md)."""

import os

CONTAINER_VARIABLE = "TAGMILL_IN_CONTAINER"
NAMESPACE_VARIABLE = "TAGMILL_POD_NAMESPACE"


def in_container() -> bool:
    """There, the host's name and the folder's path say nothing about which folder this is, and a stop is hurried."""
    return bool(os.environ.get(CONTAINER_VARIABLE))


def pod_namespace() -> str | None:
    return os.environ.get(NAMESPACE_VARIABLE) or None


def how_to_add(extra: str, package: str) -> str:
    """The start of a sentence, for a refusal that an extra would mend."""
    if in_container():
        return f"Build the image with `--build-arg EXTRA_PACKAGES={package}`"
    return f"Run `uv run --extra {extra} snakemake`"
