"""The answers to the questions that follow a ranking. Each is asked through a method of `Model`."""

from socialcausal.model.choice import Choice
from socialcausal.model.doses import DoseResponse
from socialcausal.model.exposure import Movers, Susceptibility
from socialcausal.model.intervention import Intervention
from socialcausal.model.removal import Removal

__all__ = ["Choice", "DoseResponse", "Intervention", "Movers", "Removal", "Susceptibility"]
