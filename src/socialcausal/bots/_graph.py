"""A network as the bot model sees it: links without weights, and the bots that are attached to it."""

from functools import partial, reduce
from typing import Self

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.memory import ScratchPool
from socialcausal._base.threads import balanced_spans, cached_property
from socialcausal._base.types import Agents, Flags, Floats, Integers, PerAgent, Span, Sparse
from socialcausal._base.wording import counted, some_labels
from socialcausal._core.linalg import csr
from socialcausal._linalg.recursion import PackedMatrix, TiledMatrix, pack_pattern
from socialcausal.errors import InputError, argument
from socialcausal.network.network import Network, require_network

MAX_BOTS = 10**12  # counts are held in doubles, and must add up exactly
LINKS_PER_TASK = 1 << 20  # fewer do not repay waking a thread, and more delay Ctrl-C
MAX_COUNTING_THREADS = 8  # each takes the memory of a count for every agent


class BotGraph:
    """The links among the regular agents, who are all but the bots' `accounts`.

    `in_neighbours` and `out_neighbours` count the other regular agents that link to each one, and from it.
    `account_degrees` counts the accounts that link to it.
    """

    def __init__(self, net: Network, accounts: Agents, compute: Compute) -> None:
        require_network(net)
        self.net, self.size = net, len(net)
        self.compute = compute.quiet.at_most(compute.threads)  # counts the cores once, and not at every step
        self.accounts = np.zeros(0, np.intp)
        if accounts is not None:
            self.accounts = np.unique(net.positions(accounts, "accounts"))
        self.regular = np.ones(self.size, bool)
        self.regular[self.accounts] = False
        self.regular_count = self.size - len(self.accounts)
        if self.regular_count == 0:
            cause = " names every agent as a bot"
            raise InputError(argument("accounts"), f"{cause}; leave at least one regular agent")

        self._spans = balanced_spans(net.listening.indptr, LINKS_PER_TASK)
        self._column_counts, loops = self._count_columns()
        self.in_neighbours = np.diff(net.listening.indptr) - loops
        self.out_neighbours = self._column_counts - loops
        self.account_degrees = np.zeros(self.size)
        if len(self.accounts):
            self.account_degrees = self.account_columns @ np.ones(len(self.accounts))
            self.in_neighbours = (self.in_neighbours - self.account_degrees) * self.regular
            to_accounts = np.bincount(net.listening[self.accounts].indices, minlength=self.size)
            self.out_neighbours = (self.out_neighbours - to_accounts) * self.regular

    def _count_columns(self) -> tuple[Integers, Integers]:
        transition, loops = self.net.listening, np.empty(self.size, np.uint8)
        pool: ScratchPool[Integers] = ScratchPool()

        def count(rows: Span) -> None:
            with pool.borrow(lambda: np.zeros(self.size, np.int32)) as counts:
                csr.count_columns(transition.indptr, transition.indices, counts, loops, *rows)

        self.compute.at_most(MAX_COUNTING_THREADS).map(count, self._spans)
        return reduce(np.add, pool.idle), loops

    @cached_property
    def account_columns(self) -> Sparse:
        """Entry [k, b] is 1 where the b-th account is an in-neighbour of the regular agent k."""
        columns = self.net.listening[:, self.accounts]
        columns.data = np.repeat(self.regular, np.diff(columns.indptr)).astype(np.float64)
        return columns

    @cached_property
    def matrix(self) -> PackedMatrix | TiledMatrix:
        """Row k has a 1 for each other agent that it hears. Accounts stay in, and are pinned to 0."""
        return pack_pattern(self.net.listening, self.compute)

    @cached_property
    def _reversed(self) -> tuple[PackedMatrix | TiledMatrix, Sparse]:
        indptr, indices, shape = self.net.listening.indptr, self.net.listening.indices, (self.size,) * 2
        t_indptr = np.r_[0, np.cumsum(self._column_counts)].astype(np.int32)
        cursors, t_indices = t_indptr.copy(), np.empty_like(indices)
        for rows in self._spans:
            csr.transpose_rows(indptr, indices, cursors, t_indices, *rows)

        flags = np.zeros(len(indices), np.uint8)
        mark = partial(csr.mark_reciprocal, indptr, indices, t_indptr, t_indices, flags)
        self.compute.map(lambda rows: mark(*rows), self._spans)
        reciprocal = sparse.csr_array((flags, indices.copy(), indptr.copy()), shape)
        reciprocal.eliminate_zeros()

        transpose = sparse.csr_array((np.ones(len(indices), bool), t_indices, t_indptr), shape)
        return pack_pattern(transpose, self.compute), reciprocal.astype(np.float64)

    @property
    def transpose(self) -> PackedMatrix | TiledMatrix:
        """That of `matrix`: row k has a 1 for each out-neighbour."""
        return self._reversed[0]

    @property
    def reciprocal(self) -> Sparse:
        """1 for each two distinct agents that are each other's in-neighbours."""
        return self._reversed[1]

    def self_loops(self, account_degrees: Floats) -> Flags:
        """The model gives one to a regular agent with no in-neighbour in the graph."""
        return self.regular & (self.in_neighbours == 0) & (account_degrees == 0)


