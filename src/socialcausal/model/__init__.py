"""The model of learning, with a module for each kind of question and its result."""

from socialcausal.model.model import Model

__all__ = ["Model"]
