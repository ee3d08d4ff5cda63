"""Exact influence and ranking on arrays, from one factorization and a rank-one update for each source."""
