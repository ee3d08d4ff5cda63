"""A network as the bot model sees it: links without weights, and the bots that each agent hears."""

from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.threads import cached_property, run_tasks
from socialcausal._base.types import Floats, Integers, PerAgent, Sparse
from socialcausal._base.wording import counted, some_labels
from socialcausal._core.bots import stubborn_agents as kernel
from socialcausal._linalg.recursion import PackedMatrix, TiledMatrix, pack_pattern
from socialcausal.errors import InputError
from socialcausal.model.arguments import require_network
from socialcausal.network import Network

MOST_BOTS = 10**12  # counts are held in doubles, and must add up exactly
LINKS_AT_ONCE = 1 << 20
MOST_TALLIES = 8  # each is as long as the list of agents


class Graph:
    """Degrees among the regular agents, who are all but the bots' `accounts`. Self-loops do not count."""

    def __init__(self, net: Network, accounts: Any, threads: int | None) -> None:
        require_network(net)
        self.net, self.size, self.threads = net, len(net), Compute.checked(threads).threads
        self.accounts = np.zeros(0, np.intp)
        if accounts is not None:
            self.accounts = np.unique(net.positions(accounts, "accounts"))
        self.regular = np.ones(self.size, bool)
        self.regular[self.accounts] = False
        self.regular_count = self.size - len(self.accounts)
        if self.regular_count == 0:
            raise InputError("accounts names every agent as a bot; leave at least one regular agent")

        self._column_lengths, self.looped = self._count_listeners()
        self.speakers = np.diff(net.listening.indptr) - self.looped
        self.listeners = self._column_lengths - self.looped
        self.accounts_heard = np.zeros(self.size)
        if len(self.accounts):
            self.accounts_heard = self.account_links @ np.ones(len(self.accounts))
            self.speakers = (self.speakers - self.accounts_heard) * self.regular
            heard_by_accounts = np.bincount(net.listening[self.accounts].indices, minlength=self.size)
            self.listeners = (self.listeners - heard_by_accounts) * self.regular

    def _row_spans(self) -> list[tuple[int, int]]:
        indptr = self.net.listening.indptr
        cuts = np.searchsorted(indptr, np.arange(0, indptr[-1], LINKS_AT_ONCE, dtype=indptr.dtype))
        return list(pairwise([*cuts.tolist(), self.size]))

    def _count_listeners(self) -> tuple[Integers, Integers]:
        matrix, spans = self.net.listening, self._row_spans()
        tallies = np.zeros((min(self.threads, len(spans), MOST_TALLIES), self.size), np.int32)
        looped, idle = np.empty(self.size, np.uint8), list(tallies)

        def count(rows: tuple[int, int]) -> None:
            tally = idle.pop()
            kernel.count_listeners(matrix.indptr, matrix.indices, tally, looped, *rows)
            idle.append(tally)

        run_tasks(count, spans, len(tallies))
        return tallies.sum(axis=0, dtype=np.int32), looped

    @cached_property
    def account_links(self) -> Sparse:
        """Entry [k, b] is 1 where the regular agent k hears the b-th account."""
        links = self.net.listening[:, self.accounts]
        links.data = np.repeat(self.regular, np.diff(links.indptr)).astype(np.float64)
        return links

    @cached_property
    def links(self) -> PackedMatrix | TiledMatrix:
        """Whom each agent hears. Self-loops and accounts stay in; `Attack` makes up for them."""
        return pack_pattern(self.net.listening, Compute(self.threads))

    @cached_property
    def _reversed(self) -> tuple[PackedMatrix | TiledMatrix, Sparse]:
        matrix, spans = self.net.listening, self._row_spans()
        indptr = np.r_[0, np.cumsum(self._column_lengths)].astype(np.int32)
        cursors, listeners = indptr.copy(), np.empty_like(matrix.indices)
        for rows in spans:
            kernel.transpose_rows(matrix.indptr, matrix.indices, cursors, listeners, *rows)

        flags = np.zeros(matrix.nnz, np.uint8)
        mark = partial(kernel.mark_mutual, matrix.indptr, matrix.indices, indptr, listeners, flags)
        run_tasks(lambda rows: mark(*rows), spans, self.threads)
        mutual = sparse.csr_array((flags, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
        mutual.eliminate_zeros()

        transposed = sparse.csr_array((np.ones(matrix.nnz, bool), listeners, indptr), matrix.shape)
        return pack_pattern(transposed, Compute(self.threads)), mutual.astype(np.float64)

    @property
    def reverse_links(self) -> PackedMatrix | TiledMatrix:
        """Who hears each agent."""
        return self._reversed[0]

    @property
    def mutual_links(self) -> Sparse:
        """1 for each two distinct agents that hear each other."""
        return self._reversed[1]

    def degrees(self, accounts_heard: Floats) -> Floats:
        """d_in: the regular agents that each one hears. One who hears nobody in the graph hears itself."""
        return np.where(self.regular & (self.speakers == 0) & (accounts_heard == 0), 1.0, self.speakers)


class Attack:
    """The bots that each agent hears: those `attached` to it, and accounts in the graph."""

    def __init__(self, graph: Graph, attached: Floats, accounts_heard: Floats | None = None) -> None:
        self.graph, self.attached = graph, attached
        self.accounts_heard = graph.accounts_heard if accounts_heard is None else accounts_heard
        self.in_degrees = graph.degrees(self.accounts_heard)

    @classmethod
    def checked(cls, net: Network, bots: PerAgent | None, accounts: Any, threads: int | None) -> Self:
        graph = Graph(net, accounts, threads)
        attached = net.per_agent(0 if bots is None else bots, "bots", default=0)
        if attached.ndim != 1:
            raise InputError(f"bots needs one count for each agent, not shape {attached.shape}")
        if (bad := (attached < 0) | (attached > MOST_BOTS) | (attached != np.floor(attached))).any():
            raise InputError(
                f"bots counts the bots attached to each agent, in whole numbers from 0 to {MOST_BOTS:,}, "
                f"but agent {some_labels(net.agents[bad][:1])} has {attached[bad][0]:g}"
            )
        if bots is not None and np.isscalar(bots):
            attached[graph.accounts] = 0
        if (both := graph.accounts[attached[graph.accounts] > 0]).size:
            raise InputError(
                f"bots are attached to {some_labels(net.agents[both])}, which accounts names as a bot "
                "itself; leave it out of one of the two"
            )
        return cls(graph, attached)

    @property
    def self_loops(self) -> Floats:
        return self.in_degrees - self.graph.speakers

    @property
    def out_degrees(self) -> Floats:
        return self.graph.listeners + self.self_loops

    @cached_property
    def bots_heard(self) -> Floats:
        return self.attached + self.accounts_heard

    @cached_property
    def voices(self) -> Floats:
        """All that each agent averages over. For an account, who hears nobody, 1 stands in."""
        return np.maximum(self.in_degrees + self.bots_heard, 1)

    def bot_share(self) -> float:
        """1 − p̃: the bots' share of what an agent hears, with agents weighed by out-degree."""
        out_degrees = self.out_degrees
        links = out_degrees.sum()
        return float((self.bots_heard / self.voices * out_degrees).sum() / links) if links else 1.0

    def describe(self) -> str:
        graph = self.graph
        attached, accounts = int(self.attached.sum()), len(graph.accounts)
        kinds = [counted(attached, "attached bot")] if attached or not accounts else []
        kinds += [counted(accounts, "bot account")] if accounts else []
        return ", ".join([counted(graph.regular_count, "regular agent"), *kinds[:-1]]) + f" and {kinds[-1]}"
