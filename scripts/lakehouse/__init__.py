"""Delivery of the results to Iceberg tables (docs/lakehouse.md)."""
