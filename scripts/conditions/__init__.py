"""The pipeline for labelled runs."""
