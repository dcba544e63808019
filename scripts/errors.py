"""The one error that users are meant to see."""

# The exit status of a job that refused its input (EX_DATAERR), and the first word of what it logs.
REFUSED = 65
PREFIX = "tagmill: "


class Refusal(Exception):
    """Input or a setting that cannot be used. The message names the file, the cause and the remedy."""
