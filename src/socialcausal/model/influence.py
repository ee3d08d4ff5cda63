"""Effects between pairs of agents: all of them, chosen ones, or the strongest."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.files import replacing
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import RankedResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Executor, FilePath, Floats, Integers, Labels, Sparse
from socialcausal._base.wording import accuracy_text, counted
from socialcausal._core.effects import top_k
from socialcausal._effects import tiny
from socialcausal._effects.all_pairs import strongest
from socialcausal._effects.approximate import sweeps
from socialcausal._effects.approximate.pairs import pairs_of
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import LOG, VALUE
from socialcausal._effects.solver import Solver, Workload, choose_solver
from socialcausal.errors import Argument, InputError, TooLargeError, argument, option
from socialcausal.model.arguments import distinct, solve_method
from socialcausal.model.attributes import given_graph, with_pair_groups
from socialcausal.model.group_effects import by
from socialcausal.model.groups import checked_belief
from socialcausal.model.results import Estimated, PinnedResult, error_text
from socialcausal.model.solving import DIAGONAL_SHARE, exact_or_approximate, moving_pairs

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel


SMALLER_QUERIES = Argument(
    "ask for sources= or targets=, or use rank(), influence_by(), strongest_effects() or save_influence()",
    "sources",
    "fewer",
)
TABLE_BYTES_PER_PAIR = 48
FEW_TARGETS = 256  # with no more, and more sources, a solve for each target is the quick way


@result_class
class Influence(PinnedResult, RankedResult):
    """The effects from `Model.influence`.

    Its table has a row for each pair, source by source, and `.effect.unstack()` on that gives the labelled
    matrix. `top` gives the strongest effects between different agents.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    sources, targets : ndarray
        The labels of the rows and of the columns.
    belief : ndarray
        What each source was pinned to.
    matrix : ndarray
        Entry [i, j] is the effect of `sources[i]` on `targets[j]`.
    exact : bool
        False where iterative solves made the result.
    error : float or None
        If approximate, the mean error in the log of an effect, measured on a sample. Otherwise None.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.influence(sources=[0]).top(1).index.tolist()
    [(0, 1)]
    """

    sources: Labels
    targets: Labels
    matrix: Floats
    exact: bool
    error: float | None = None
    _make_logs: Callable[[], Floats]

    by = by

    @cached_property
    def log_matrix(self) -> Floats:
        """log ``|C|``, which tells apart effects that underflow in `matrix`. It is made on first use."""
        require_memory(self.matrix.nbytes, "the matrix of logs", SMALLER_QUERIES)
        logs = self._make_logs()
        logs.flags.writeable = False
        return logs

    def _head(self, n: int) -> "pd.DataFrame":
        rows, columns = self._strongest(n, in_logs=False)
        own_effects = int(label_index(self.sources).isin(label_index(self.targets)).sum())
        if len(rows) < min(n, self.matrix.size - own_effects):
            rows, columns = self._strongest(n, in_logs=True)
            logs = self.log_matrix[rows, columns]
        else:
            logs = np.log(np.abs(self.matrix[rows, columns]))
        return _pair_frame(self, self.sources, rows, self.targets, columns, self.matrix[rows, columns], logs)

    def _strongest(self, n: int, in_logs: bool) -> tuple[Integers, Integers]:
        table = self.log_matrix if in_logs else self.matrix
        by_source = top_k.TopK(len(table), min(n + 1, table.shape[1]), in_logs)
        by_source.offer_rows(table, 0)
        rows, columns, values = by_source.entries()
        others = np.flatnonzero(self.sources[rows] != self.targets[columns])
        strengths = values[others] if in_logs else np.abs(values[others])
        best = others[np.lexsort((columns[others], rows[others], -strengths))[:n]]
        return rows[best], columns[best]

    def to_frame(self) -> "pd.DataFrame":
        remedy = Argument("use .matrix or .top()", "sources", "fewer")
        require_memory(TABLE_BYTES_PER_PAIR * self.matrix.size, "a table of these pairs", remedy)
        rows, columns = np.indices(self.matrix.shape, np.int32).reshape(2, -1)
        return _pair_frame(
            self, self.sources, rows, self.targets, columns, self.matrix.ravel(), self.log_matrix.ravel()
        )

    def finding(self) -> str:
        link, how = (
            self.model.link,
            accuracy_text(self.exact) if self.error is None else error_text(self.error),
        )
        return (
            f"Effects of {counted(len(self.sources))} on {counted(len(self.targets))} ({how}): the fall in "
            f"the target's {link.noun} while the source is pinned to {link.describe(self.belief)}."
        )


@result_class
class StrongestEffects(Estimated, RankedResult):
    """The effects from `Model.strongest_effects`. Its table has a row for each pair, strongest first.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    agents : ndarray
        The labels.
    belief : ndarray
        What each source was pinned to.
    n, per
        As they were given.
    matrix : scipy.sparse.csr_array of shape (K, K)
        The effects that were kept, with a row for each source.
    log_effects : ndarray
        log ``|C|`` for each entry of `matrix.data`.
    error : float or None
        If approximate, the mean error in the log of the sum of an agent's list, measured on a sample.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.strongest_effects(1).matrix.nnz
    4
    """

    agents: Labels
    n: int
    per: str
    matrix: Sparse
    log_effects: Floats

    def to_frame(self) -> "pd.DataFrame":
        order = np.argsort(-self.log_effects, kind="stable")
        rows = np.repeat(np.arange(len(self.agents)), np.diff(self.matrix.indptr))[order]
        columns, values = self.matrix.indices[order], self.matrix.data[order]
        return _pair_frame(self, self.agents, rows, self.agents, columns, values, self.log_effects[order])

    def finding(self) -> str:
        side = {"source": "of", "target": "on", "both": "of and on"}[self.per]
        return (
            f"The {self.n:,} strongest effects {side} each of {counted(len(self.agents))}, with the source "
            f"pinned to {self.model.link.describe(self.belief)}: {self.matrix.nnz:,} pairs.{self._error_text}"
        )


def influence(
    self: "NetworkModel",
    sources: Agents = None,
    targets: Agents = None,
    belief: ArrayLike | None = None,
    *,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Influence:
    """Find how far each target's belief in the truth falls, in the long run, while a source is pinned.

    This is the causal influence C(m→k). It is exactly 0 where no path leads from m to k, and negative where
    the pin helps. A 0 in `belief` gives the limit.

    Parameters
    ----------
    sources, targets : label or iterable of labels, optional
        The agents to pin, one at a time, and the agents to watch. By default, everyone.
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    method : {"auto", "exact", "iterative"}, default "auto"
        Whether to factorize, to iterate to a residual of 1e-12, or to do whichever is quicker. For many
        sources and few targets on a large network, "auto" may estimate, as `exposure` does.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run blocks of sources. By default, on local threads.

    Returns
    -------
    Influence
        Its `matrix` has a row for each source and a column for each target.

    Raises
    ------
    TooLargeError
        If that matrix would not fit in memory.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Equation (15), with (51) under NBSL and (105) under ASL.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.influence(sources=[0], targets=[1, 2]).matrix.round(3)
    array([[0.475, 0.426]])
    """
    compute, agents = Compute.checked(threads, progress, executor), self.network.agents
    held, method = checked_belief(self.link, belief), solve_method(method)
    dose = self.link.states(held)
    if (
        sources is targets is executor is None
        and method != "iterative"
        and tiny.is_tiny(self.system.dynamics, dose)
    ):
        whole = partial(tiny.all_effects, self.system.dynamics, dose)
        return Influence(
            model=self, sources=agents, targets=agents, belief=held, exact=True,
            matrix=whole(VALUE), _make_logs=partial(whole, LOG),
        )  # fmt: skip
    rows = np.arange(len(agents)) if sources is None else distinct(self.network, sources, "sources")
    columns = None if targets is None else distinct(self.network, targets, "targets")
    watched = agents if columns is None else agents[columns]
    require_memory(
        8 * len(rows) * len(watched),
        f"a matrix of {len(rows):,} × {len(watched):,} effects",
        SMALLER_QUERIES,
    )

    def answer(solver: Solver) -> Influence:
        make = partial(solver.effects, rows, columns, dose)
        return Influence(
            model=self, sources=agents[rows], targets=watched, belief=held, exact=solver.exact,
            matrix=make(VALUE, compute), _make_logs=partial(make, LOG, compute.local),
        )  # fmt: skip

    def by_target(solver: IterativeSolver) -> Influence:
        assert columns is not None
        found = sweeps.EffectsOnTargets(pairs_of(solver, dose, compute), rows, columns, compute)
        return Influence(
            model=self, sources=agents[rows], targets=watched, belief=held, exact=False, error=found.error,
            matrix=found.matrix(VALUE), _make_logs=partial(found.matrix, LOG),
        )  # fmt: skip

    if method == "auto" and columns is not None and len(columns) <= FEW_TARGETS < len(rows):
        pairs = DIAGONAL_SHARE * moving_pairs(self.system) * len(rows) / len(agents)
        return exact_or_approximate(self.system, method, answer, by_target, compute, pairs)
    return choose_solver(self.system, method, Workload(len(rows)), compute, answer)


def strongest_effects(
    self: "NetworkModel",
    n: int = 10,
    per: str = "source",
    belief: ArrayLike | None = None,
    *,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> StrongestEffects:
    """Find the largest effects of, or on, each agent, without holding all pairs.

    Parameters
    ----------
    n : int, default 10
        How many to keep for each agent. Effects of 0 are left out.
    per : {"source", "target", "both"}, default "source"
        Whether to keep those of each agent, those on each agent, or both.
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    method : {"auto", "exact", "approximate"}, default "auto"
        Whether to factorize, or to search near each agent. "auto" factorizes where that is quick.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run blocks of sources. By default, on local threads.

    Returns
    -------
    StrongestEffects
        Those entries of the matrix of `influence`, in a sparse array.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> model.strongest_effects(1).matrix[[0]].toarray().round(3)
    array([[0.   , 0.475, 0.   , 0.   ]])
    """
    compute, held = Compute.checked(threads, progress, executor), checked_belief(self.link, belief)
    size, n = len(self.network), checks.integer(n, "n", 1)
    of_each = 0 if checks.choice(per, "per", ("source", "target", "both")) == "target" else min(n, size)
    on_each = 0 if per == "source" else min(n, size)
    needed = 2 * TABLE_BYTES_PER_PAIR * size * (of_each + on_each)
    require_memory(needed, f"{n:,} effects for each agent", "lower ", option("n"))
    dose = self.link.states(held)
    pairs, logs, error = exact_or_approximate(
        self.system,
        method,
        lambda solver: (*strongest(solver.rows(dose), of_each, on_each, compute), None),
        lambda solver: sweeps.strongest(pairs_of(solver, dose, compute), of_each, on_each, compute),
        compute,
        moving_pairs(self.system),
    )
    starts = np.searchsorted(pairs.sources, np.arange(size + 1))
    matrix = sparse.csr_array((pairs.values, pairs.targets, starts), (size, size))
    return StrongestEffects(
        model=self, agents=self.network.agents, belief=held, n=n, per=per, matrix=matrix, log_effects=logs,
        error=error,
    )  # fmt: skip


def save_influence(
    self: "NetworkModel",
    path: FilePath,
    belief: ArrayLike | None = None,
    *,
    logs: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> None:
    """Write the matrix of `influence` for all pairs, holding only a few rows. This always factorizes.

    Parameters
    ----------
    path : str or path-like
        The file, which must end in .npy. It appears whole or not at all, in the order of the agents.
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    logs : bool, default False
        Write log ``|C|``, which tells apart effects that underflow.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run blocks of sources. By default, on local threads.

    Raises
    ------
    TooLargeError
        If the disk has no room for it.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.Network.ring(4), 0.1, delta=0)
    >>> import pathlib, tempfile
    >>> import numpy as np
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save_influence(pathlib.Path(folder, "pairs.npy"))
    ...     np.load(pathlib.Path(folder, "pairs.npy")).shape
    (4, 4)
    """
    compute = Compute.checked(threads, progress, executor)
    dose = self.link.states(checked_belief(self.link, belief))
    size, path = len(self.network), Path(path)
    if path.suffix.lower() != ".npy":
        raise InputError(
            argument("path"),
            f" must end in .npy, the format in which all pairs are written, not {path.name!r}",
        )
    with replacing(path) as file:
        if 8 * size**2 > (free := shutil.disk_usage(path.resolve().parent).free):
            raise TooLargeError(
                f"{path}: all pairs of {size:,} agents need {8 * size**2 / 2**30:,.1f} GiB of disk, and "
                f"{free / 2**30:,.1f} GiB is free; use strongest_effects()"
            )
        header = {"descr": np.dtype(np.float64).str, "fortran_order": False, "shape": (size, size)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in self.system.factorized(compute).all_effects(dose, LOG if logs else VALUE, compute):
            file.write(block.data)


def _pair_frame(
    result: PinnedResult,
    sources: Labels,
    rows: Integers,
    targets: Labels,
    columns: Integers,
    values: Floats,
    logs: Floats,
) -> "pd.DataFrame":
    levels = [label_index(sources), label_index(targets)]
    index = pd.MultiIndex(levels, [rows, columns], names=["source", "target"], verify_integrity=False)
    return with_pair_groups(
        pd.DataFrame({"effect": values, "log_effect": logs}, index), given_graph(result.model)
    )
