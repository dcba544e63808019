"""When a sensor is stuck, silent or spiky, for the review, the detector and the alerts alike (docs/health.md)."""
