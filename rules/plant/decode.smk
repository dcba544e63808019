# Each source's files to readings.
#
# Needs the files under raw/. Makes processed/captures/, and the contract that all their births add up to.

DECODED = {
    "messages": "processed/captures/{capture}/messages.packed",
    "readings": "processed/captures/{capture}/readings.packed",
    "rejected": "processed/captures/{capture}/rejected.packed",
    "header": "processed/captures/{capture}/header.json",
}
# The job of a capture that has grown goes on with these where it left them (ingest/resuming.py).
RESUMED = {name: update(DECODED[name]) for name in ("messages", "readings", "rejected")}
RESUMED |= {"header": DECODED["header"], "bookmark": update("processed/captures/{capture}/bookmark")}
DECODER = "processed/captures/{capture}/decoder.json"
TAG_TABLES = paths(plan.tag_tables)
EXPORTS = settings.pick(
    "timezone", "date_order", "decimal_mark", "historian_sentinels", "historian_good_quality", "historian_ignore"
)
TOPICS = {"mqtt_tags": settings.topic_options()}


rule decode:
    """A capture, or a batch of small ones, to its messages, its readings, its births and its rejected lines."""
    input:
        captures=needs.captures,
        provenance=build.begin,
    output:
        **RESUMED,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="(compared/.*|[^/]*[.][^/]*)",
    conda:
        ENVIRONMENT
    threads: needs.decode_threads
    resources:
        mem_mb=800,
    params:
        files=needs.capture_fingerprints,
        kinds=needs.capture_kinds,
        code=code("plant.steps.decode"),
    script:
        "../../scripts/plant/steps/decode.py"


rule decode_export:
    """A historian's or logger's export to the same."""
    input:
        exports=needs.captures,
        products=ROOT / "scripts/plant/ingest/historian/products.yaml",
        tags=TAG_TABLES,
        provenance=build.begin,
    output:
        **DECODED,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="(?i:historian)/.*",
    conda:
        ENVIRONMENT
    threads: needs.decode_threads
    resources:
        mem_mb=1500,
    params:
        files=needs.capture_fingerprints,
        tags=fingerprints(plan.tag_tables),
        settings=needs.export_settings(EXPORTS),
        code=code("plant.steps.decode_export"),
    script:
        "../../scripts/plant/steps/decode_export.py"


rule decode_sparkplug:
    """A Sparkplug B capture to the same, and to what its nodes have said that the next capture needs."""
    input:
        captures=needs.captures,
        earlier=needs.preceding(DECODER),
        provenance=build.begin,
    output:
        **RESUMED,
        decoder=DECODER,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="sparkplug/.*",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
    params:
        files=needs.capture_fingerprints,
        kinds=needs.capture_kinds,
        code=code("plant.steps.decode_sparkplug"),
    script:
        "../../scripts/plant/steps/decode_sparkplug.py"


rule decode_mqtt:
    """A capture of ordinary MQTT messages, which have no birth, to the same files."""
    input:
        captures=needs.captures,
        earlier=needs.preceding(DECODER),
        provenance=build.begin,
    output:
        **RESUMED,
        decoder=DECODER,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="mqtt/.*",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        files=needs.capture_fingerprints,
        kinds=needs.capture_kinds,
        settings=settings.pick("timezone", "decimal_mark", "historian_sentinels", "backlog_hours") | TOPICS,
        code=code("plant.steps.decode_mqtt"),
    script:
        "../../scripts/plant/steps/decode_mqtt.py"


rule contract:
    """The tags, units, analysers, sample interval and clock that the births declare, and how each source was read."""
    input:
        headers=needs.per_capture(DECODED["header"]),
        tags=TAG_TABLES,
    output:
        contract="processed/contract.json",
        exports="results/exports.csv",
        exports_parquet="processed/exports.parquet",
        topics="results/topics.csv",
        topics_parquet="processed/topics.parquet",
    log:
        "processed/logs/contract.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
    params:
        settings=settings.pick("plant", "sample_interval_seconds", "decimal_mark") | TOPICS,
        tags=fingerprints(plan.tag_tables),
        code=code("plant.steps.contract"),
    script:
        "../../scripts/plant/steps/contract.py"


rule explain:
    """The decode query's plan, as written and as Polars ran it."""
    input:
        provenance=build.begin,
    output:
        plan="results/explain.txt",
    log:
        "processed/logs/explain.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
    params:
        code=code("plant.steps.explain"),
    script:
        "../../scripts/plant/steps/explain.py"
