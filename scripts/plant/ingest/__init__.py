"""A script for each kind of source. All of them give the same readings."""
