"""When a sensor is stuck and when it is silent, for the review, the detector and the alerts alike (docs/health.md)."""
