"""Scanning delimited text."""
