"""Scores from the matrix of effects: exactly from a factorization, or approximately at any size."""
