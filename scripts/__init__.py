"""Tagmill's code, in rooms whose imports point one way (docs/developing.md)."""
