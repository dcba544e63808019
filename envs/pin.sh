#!/usr/bin/env bash
# Write the conda environments from the bounds in pyproject.toml. Run it after changing a dependency.
set -euo pipefail
cd "$(dirname "$0")/.."

write() {
    local name=$1
    shift
    {
        printf '%s\n' "# Written by envs/pin.sh." "channels:" "  - conda-forge" "  - nodefaults" \
            "dependencies:" "  - python=3.13" "  - pip" "  - pip:"
        uv pip compile pyproject.toml "$@" --python-version 3.13 --no-header --no-annotate --quiet | sed 's/^/      - /'
    } >"envs/$name.yaml"
}

write tagmill
write lakehouse --extra iceberg
write simulator --extra simulate
