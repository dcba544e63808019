"""Targets that work on the results of any pipeline."""
