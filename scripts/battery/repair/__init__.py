"""What instruments get wrong: units, signs, clocks, counters and numbering."""
