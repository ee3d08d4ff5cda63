"""Sums and regressions over time series of beliefs."""
