"""From readings to the tidy table, the grid, its windows and their summaries."""
