"""Effects in a tiny network, from a whole inverse. Setting up the general kernels would take longer."""

import numpy as np

from socialcausal._base.compute import SERIAL
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import MILD_DELTA, MILD_STATE, Dynamics
from socialcausal._effects.groups import Changes, changes
from socialcausal._linalg.dense_inverse import invert

MAX_TINY = 32


def is_tiny(dynamics: Dynamics, dose: Floats) -> bool:
    """Whether the network is, and its states are mild enough to add changes to."""
    if dynamics.size > MAX_TINY or dynamics.min_delta < MILD_DELTA:
        return False
    largest = max(map(abs, dynamics.forcing.ravel().tolist())) / dynamics.min_delta  # quicker than NumPy here
    return max(largest, *map(abs, dose.ravel().tolist())) < MILD_STATE


def all_effects(dynamics: Dynamics, dose: Floats, form: int) -> Floats:
    if "pairs" not in dynamics.reusable:
        dynamics.reusable["pairs"] = _pairs(dynamics)
    to_observed, to_source, reach = dynamics.reusable["pairs"]
    observed = dynamics.forcing @ to_observed
    change = (dose[:, None] - dynamics.forcing @ to_source) * reach
    return dynamics.link.at(observed).effects(observed + change, change, form).reshape(dynamics.size, -1)


def group_changes(dynamics: Dynamics, members: Integers, doses: Floats) -> Changes:
    """A pinned agent is one with a δ of 1, whose forcing is its change."""
    heard, to_shared, to_observed = _unpinned(dynamics)
    delta, before = dynamics.delta.copy(), dynamics.forcing @ to_observed
    delta[members] = 1
    change = (doses - dynamics.forcing @ to_shared.take(members, 1)) @ _inverse(heard, delta).take(members, 0)
    change = change if dynamics.shared else change @ heard
    change[:, members] = doses - before.take(members, 1)
    after = before + change
    after[:, members] = doses
    return changes(dynamics.link.at(before), after, change)


def _inverse(heard: Floats, delta: Floats) -> Floats:
    """That of I − γP, transposed, from Pᵀ. Uses up `delta`."""
    columns = heard * (1 - delta)
    columns.flat[:: len(delta) + 1] = 0
    invert(columns, delta, SERIAL)
    return columns


def _unpinned(dynamics: Dynamics) -> tuple[Floats, Floats, Floats]:
    """Pᵀ, and what turns the forcing into the shared states and the observed ones."""
    if "inverse" not in dynamics.reusable:
        heard = dynamics.transition.toarray().T.copy()
        columns = _inverse(heard, dynamics.delta.copy())
        dynamics.reusable["inverse"] = heard, columns, columns if dynamics.shared else columns @ heard
    return dynamics.reusable["inverse"]


def _pairs(dynamics: Dynamics) -> tuple[Floats, Floats, Floats]:
    """For each pair, what turns the forcing into the target's state and the source's; and scale·F."""
    size, (_, columns, observed) = dynamics.size, _unpinned(dynamics)
    to_source = columns.repeat(size, 1)
    reach = (columns * dynamics.readout[0] / columns.diagonal()[:, None]).ravel()
    to_source[:, :: size + 1], reach[:: size + 1] = observed, 1  # a source itself holds the dose
    return np.tile(observed, size), to_source, reach
