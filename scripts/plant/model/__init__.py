"""The words that the other rooms use: births, tags, regimes, readings and their limits."""
