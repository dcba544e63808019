"""REPORT.md and report.html."""
