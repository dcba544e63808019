#!/bin/sh
# Make the volume ready, and run `tagmill` with the container's arguments.
set -eu

refuse() {
    echo "tagmill: $*" >&2
    exit 1
}

if findmnt --noheadings --options ro --target /work >/dev/null; then
    refuse "/work is read-only. Mount the working folder there for writing."
fi

# What a run as another user has left would stop a build half way.
foreign=$(find /work -maxdepth 0 ! -writable)
foreign=${foreign:-$(cd /work && find .snakemake .tagmill processed results REPORT.md \
    ! -type l ! -user "$(id -u)" ! -writable -printf '/work/%p' -quit 2>/dev/null || true)}
if [ -n "$foreign" ]; then
    refuse "user $(id -u) may not write $foreign. Give it the whole folder, with \`chown -R $(id -u):$(id -g)\` or" \
        "\`fsGroup\`. Or run as the folder's owner, with \`--user\`, unless that is root."
fi

# Nothing else clears what a killed container left there. On a full disk, Tagmill itself says what to do.
{ mkdir -p "$TMPDIR" && find /work/.snakemake/tmp -type f -mtime +7 -delete; } 2>/dev/null || true

exec tagmill "$@"
