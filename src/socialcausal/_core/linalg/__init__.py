"""Elimination, solves, recursions and sums in logs."""
