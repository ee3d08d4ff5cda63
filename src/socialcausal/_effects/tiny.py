"""All pairs of a tiny network, from its whole inverse. Setting up the general kernels would take longer."""

import numpy as np

from socialcausal._base.compute import SERIAL
from socialcausal._base.types import Floats
from socialcausal._effects.dynamics import MILD_DELTA, MILD_STATE, Dynamics
from socialcausal._linalg.dense_inverse import invert

MAX_TINY = 32


def is_tiny(dynamics: Dynamics, dose: Floats) -> bool:
    """Whether the network is, and its states are mild enough to add changes to."""
    if dynamics.size > MAX_TINY or dynamics.min_delta < MILD_DELTA:
        return False
    largest = max(map(abs, dynamics.forcing.ravel().tolist())) / dynamics.min_delta  # quicker than NumPy here
    return max(largest, *map(abs, dose.tolist())) < MILD_STATE


def all_effects(dynamics: Dynamics, dose: Floats, form: int) -> Floats:
    if "inverse" not in dynamics.reusable:
        dynamics.reusable["inverse"] = _inverse(dynamics)
    to_observed, to_source, reach = dynamics.reusable["inverse"]
    observed = dynamics.forcing @ to_observed
    change = (dose[:, None] - dynamics.forcing @ to_source) * reach
    return dynamics.link.at(observed).effects(observed + change, change, form).reshape(dynamics.size, -1)


def _inverse(dynamics: Dynamics) -> tuple[Floats, Floats, Floats]:
    """For each pair, what turns the forcing into the target's state and the source's; and scale·F."""
    size, transition = dynamics.size, dynamics.transition.toarray()
    columns = np.multiply(transition.T, 1 - dynamics.delta, order="C")
    columns.flat[:: size + 1] = 0
    invert(columns, dynamics.delta.copy(), SERIAL)
    observed = columns if dynamics.shared else columns @ transition.T
    to_source, reach = (
        columns.repeat(size, 1),
        (columns * dynamics.readout[0] / columns.diagonal()[:, None]).ravel(),
    )
    to_source[:, :: size + 1], reach[:: size + 1] = observed, 1  # a source itself holds the dose
    return np.tile(observed, size), to_source, reach
