"""Tagmill's code, in packages whose imports point one way (docs/developing.md)."""
