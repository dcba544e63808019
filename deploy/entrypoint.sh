#!/bin/sh
# Make the volume ready, and run `tagmill` with the container's arguments.
set -eu

for folder in /work /work/.snakemake /work/.tagmill /work/processed /work/results; do
    if [ -e "$folder" ] && [ ! -w "$folder" ]; then
        echo "tagmill: $folder cannot be written by user $(id -u). Mount the volume for writing, and run as its" \
            "owner, with \`--user $(stat -c %u:%g "$folder")\`, or give it to this user with \`chown -R\` or \`fsGroup\`." >&2
        exit 1
    fi
done

# Nothing else clears what a killed container left there. On a full disk, Tagmill itself says what to do.
{ mkdir -p "$TMPDIR" && find /work/.snakemake/tmp -mindepth 1 -type f -mtime +7 -delete; } 2>/dev/null || true

exec tagmill "$@"
