# The plant pipeline.
#
# Needs raw/stream-*.ndjson[.gz], of ordinary MQTT, the birth format or Sparkplug B, or exports under raw/historian/.
# Makes the tables under processed/ and results/, and REPORT.md (docs/outputs.md).


include: "plant/decode.smk"
include: "plant/tidy.smk"
include: "plant/lateness.smk"
include: "plant/grid.smk"
include: "plant/analyse.smk"
include: "plant/events.smk"
include: "plant/report.smk"


PLANT_RULES = "contract tidy_join deduplicate grid_join grid windows disturbances review overview report page workbook"
OF_ARRIVAL = results_of("gate watermark clocks explain")
PLANT_RESULTS = results_of(PLANT_RULES) + if_timed(OF_ARRIVAL) + OWN_RESULTS
