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


PLANT_RULES = "contract tidy_join deduplicate grid_join grid windows disturbances review report page workbook"
PLANT_RULES += " gate watermark clocks explain"
PARTITIONS = "processed/partitions"
PLANT_OUTPUTS = folder.each_own(*(path for name in PLANT_RULES.split() for path in getattr(rules, name).output))
PLANT_RESULTS = [path for path in PLANT_OUTPUTS if not path.startswith(PARTITIONS)]
