# The live stream, outside `all`.
#
# None of these rules declares an output: Snakemake deletes outputs, and a capture cannot be made again.

CYCLER = settings.pick("cycler_channels", "cycler_rate_hz", "cycler_minutes", "simulate_seed")
CONNECTION = settings.pick("mqtt_version", "mqtt_ca_file", "mqtt_cert_file", "mqtt_key_file")
COLLECTING = CONNECTION | settings.pick("mqtt_url", "mqtt_topic", "mqtt_client_id", "sparkplug_rebirth")


rule collect:
    """Append the broker's messages to raw/stream-<UTC date>.ndjson."""
    log:
        "processed/logs/collect.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=COLLECTING | settings.pick("collect_minutes"),
    script:
        "../scripts/live/steps/collect.py"


rule watch:
    """Collect until stopped, keep the results up to date, and send alerts."""
    log:
        "processed/logs/watch.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: workflow.cores or 1
    params:
        settings=COLLECTING | settings.pick("watch_seconds", "watch_listen", "timezone", "site_name", "storage_url"),
        overrides=dict(config),
    script:
        "../scripts/live/steps/watch.py"


rule publish:
    """Play a capture, or the simulator, to a broker of your own."""
    log:
        "processed/logs/publish.log",
    localrule: True
    conda:
        SIMULATOR_ENVIRONMENT if settings.publish_from == "simulator" else ENVIRONMENT
    params:
        settings=CONNECTION
        | settings.pick("publish_url", "publish_from", "publish_speed")
        | settings.pick("simulate_hours", "simulate_seed", "simulate_disturbances")
        | CYCLER,
    script:
        "../scripts/live/steps/publish.py"


rule demo:
    """Watch a simulated pump station on an embedded broker, with its alerts, in a folder under results/."""
    log:
        "processed/logs/demo.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 4
    script:
        "../scripts/live/steps/demo.py"
