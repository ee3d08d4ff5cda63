"""Labelled agents and the weights between them."""
