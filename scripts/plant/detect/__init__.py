"""When the plant was disturbed, and which tags moved."""
