"""Edges from tables, matrices and graph formats."""
