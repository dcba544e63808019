"""How a build runs: the settings, the Plan, the locks and the terminal. It knows no pipeline."""
