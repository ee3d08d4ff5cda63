"""The network: who listens to whom, and how much."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import sparray, spmatrix

from socialcausal._base import checks
from socialcausal._base.labels import Labelled, label_array, label_index, repeated
from socialcausal._base.lazy import pd
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Flags, Floats, Integers, Label, Labels, Sparse
from socialcausal._base.wording import some_labels
from socialcausal._linalg.components import StrongComponents
from socialcausal.errors import InputError, argument, option
from socialcausal.network.graphs import AttributedGraph
from socialcausal.network.origin import Origin
from socialcausal.network.weights import normalized, require_stochastic, square_csr, transition_matrix

if TYPE_CHECKING:
    import networkx as nx

AnyNetwork = TypeVar("AnyNetwork", bound="Network")


class Network(Labelled):
    """K labelled agents, and the weights that they give to each other. A network never changes.

    Parameters
    ----------
    matrix : array_like or SciPy sparse array of shape (K, K)
        The combination matrix A, whose entry [l, k] is the weight that k gives l. Its columns sum to 1. It is
        copied.
    agents : iterable of labels, optional
        Distinct, hashable labels. By default, 0 to K − 1.

    Attributes
    ----------
    agents : ndarray
        The labels. Every array about the agents is in their order.
    listening : scipy.sparse.csr_array
        The transition matrix P = Aᵀ, read-only and with sorted indices. Row k has k's in-neighbours.
    origin : Origin or None
        For a network that was read: its source, and what was assumed and counted.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Network([[0.5, 0.25], [0.5, 0.75]], agents=["ann", "bo"])
    Network(2 agents, 2 links, strongly connected)
    """

    agents: Labels
    listening: Sparse
    origin: Origin | None
    _attributes: Mapping[str, Labels]
    _components: StrongComponents

    def __init__(self, matrix: ArrayLike | sparray | spmatrix, agents: Iterable[Label] | None = None) -> None:
        links = square_csr(matrix, "the combination matrix", transpose=True)
        labels = _distinct_labels(agents, links.shape[0])
        require_stochastic(links, labels)
        _frozen(self, normalized(links), labels)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Network never changes; build a new one")

    @classmethod
    def from_edges(
        cls,
        u: Iterable[Label],
        v: Iterable[Label],
        edges: str,
        weights: ArrayLike | None = None,
        rule: str = "averaging",
        self_loops: bool = True,
        agents: Iterable[Label] | None = None,
    ) -> Self:
        """Build a network from the edges (u[i], v[i]).

        Parameters
        ----------
        u, v : iterable of labels
            The ends of the edges.
        edges : {"follows", "influences", "both"}
            Whether u follows v, u influences v, or each hears the other.
        weights : array_like, optional
            One for each edge. With them, repeated edges add up. Without them, each counts once.
        rule : {"averaging", "metropolis"}, default "averaging"
            Averaging scales each agent's incoming weights to sum to 1. The Metropolis rule needs an
            undirected graph without weights.
        self_loops : bool, default True
            Give an agent without a self-loop one of its mean incoming weight. One who hears nobody always
            gets one.
        agents : iterable of labels, optional
            Their order, which may add agents without edges. By default, integers are sorted, and other labels
            come in order of first appearance.

        Returns
        -------
        Network
            The new network.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network.from_edges(["ann", "bo"], ["bo", "cy"], edges="follows")
        Network(3 agents, 2 links, 3 strong components)
        """
        first, second = label_array(u), label_array(v)
        if len(first) != len(second):
            raise InputError(
                f"u and v need one label for each edge, but have {len(first):,} and {len(second):,}"
            )
        if agents is None:
            labels, *ends = _number_agents(first, second)
        else:
            known = Labelled()
            labels = known.agents = _distinct_labels(agents, None)
            ends = [known.positions(first, "u"), known.positions(second, "v")]
        transition = transition_matrix(ends[0], ends[1], labels, edges, weights, rule, self_loops)
        return _frozen(cls.__new__(cls), transition, labels)

    @classmethod
    def from_adjacency(
        cls,
        matrix: ArrayLike | sparray | spmatrix,
        edges: str | None = None,
        agents: Iterable[Label] | None = None,
        rule: str = "averaging",
        self_loops: bool = True,
    ) -> Self:
        """Build a network from an adjacency matrix.

        Parameters
        ----------
        matrix : array_like or SciPy sparse array of shape (K, K)
            Entry [u, v] is the weight of the edge (u, v), and 0 for none.
        edges : {"follows", "influences", "both"}, optional
            What an edge means, as in `from_edges`. A symmetric matrix needs none.
        agents : iterable of labels, optional
            A label for each row. By default, 0 to K − 1.
        rule : {"averaging", "metropolis"}, default "averaging"
            Averaging scales each agent's incoming weights to sum to 1. The Metropolis rule needs an
            undirected graph without weights.
        self_loops : bool, default True
            Give an agent without a self-loop one of its mean incoming weight. One who hears nobody always
            gets one.

        Returns
        -------
        Network
            The new network.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network.from_adjacency([[0, 1], [1, 0]]).matrix.toarray()
        array([[0.5, 0.5],
               [0.5, 0.5]])
        """
        links = square_csr(matrix, "the adjacency matrix", transpose=False)
        labels = _distinct_labels(agents, links.shape[0])
        if edges in (None, "both") and (links != links.T).nnz == 0:
            edges = "follows"
        elif edges is None:
            question = 'say whether entry [u, v] means that u "follows" or "influences" v, with '
            raise InputError("the adjacency matrix is not symmetric; ", question, option("edges"))
        rows = np.arange(len(labels), dtype=links.indices.dtype).repeat(np.diff(links.indptr))
        weights = None if (links.data == 1).all() else links.data
        transition = transition_matrix(rows, links.indices, labels, edges, weights, rule, self_loops)
        return _frozen(cls.__new__(cls), transition, labels)

    @classmethod
    def from_networkx(
        cls,
        graph: "nx.Graph",
        edges: str | None = None,
        weight: str | Literal[False] | None = "weight",
        rule: str = "averaging",
        self_loops: bool = True,
    ) -> Self:
        """Build a network from a NetworkX graph, keeping its nodes and their order.

        `read_network` gives the same network for such a graph, and adds a record of what it counted.

        Parameters
        ----------
        graph : networkx.Graph
            Of any kind. Parallel edges are repeated ones.
        edges : {"follows", "influences", "both"}, optional
            What an edge u → v means, as in `from_edges`. An undirected graph needs none.
        weight : str, False or None, default "weight"
            The attribute of the weights. An edge without it weighs 1. The default also finds "Weight", and
            allows a graph with neither; any other name must be on some edge. False ignores the weights, and
            so does None, as in NetworkX. In `read_network`, None is the default and finds them.
        rule : {"averaging", "metropolis"}, default "averaging"
            Averaging scales each agent's incoming weights to sum to 1. The Metropolis rule needs an
            undirected graph without weights.
        self_loops : bool, default True
            Give an agent without a self-loop one of its mean incoming weight. One who hears nobody always
            gets one.

        Returns
        -------
        Network
            The new network.

        Examples
        --------
        >>> import socialcausal as sc
        >>> import networkx as nx
        >>> sc.Network.from_networkx(nx.path_graph(3))
        Network(3 agents, 4 links, strongly connected)
        """
        if not graph.is_directed():
            edges = "both"
        elif edges is None:
            question = ' whether in u -> v, u "follows" or "influences" v'
            raise InputError("the graph is directed; say with ", option("edges"), question)
        found = AttributedGraph.from_networkx(graph)
        _, weights = found.weights({None: False, "weight": None}.get(weight or None, weight))
        (u, v), labels = found.ends(), label_array(list(found.nodes))
        transition = transition_matrix(u, v, labels, edges, weights, rule, self_loops)
        return _frozen(cls.__new__(cls), transition, labels, None, found.node_attributes())

    @classmethod
    def ring(cls, size: int, self_weight: float = 0.5) -> Self:
        """Build a directed ring, in which agent k hears itself and agent k − 1.

        Parameters
        ----------
        size : int
            The number of agents, who are labelled from 0.
        self_weight : float in [0, 1), default 0.5
            The weight that each gives itself.

        Returns
        -------
        Network
            The new network.

        References
        ----------
        Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
        Equation (78).

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network.ring(5)
        Network(5 agents, 5 links, strongly connected)
        """
        agents = np.arange(checks.integer(size, "size", 1))
        own = checks.number(self_weight, "self_weight", "[0, 1)")
        sources, weights = np.r_[agents, np.roll(agents, 1)], np.repeat([own, 1 - own], len(agents))
        transition = transition_matrix(
            np.tile(agents, 2), sources, agents, "follows", weights, self_loops=False
        )
        return _frozen(cls.__new__(cls), transition, agents)

    @classmethod
    def fully_connected(cls, weights: ArrayLike) -> Self:
        """Build a network in which everyone gives each agent the same weight.

        Parameters
        ----------
        weights : array_like or int
            The weight that each agent gets, summing to 1; or the number of agents, for equal weights.

        Returns
        -------
        Network
            The new network.

        References
        ----------
        Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
        Equation (57).

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network.fully_connected([0.75, 0.25]).perron()
        array([0.75, 0.25])
        """
        if np.ndim(weights) == 0:
            size = checks.integer(weights, "the number of agents", 1)
            weights = np.full(size, 1 / size)
        column = checks.probabilities(np.ravel(weights), "weights", np.size(weights), zeros=True)
        return cls(np.broadcast_to(column[:, None], (len(column),) * 2))

    def __len__(self) -> int:
        return len(self.agents)

    @property
    def matrix(self) -> sparray:
        """The combination matrix A, as a read-only CSC array."""
        return self.listening.T

    @property
    def attributes(self) -> "pd.DataFrame":
        """A new frame of text, with a row for each agent, and None where nothing is known."""
        return pd.DataFrame(self._attributes, label_index(self.agents), dtype=object, copy=True)

    def with_attributes(self, table: object, **file: object) -> Self:
        """Add attributes of the agents, such as their party.

        Parameters
        ----------
        table : path, open file, data frame, series or mapping
            A table has the agents' labels in a column or as its index, and a column for each attribute. A
            mapping is `{attribute: {label: value}}`, `{label: {attribute: value}}`, or `{label: value}` for
            one attribute called "group". Agents may be absent, and labels that are no agent's are ignored.
        **file
            How a file is written, as in `read_network`.

        Returns
        -------
        Network
            The same links, with these attributes as text. They replace any of the same names.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.Network.from_edges(["ann"], ["bo"], "both")
        >>> net.with_attributes({"party": {"bo": "left"}}).attributes["party"].tolist()
        [None, 'left']
        """
        from socialcausal.readers.agent_tables import read_attributes

        attributes = {**self._attributes, **read_attributes(table, self, file)}
        return _frozen(self.__new__(type(self)), self.listening, self.agents, self.origin, attributes)

    @cached_property
    def link_count(self) -> int:
        """The number of directed links between distinct agents."""
        return int(self.listening.nnz - np.count_nonzero(self.listening.diagonal()))

    @property
    def components(self) -> Integers:
        """For each agent, the number of its strongly connected component."""
        return self._components.numbers

    @property
    def component_count(self) -> int:
        """The number of strongly connected components."""
        return int(self.components.max()) + 1

    @property
    def is_strongly_connected(self) -> bool:
        """Whether every agent hears every other, at least indirectly."""
        return self.component_count == 1

    def largest_component(self) -> Self:
        """Keep only the largest strongly connected component.

        Returns
        -------
        Network
            That component, with each agent's weights rescaled to sum to 1. If it is the whole, this network.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network.from_edges([1, 2, 3], [2, 1, 1], edges="follows").largest_component().agents
        array([1, 2])
        """
        if self.is_strongly_connected:
            return self
        sizes = np.bincount(self.components)[self.components]
        keep = np.flatnonzero(self.components == self.components[np.argmax(sizes)])
        note = f"Only the largest strong component was kept: {len(keep):,} of {len(self):,} agents."
        origin = self.origin and replace(self.origin, notes=(*self.origin.notes, note))
        return derived_network(self, normalized(self.listening[keep][:, keep]), keep, origin)

    def perron(self) -> Floats:
        """Find the Perron vector: each agent's weight in the consensus that plain averaging reaches.

        Returns
        -------
        ndarray
            The vector v with Av = v that sums to 1. It is 0 outside the one component that hears no other.

        Raises
        ------
        InputError
            If several components hear no other, so that it is not unique.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network([[0.5, 0.25], [0.5, 0.75]]).perron().round(3)
        array([0.333, 0.667])
        """
        from socialcausal.network.centrality import perron  # the solvers are slow to import

        return perron(self.listening, self.components)

    def __repr__(self) -> str:
        count = self.component_count
        shape = "strongly connected" if count == 1 else f"{count:,} strong components"
        return f"Network({len(self):,} agents, {self.link_count:,} links, {shape})"


def require_network(net: object, name: str = "net") -> None:
    if not isinstance(net, Network):
        raise InputError(
            argument(name),
            f" must be a Network, not {type(net).__name__}; see sc.Network(A), sc.Network.from_edges "
            "and sc.read_network",
        )


def trusted_network(
    transition: Sparse, agents: Labels, origin: Origin | None = None, attributes: Mapping[str, Labels] = {}
) -> Network:
    """Wrap a matrix from weights.py and distinct labels, unchecked. This is for the package's own use."""
    return _frozen(Network.__new__(Network), transition, agents, origin, attributes)


