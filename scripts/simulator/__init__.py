"""A simulated plant, its link, and a simulated cycler."""
