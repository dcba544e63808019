#!/usr/bin/env bash
# Write the conda environments and the image's requirements from the bounds in pyproject.toml. Run it after changing a dependency.
set -euo pipefail
cd "$(dirname "$0")/.."

pins() {
    uv pip compile pyproject.toml "$@" --python-version 3.13 --no-header --no-annotate --quiet
}

write() {
    local name=$1
    shift
    {
        printf '%s\n' "# Written by envs/pin.sh." "channels:" "  - conda-forge" "  - nodefaults" \
            "dependencies:" "  - python=3.13" "  - pip" "  - pip:"
        pins "$@" | sed 's/^/      - /'
    } >"envs/$name.yaml"
}

write tagmill
write lakehouse --extra iceberg
write simulator --extra simulate
{
    echo "# Written by envs/pin.sh."
    pins --extra iceberg --extra postgres --extra s3
} >envs/container.txt