def derived_network(
    net: AnyNetwork,
    transition: Sparse,
    kept: Flags | Integers | slice = slice(None),
    origin: Origin | None = None,
) -> AnyNetwork:
    """New links among the `kept` agents of `net`, who keep their attributes. Also for the package's use."""
    attributes = {name: values[kept] for name, values in attribute_columns(net).items()}
    return _frozen(net.__new__(type(net)), transition, net.agents[kept], origin, attributes)


def attribute_columns(net: Network) -> Mapping[str, Labels]:
    """`net.attributes`, without a frame or a copy."""
    return vars(net)["_attributes"]


def shared_components(net: Network) -> StrongComponents:
    """For the dynamics of its models."""
    return vars(net)["_components"]


def _frozen(
    net: AnyNetwork,
    transition: Sparse,
    agents: Labels,
    origin: Origin | None = None,
    attributes: Mapping[str, Labels] = {},
) -> AnyNetwork:
    transition.sum_duplicates()
    for array in (transition.data, transition.indices, transition.indptr, agents):
        array.flags.writeable = False
    vars(net).update(listening=transition, agents=agents, origin=origin, _attributes=attributes)
    vars(net).update(_components=StrongComponents(transition))
    return net


def _distinct_labels(agents: Iterable[Label] | None, size: int | None) -> Labels:
    if agents is None:
        return np.arange(size or 0)
    labels = label_array(agents).copy()
    if size is not None and len(labels) != size:
        raise InputError(
            argument("agents"),
            f" needs one label for each of the matrix's {size:,} rows, not {len(labels):,}",
        )
    if len(repeats := repeated(labels)):
        raise InputError(
            argument("agents"), f" must be distinct, but {some_labels(repeats)} comes more than once"
        )
    return labels


def _number_agents(u: Labels, v: Labels) -> tuple[Labels, Integers, Integers]:
    """The distinct labels, and the position among them of each end."""
    common = np.result_type(u, v)
    ends = np.empty(2 * len(u), common if common.kind in "iu" else object)
    ends[0::2], ends[1::2] = u, v
    codes, labels = pd.factorize(ends, sort=ends.dtype != object)
    if len(codes) and codes.min() < 0:
        raise InputError(f"edge {np.argmin(codes) // 2} has a missing label (None or NaN); remove it")
    return labels, codes[0::2], codes[1::2]
