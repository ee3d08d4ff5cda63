"""Edges as every format gives them, and the network that they make."""

from dataclasses import dataclass, field

import numpy as np

from socialcausal._base.types import Flags, Floats, Integers, Labels
from socialcausal.errors import Message, option
from socialcausal.network.network import Network, trusted_network
from socialcausal.network.weights import first_bad_weight, transition_matrix
from socialcausal.readers._log import ReadLog, quoted

UNWEIGHTED = option("weight", False)


@dataclass
class SourceEdges:
    """Edge i joins `agents[u[i]]` to `agents[v[i]]`."""

    log: ReadLog
    agents: Labels
    u: Integers
    v: Integers
    weights: Floats | None = None
    undirected: Flags | bool = False
    """Which edges the source calls undirected."""
    headed: str | None = None
    """The direction that a header gives, which the caller may not contradict."""
    implied: str | None = None
    """The direction unless the caller gives one."""
    hint: str = ""
    """What to add when asking for the direction."""
    attributes: dict[str, Labels] = field(default_factory=dict)

    def keep_edges(self, kept: Flags) -> None:
        self.u, self.v = self.u[kept], self.v[kept]
        self.weights = None if self.weights is None else self.weights[kept]
        self.undirected = np.broadcast_to(self.undirected, kept.shape)[kept]

    def keep_agents(self, kept: Integers) -> None:
        """Keep these agents, in this order. They must include the ends of every edge."""
        places = np.empty(len(self.agents), np.int32)
        places[kept] = np.arange(len(kept))
        self.agents, self.u, self.v = self.agents[kept], places[self.u], places[self.v]

    def directed(self) -> tuple[str, Integers, Integers, Floats | None]:
        """The direction, and the ends and weights with the reverse of each undirected edge among others."""
        if not len(self.u):
            raise self.log.error("it has no edges")
        edges = self._direction(self.log.options.edges or self.implied)
        if edges == "both" or not np.any(self.undirected):
            return edges, self.u, self.v, self.weights
        self.log.count("undirected edges", np.count_nonzero(self.undirected))
        again = self.undirected & (self.u != self.v)
        weights = None if self.weights is None else np.r_[self.weights, self.weights[again]]
        return edges, np.r_[self.u, self.v[again]], np.r_[self.v, self.u[again]], weights

    def _direction(self, edges: str | None) -> str:
        """The direction that the caller or the source gives. It is never guessed."""
        if np.all(self.undirected):
            self.log.note("The edges are undirected, so each runs both ways.")
            return "both"
        first = int(np.argmax((self.u[:1000] != self.v[:1000]) > np.ravel(self.undirected)[:1000]))
        a, b = (quoted(self.agents[ends[first]]) for ends in (self.u, self.v))
        readings = {"follows": f"{a} follows {b}", "influences": f"{a} influences {b}"}
        if self.headed and edges not in (None, "both", self.headed):
            given = option("edges", edges), f" says that {readings[edges]}; leave it out, or fix the header"
            raise self.log.error(f"the header says that {readings[self.headed]}, but ", *given)
        if (edges := edges or self.headed) is None:
            cause = f"nothing says which way the edges point. The first is ({a}, {b}): give "
            follows = Message(option("edges", "follows"), f" if {a} follows {b} (and so hears {b}), ")
            influences = Message(option("edges", "influences"), f" if {a} influences {b}, or ")
            raise self.log.error(cause, follows, influences, option("edges", "both"), self.hint)
        self.log.note(f"The edge ({a}, {b}) means that {readings.get(edges, 'each hears the other')}.")
        return edges

    def network(self, rule: str, self_loops: bool) -> Network:
        log = self.log
        if self.weights is None and log.options.weight == "count":
            self.weights = np.ones(len(self.u))
        if self.weights is not None and log.options.negative == "drop":
            log.count("negative edges, left out", np.count_nonzero(distrust := self.weights < 0))
            self.keep_edges(~distrust)
        edges, u, v, weights = self.directed()
        if weights is not None and (bad := first_bad_weight(weights)) is not None:
            ends = f"({quoted(self.agents[u[bad]])}, {quoted(self.agents[v[bad]])})"
            raise log.error(f"the edge {ends} ", bad_weight(weights[bad]))
        transition = transition_matrix(u, v, self.agents, edges, weights, rule, self_loops)

        links = u != v
        log.count("self-loops", len(u) - np.count_nonzero(links))
        if weights is not None:
            log.count("edges of weight 0, left out", np.count_nonzero(weights == 0))
            links &= weights > 0
        distinct = transition.nnz - np.count_nonzero(transition.diagonal())
        repeats = np.count_nonzero(links) - distinct // (2 if edges == "both" else 1)
        log.count(f"repeated edges, {'counted once' if weights is None else 'added up'}", repeats)
        origin = log.origin({"agents": len(self.agents), "edges": len(self.u)}, edges)
        return trusted_network(transition, self.agents, origin, self.attributes)


def bad_weight(weight: float) -> str:
    problem = "has no weight" if np.isnan(weight) else f"has the weight {weight:g}"
    fix = (option("negative", "drop"), " to leave out distrust, or ") if weight < 0 else ()
    return Message(problem, "; weights must be finite and not negative, so give ", *fix, UNWEIGHTED)


def note_weights(log: ReadLog, whence: str = "", others: str = "") -> None:
    """Say where the weights came from, or else what could have given them."""
    if whence:
        log.note(f"The weights are {whence}; ", UNWEIGHTED, " ignores them.")
    elif others:
        log.note("The edges are unweighted; ", option("weight"), f" would take weights from {others}.")
