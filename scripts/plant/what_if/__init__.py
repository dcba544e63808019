"""The targets that ask what would have been: sweep, replay and compare."""
