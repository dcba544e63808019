"""The plant pipeline: captures and exports to a grid, its disturbances and a report."""
