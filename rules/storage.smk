# With `storage_url`, `all` ends by copying each result to the object store that the input came from.

if settings.storage_url:
    STORED = all_results(None)
    FOLDERS = [str(path) for path in rules.battery_merge.output if not Path(path).suffix]

    rule store:
        input:
            STORED,
        output:
            [stored(directory(path) if path in FOLDERS else path) for path in STORED],
        log:
            "processed/logs/store.log",
        conda:
            ENVIRONMENT
        script:
            "../scripts/tools/store.py"
