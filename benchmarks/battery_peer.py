"""pulse-telemetry's own functions on our telemetry. `benchmarks.battery` runs this in that package's environment."""

import sys
import time

from pulse_telemetry.sparklib.statistics_cycle import statistics_cycle
from pulse_telemetry.sparklib.statistics_step import statistics_step
from pyspark.sql import SparkSession

folder, rounds = sys.argv[1], int(sys.argv[2])
options = {"spark.sql.shuffle.partitions": "2", "spark.ui.enabled": "false", "spark.sql.session.timeZone": "UTC"}
spark = SparkSession.builder.master("local[*]").config(map=options | {"spark.driver.memory": "4g"}).getOrCreate()
for _ in range(rounds):
    started = time.perf_counter()
    statistics_step(spark.read.parquet(f"{folder}/telemetry")).write.mode("overwrite").parquet(f"{folder}/their_steps")
    statistics_cycle(spark.read.parquet(f"{folder}/their_steps")).write.mode("overwrite").parquet(
        f"{folder}/their_cycles"
    )
    print(f"round {time.perf_counter() - started}")
