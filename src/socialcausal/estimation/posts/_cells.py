"""Cells of look-alikes: agents with a like place in the graph and a like number of followers.

People follow those who read the same news, so a cell's members stand in for the news that each of them saw.
"""

from collections.abc import Mapping
from typing import cast

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_array
from socialcausal._base.lazy import pd
from socialcausal._base.threads import balanced_spans
from socialcausal._base.types import Flags, Floats, Integers, Labels, Sparse
from socialcausal._core.estimation import cells, filtering
from socialcausal.errors import InputError, argument
from socialcausal.model.arguments import distinct
from socialcausal.model.attributes import Grouping
from socialcausal.network.network import Network

# Smaller cells follow local news more closely, but their means are noisier and hide more of the influence.
MAX_CELL = 24
# Random vectors, smoothed this many times, span the graph's leading eigenvectors well enough to cut by.
DIMENSIONS, SMOOTHING_STEPS = 16, 8
# How much a standard deviation of log followers counts, beside places on the unit sphere.
FAME = 0.3
LINKS_PER_TASK, AGENTS_PER_TASK = 1 << 18, 4096


def group_numbers(net: Network, groups: object) -> Integers:
    """A number for each agent's group. Agents with no group make one."""
    if groups is None:
        return np.zeros(len(net), np.int64)
    names = [groups] if isinstance(groups, str) else groups if isinstance(groups, list | tuple) else []
    if names and all(isinstance(x, str) for x in names) and (len(names) != len(net) or names == [groups]):
        groups = np.transpose([Grouping.of(net, name).codes for name in names])
    if isinstance(groups, Mapping):
        labels, table = list(groups), pd.DataFrame({"group": label_array(groups.values())})
    elif isinstance(groups, pd.Series | pd.DataFrame):
        labels, table = list(groups.index), pd.DataFrame(groups)
    elif np.ndim(cast(Floats, groups)) in (1, 2) and len(cast(Floats, groups)) == len(net):
        labels, table = list(net.agents), pd.DataFrame(np.asarray(groups, dtype=object))
    else:
        forms = f"attributes of the network, or a group for each of {len(net):,} agents, in order or by label"
        raise InputError(argument("groups"), f" must be {forms}")
    places = distinct(net, labels, "groups") if labels else slice(0)
    codes = np.full((len(net), table.shape[1]), -1)
    codes[places] = np.transpose([pd.factorize(column)[0] for _, column in table.items()])
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def look_alikes(
    links: Sparse, labels: Labels, active: Flags, groups: Integers, compute: Compute
) -> tuple[Integers, Integers]:
    """The `active` agents sorted by cell, and where each cell starts and the last ends.

    No cell crosses one of the `groups`. Chance and ties go by label, so the agents' order does not matter.
    """
    by_label = np.argsort(labels if labels.dtype != object else [repr(x) for x in labels], kind="stable")
    members = by_label[active[by_label]]
    _, firsts, numbers = np.unique(groups[members], return_index=True, return_inverse=True)
    order = np.argsort(firsts[numbers], kind="stable")
    opens = (np.diff(numbers[order], prepend=-1) != 0).astype(np.uint8)
    if len(members) > MAX_CELL:
        places = _places(links, by_label, compute)[members]
        cells.bisect(places, order, opens, max(len(members) // 4, AGENTS_PER_TASK))
        starts = np.append(np.flatnonzero(opens), len(members))
        parts = [slice(starts[a], starts[b]) for a, b in balanced_spans(starts, AGENTS_PER_TASK)]
        compute.map(lambda part: cells.bisect(places, order[part], opens[part], MAX_CELL), parts)
    return members[order], np.append(np.flatnonzero(opens), len(members))


def _places(links: Sparse, by_label: Integers, compute: Compute) -> Floats:
    """A regularized spectral embedding by subspace iteration, and then the log of each agent's followers."""
    size = len(by_label)
    heard = sparse.csr_array((np.ones(links.nnz), links.indices, links.indptr), (size, size))
    fame, both = np.log1p(np.bincount(links.indices, minlength=size)), heard + heard.T
    degrees = both @ np.ones(size)
    scale = (degrees + degrees.mean() + 1e-9) ** -0.5
    weights = both.data * np.repeat(scale, np.diff(both.indptr)) * scale[both.indices]
    matrix = both.indptr.astype(np.int64), both.indices.astype(np.int32, copy=False), weights
    tasks = balanced_spans(matrix[0], LINKS_PER_TASK)

    def smoothed(x: Floats) -> Floats:
        out = np.zeros(x.shape)
        compute.map(lambda span: filtering.multiply(*matrix, x, out, *span), tasks)
        return out

    x = np.empty((size, min(DIMENSIONS, size // 5)))
    x[by_label] = np.random.default_rng(0).standard_normal(x.shape)
    for _ in range(SMOOTHING_STEPS):
        x = smoothed(x) + 0.2 * x  # the shift favours communities over two-sided structure
    squares, axes = np.linalg.eigh(x.T @ x)
    kept = squares > 1e-10 * squares[-1]
    x = x @ (axes[:, kept] / np.sqrt(squares[kept]))
    values, axes = np.linalg.eigh(x.T @ smoothed(x))
    x = x @ (axes * np.maximum(values, 0) ** 2)
    x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-300
    return np.c_[x, FAME * fame / (fame.std() + 1e-9)]
