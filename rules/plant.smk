# The plant pipeline.
#
# Needs raw/stream-*.ndjson[.gz], of ordinary MQTT, the birth format or Sparkplug B, or exports under raw/historian/.
# Makes the tables under processed/ and results/, and REPORT.md (docs/outputs.md).


include: "plant/decode.smk"
include: "plant/tidy.smk"
include: "plant/lateness.smk"
include: "plant/grid.smk"
include: "plant/analyse.smk"
include: "plant/report.smk"


PLANT_RULES = (
    "contract deduplicate kinds gate watermark clocks grid windows disturbances review explain report page workbook"
)
PLANT_RESULTS = [path for name in PLANT_RULES.split() for path in getattr(rules, name).output]
