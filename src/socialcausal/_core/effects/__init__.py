"""From the columns of an inverse to causal effects, and their sums."""
