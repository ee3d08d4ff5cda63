"""Simulation of social learning: adaptation and geometric averaging, in logs."""

from socialcausal.simulation._simulate import simulate
from socialcausal.simulation.likelihoods import Categorical, Gaussian, Laplace
from socialcausal.simulation.run import Moments, Run
from socialcausal.simulation.schedule import Pin
from socialcausal.simulation.supplied import LogLikelihoods

__all__ = ["Categorical", "Gaussian", "Laplace", "LogLikelihoods", "Moments", "Pin", "Run", "simulate"]
