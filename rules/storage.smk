# With `storage_url`, `all` ends by copying each result to the object store that the input came from.

if settings.storage_url:

    rule store:
        input:
            ALL_RESULTS,
        output:
            [stored(path, is_folder=path in folder.each_own(*BATTERY_FOLDERS)) for path in ALL_RESULTS],
        log:
            "processed/logs/store.log",
        localrule: True
        conda:
            ENVIRONMENT
        script:
            "../scripts/tools/steps/store.py"
