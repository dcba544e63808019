# Targets outside `all`. One that writes under raw/ declares no output, since Snakemake deletes outputs.


rule simulate:
    """Write a capture of the simulated Tennessee Eastman plant, and its true episodes."""
    log:
        "processed/logs/simulate.log",
    conda:
        SIMULATOR_ENVIRONMENT
    params:
        settings=settings.pick("simulate_to", "simulate_hours", "simulate_seed", "simulate_disturbances"),
    script:
        "../scripts/simulator/steps/simulate.py"


rule simulate_battery:
    """Write a capture of simulated cycler channels."""
    log:
        "processed/logs/simulate_battery.log",
    conda:
        ENVIRONMENT
    params:
        settings=CYCLER | settings.pick("simulate_to"),
    script:
        "../scripts/simulator/steps/simulate_battery.py"


rule idempotence:
    """Build again from nothing, and compare every result's checksum."""
    input:
        built=ALL_RESULTS,
    output:
        checksums=CHECKSUMS,
    log:
        "processed/logs/idempotence.log",
    conda:
        ENVIRONMENT
    threads: 4
    params:
        settings=settings.model_dump(mode="json"),
        code=code("tools.steps.idempotence"),
    script:
        "../scripts/tools/steps/idempotence.py"
