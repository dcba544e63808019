# The live stream, outside `all`.
#
# None of these rules declares an output: Snakemake deletes outputs, and a capture cannot be made again.

CYCLER = settings.pick("cycler_channels", "cycler_rate_hz", "cycler_minutes", "simulate_seed")
CONNECTION = settings.pick("mqtt_version", "mqtt_ca_file", "mqtt_cert_file", "mqtt_key_file")


rule collect:
    """Append the broker's messages to raw/stream-<UTC date>.ndjson."""
    log:
        "processed/logs/collect.log",
    conda:
        ENVIRONMENT
    params:
        settings=CONNECTION
        | settings.pick("mqtt_url", "mqtt_topic", "mqtt_client_id", "collect_minutes", "sparkplug_rebirth"),
    script:
        "../scripts/live/collect.py"


rule publish:
    """Play a capture, or the simulator, to a broker of your own."""
    log:
        "processed/logs/publish.log",
    conda:
        SIMULATOR_ENVIRONMENT if settings.publish_from == "simulator" else ENVIRONMENT
    params:
        settings=CONNECTION
        | settings.pick("publish_url", "publish_from", "publish_speed")
        | settings.pick("simulate_hours", "simulate_seed", "simulate_disturbances")
        | CYCLER,
    script:
        "../scripts/live/publish.py"


rule demo:
    """Publish the example to an embedded broker, collect it and build its report, in a folder under results/."""
    log:
        "processed/logs/demo.log",
    conda:
        ENVIRONMENT
    threads: 4
    script:
        "../scripts/live/demo.py"
