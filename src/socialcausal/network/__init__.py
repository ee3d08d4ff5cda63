"""Labelled agents and the weights between them."""

from socialcausal.network.network import Network

__all__ = ["Network"]
