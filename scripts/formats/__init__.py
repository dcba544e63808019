"""Bytes to tables and back. It knows no pipeline."""
