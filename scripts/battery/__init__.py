"""The battery pipeline: cycler exports to telemetry, steps and cycles."""
