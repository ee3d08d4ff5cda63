"""The network: who listens to whom, and how much."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from socialcausal._base import checks
from socialcausal._base.labels import Labelled, label_array, label_index, some_labels
from socialcausal._base.types import Floats, Integers, Label, Labels, Sparse
from socialcausal.errors import InputError
from socialcausal.network import weights as _combination
from socialcausal.network.origin import Origin

DIRECTIONS = ("follows", "influences", "both")


class Network(Labelled):
    """K labelled agents and a combination matrix A, whose entry [l, k] is the weight that k gives l.

    `matrix` is dense or SciPy sparse, and its columns sum to 1. It is copied. `agents` are distinct
    labels, 0 to K − 1 by default. A network never changes.

    >>> Network([[0.5, 0.25], [0.5, 0.75]], agents=["ann", "bo"])
    Network(2 agents, 2 links, strongly connected)
    """

    agents: Labels
    listening: Sparse
    """P = Aᵀ as a read-only CSR array with sorted 32-bit indices: row k holds the weights that k gives."""
    origin: Origin | None = None
    """For a network that was read: its source, and what was assumed and counted."""

    def __init__(self, matrix: Any, agents: Iterable[Label] | None = None) -> None:
        links = _combination.square_csr(matrix, "the combination matrix", transpose=True)
        labels = _distinct_labels(agents, links.shape[0])
        _combination.require_stochastic(links, labels)
        self._freeze(_combination.normalized(links), labels)

    @classmethod
    def _from_listening(cls, listening: Sparse, agents: Labels) -> Self:
        """Wrap the output of `_combination.normalized`, unchecked."""
        net = cls.__new__(cls)
        net._freeze(listening, agents)
        return net

    def _freeze(self, listening: Sparse, agents: Labels) -> None:
        listening.sum_duplicates()
        for array in (listening.data, listening.indices, listening.indptr, agents):
            array.flags.writeable = False
        vars(self).update(listening=listening, agents=agents)

    def _with_origin(self, origin: Origin | None) -> Self:
        """Record where a network that is still being built came from."""
        vars(self).update(origin=origin)
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Network never changes; build a new one")

    @classmethod
    def from_edges(
        cls,
        u: Iterable[Label],
        v: Iterable[Label],
        edges: str,
        weights: Any = None,
        rule: str = "averaging",
        self_loops: bool = True,
        agents: Iterable[Label] | None = None,
    ) -> Self:
        """Build a network from edges (u[i], v[i]), where u "follows" v, "influences" v, or "both".

        Without `weights` a repeated edge counts once; with them, repeats add up. `rule` is "averaging"
        or "metropolis". `self_loops` gives an agent that has none a self-loop of its mean incoming
        weight. `agents` fixes the order and may add agents without edges; by default integers are
        sorted, and other labels come in order of first appearance.
        """
        first, second = label_array(u), label_array(v)
        if len(first) != len(second):
            raise InputError(
                f"u and v need one label for each edge, but have {len(first):,} and {len(second):,}"
            )
        if agents is None:
            labels, first, second = _number_agents(first, second)
        else:
            known = Labelled()
            labels = known.agents = _distinct_labels(agents, None)
            first, second = known.positions(first, "u"), known.positions(second, "v")
        return cls._from_positions(first, second, labels, edges, weights, rule, self_loops)

    @classmethod
    def _from_positions(
        cls, u: Integers, v: Integers, agents: Labels, edges: str, weights: Any, rule: str, self_loops: bool
    ) -> Self:
        """`from_edges` for ends that are already positions in `agents`."""
        if len(agents) == 0:
            raise InputError("the network has no agents; give at least one edge")
        if checks.choice(edges, "edges", DIRECTIONS) == "influences":
            listeners, speakers = v, u
        else:
            listeners, speakers = u, v
        if weights is None and rule == "averaging":
            listening = _combination.equal_weights(
                listeners, speakers, len(agents), edges == "both", self_loops
            )
            return cls._from_listening(listening, agents)
        values = np.ones(len(u)) if weights is None else checks.floats(weights, "weights")
        if values.shape != u.shape:
            raise InputError(
                f"weights needs one number for each of {len(u):,} edges, not shape {values.shape}"
            )
        if (bad := _combination.first_bad_weight(values)) is not None:
            ends = some_labels(agents[[u[bad], v[bad]]])
            raise InputError(
                f"the edge ({ends}) has weight {values[bad]:g}; weights must be finite and not negative"
            )
        places = (listeners.astype(np.int32, copy=False), speakers.astype(np.int32, copy=False))
        links = sparse.csr_array((values, places), shape=(len(agents),) * 2)
        if edges == "both":
            links = links + (sparse.triu(links, 1) + sparse.tril(links, -1)).T
        links.eliminate_zeros()
        weighted = weights is not None
        listening = _combination.combination_weights(
            links, agents, rule, weighted=weighted, self_loops=self_loops
        )
        return cls._from_listening(listening, agents)

    @classmethod
    def from_adjacency(
        cls,
        matrix: Any,
        edges: str | None = None,
        agents: Iterable[Label] | None = None,
        rule: str = "averaging",
        self_loops: bool = True,
    ) -> Self:
        """Build a network from a matrix whose entry [u, v] is the weight of the edge (u, v).

        A symmetric matrix needs no `edges`. The other arguments are those of `from_edges`.
        """
        links = _combination.square_csr(matrix, "the adjacency matrix", transpose=False)
        labels = _distinct_labels(agents, links.shape[0])
        if edges in (None, "both") and (links != links.T).nnz == 0:
            edges = "follows"
        elif edges is None:
            raise InputError(
                'the adjacency matrix is not symmetric; say whether entry [u, v] means that u "follows" '
                'or "influences" v, with edges='
            )
        entries = links.tocoo()
        weights = None if (entries.data == 1).all() else entries.data
        return cls._from_positions(entries.row, entries.col, labels, edges, weights, rule, self_loops)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        edges: str | None = None,
        weight: str | None = "weight",
        rule: str = "averaging",
        self_loops: bool = True,
    ) -> Self:
        """Build a network from a NetworkX graph, keeping its nodes and their order.

        A directed graph needs `edges`. As in NetworkX, an edge without the attribute `weight` weighs 1.
        """
        if not graph.is_directed():
            edges = "both"
        elif edges is None:
            raise InputError(
                'the graph is directed; say with edges= whether in u → v, u "follows" or "influences" v'
            )
        listed = list(graph.edges(data=True))
        weighted = any(weight in data for _, _, data in listed)
        weights = [data.get(weight, 1) for _, _, data in listed] if weighted else None
        u, v = [edge[0] for edge in listed], [edge[1] for edge in listed]
        return cls.from_edges(u, v, edges, weights, rule, self_loops, agents=list(graph))

    @classmethod
    def ring(cls, size: int, self_weight: float = 0.5) -> Self:
        """The paper's directed ring (78): agent k gives `self_weight` to itself and the rest to k − 1."""
        agents = np.arange(checks.integer(size, "size", 1))
        own = checks.number(self_weight, "self_weight", "[0, 1)")
        heard, weights = np.r_[agents, np.roll(agents, 1)], np.repeat([own, 1 - own], len(agents))
        return cls._from_positions(np.tile(agents, 2), heard, agents, "follows", weights, "averaging", False)

    @classmethod
    def fully_connected(cls, weights: Any) -> Self:
        """The paper's network (57), where everyone gives agent l `weights[l]`. A count K gives 1/K."""
        if np.ndim(weights) == 0:
            size = checks.integer(weights, "the number of agents", 1)
            weights = np.full(size, 1 / size)
        column = checks.probabilities(np.ravel(weights), "weights", np.size(weights), zeros=True)
        return cls(np.broadcast_to(column[:, None], (len(column),) * 2))

    def __len__(self) -> int:
        return len(self.agents)

    @property
    def matrix(self) -> Sparse:
        """The combination matrix A as a read-only CSC array."""
        return self.listening.T

    @cached_property
    def link_count(self) -> int:
        """Directed links between distinct agents."""
        return int(self.listening.nnz - np.count_nonzero(self.listening.diagonal()))

    @cached_property
    def components(self) -> Integers:
        """For each agent, the number of its strongly connected component."""
        numbers = csgraph.connected_components(self.listening, connection="strong")[1]
        numbers.flags.writeable = False
        return numbers

    @property
    def component_count(self) -> int:
        return int(self.components.max()) + 1

    @property
    def is_strongly_connected(self) -> bool:
        return self.component_count == 1

    def largest_component(self) -> Self:
        """The largest strongly connected component, with each agent's weights rescaled to sum to 1."""
        if self.is_strongly_connected:
            return self
        sizes = np.bincount(self.components)[self.components]
        keep = np.flatnonzero(self.components == self.components[np.argmax(sizes)])
        part = self._from_listening(_combination.normalized(self.listening[keep][:, keep]), self.agents[keep])
        note = f"Only the largest strong component was kept: {len(keep):,} of {len(self):,} agents."
        return part._with_origin(self.origin and replace(self.origin, notes=(*self.origin.notes, note)))

    def perron(self) -> Floats:
        """The vector v with Av = v that sums to 1. Raises where it is not unique."""
        from socialcausal.network.centrality import perron

        return perron(self.listening, self.components)

    def __repr__(self) -> str:
        count = self.component_count
        shape = "strongly connected" if count == 1 else f"{count:,} strong components"
        return f"Network({len(self):,} agents, {self.link_count:,} links, {shape})"


def _distinct_labels(agents: Iterable[Label] | None, size: int | None) -> Labels:
    if agents is None:
        return np.arange(size or 0)
    labels = label_array(agents).copy()
    if size is not None and len(labels) != size:
        raise InputError(
            f"agents needs one label for each of the matrix's {size:,} rows, not {len(labels):,}"
        )
    if (repeated := label_index(labels).duplicated()).any():
        raise InputError(f"agents must be distinct, but {some_labels(labels[repeated])} comes more than once")
    return labels


def _number_agents(u: Labels, v: Labels) -> tuple[Labels, Integers, Integers]:
    """The distinct labels, and the position among them of each end."""
    import pandas as pd

    common = np.result_type(u, v)
    ends = np.empty(2 * len(u), common if common.kind in "iu" else object)
    ends[0::2], ends[1::2] = u, v
    codes, labels = pd.factorize(ends, sort=ends.dtype != object)
    if len(codes) and codes.min() < 0:
        raise InputError(f"edge {np.argmin(codes) // 2} has a missing label (None or NaN); remove it")
    return labels, codes[0::2], codes[1::2]