class Attack:
    """The bots among each agent's in-neighbours: those `attached` to it, and accounts in the graph."""

    def __init__(self, graph: BotGraph, attached: Floats, account_degrees: Floats | None = None) -> None:
        self.graph, self.attached = graph, attached
        self.account_degrees = graph.account_degrees if account_degrees is None else account_degrees
        self.self_loops = graph.self_loops(self.account_degrees)

    @classmethod
    def checked(cls, net: Network, bots: PerAgent | None, accounts: Agents, compute: Compute) -> Self:
        graph = BotGraph(net, accounts, compute)
        attached = net.per_agent(0 if bots is None else bots, "bots", default=0)
        if attached.ndim != 1:
            raise InputError(argument("bots"), f" needs one count for each agent, not shape {attached.shape}")
        if (bad := (attached < 0) | (attached > MAX_BOTS) | (attached != np.floor(attached))).any():
            rule = f" counts the bots attached to each agent, in whole numbers from 0 to {MAX_BOTS:,}"
            found = f"agent {some_labels(net.agents[bad][:1])} has {attached[bad][0]:g}"
            raise InputError(argument("bots"), f"{rule}, but {found}")
        if bots is not None and np.isscalar(bots):
            attached[graph.accounts] = 0
        if (both := graph.accounts[attached[graph.accounts] > 0]).size:
            cause = f"bots are attached to {some_labels(net.agents[both])}, which "
            remedy = "leave it out of one of the two"
            raise InputError(cause, argument("accounts"), f" names as a bot itself; {remedy}")
        return cls(graph, attached)

    @cached_property
    def in_degrees(self) -> Floats:
        """d_in: the regular in-neighbours."""
        return np.add(self.graph.in_neighbours, self.self_loops, dtype=np.float64)

    @property
    def out_degrees(self) -> Floats:
        return np.add(self.graph.out_neighbours, self.self_loops, dtype=np.float64)

    @cached_property
    def bot_degrees(self) -> Floats:
        return self.attached + self.account_degrees

    @cached_property
    def total_degrees(self) -> Floats:
        """The in-degrees with the bots counted. For an account, which has no in-neighbour, 1 stands in."""
        degrees = self.attached + self.account_degrees
        degrees += self.in_degrees
        return np.maximum(degrees, 1, out=degrees)

    def bot_share(self) -> float:
        """1 − p̃: the bots' share of an agent's in-neighbours, with agents weighed by out-degree."""
        out_degrees = self.out_degrees
        links = out_degrees.sum()
        return float((self.bot_degrees / self.total_degrees * out_degrees).sum() / links) if links else 1.0

    def describe(self) -> str:
        graph = self.graph
        attached, accounts = int(self.attached.sum()), len(graph.accounts)
        kinds = [counted(attached, "attached bot")] if attached or not accounts else []
        kinds += [counted(accounts, "bot account")] if accounts else []
        return ", ".join([counted(graph.regular_count, "regular agent"), *kinds[:-1]]) + f" and {kinds[-1]}"
