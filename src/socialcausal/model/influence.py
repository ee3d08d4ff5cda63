"""Effects between pairs of agents: all of them, chosen ones, or the strongest."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.files import replacing
from socialcausal._base.labels import label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PREVIEW_ROWS, Result
from socialcausal._base.types import Floats, Integers, Labels, Sparse
from socialcausal._base.wording import accuracy_text, belief_text, counted
from socialcausal._core.effects import rank_one, top_k
from socialcausal._effects import pairs
from socialcausal._effects.factorized import Factorization
from socialcausal._effects.iterated import Iteration
from socialcausal._effects.rows import Pinning
from socialcausal._effects.strongest import strongest
from socialcausal.errors import InputError, TooLargeError
from socialcausal.model.arguments import distinct

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal.model import Model

SMALLER_QUERIES = "ask for sources= or targets=, or use rank(), strongest_effects() or save_influence()"
BYTES_IN_A_TABLE = 48  # for each pair


@dataclass(frozen=True, eq=False, repr=False)
class Influence(Result):
    """`matrix[i, j]` is C(sources[i] → targets[j]). `exact` is False where iterative solves made it."""

    model: "Model"
    sources: Labels
    targets: Labels
    belief: Floats
    matrix: Floats
    exact: bool
    _make_logs: Callable[[], Floats]

    @cached_property
    def log_matrix(self) -> Floats:
        """log |C|, which tells apart effects that underflow in `matrix`. It is made on first use."""
        require_memory(self.matrix.nbytes, "the matrix of logs", SMALLER_QUERIES)
        logs = self._make_logs()
        logs.flags.writeable = False
        return logs

    def top(self, n: int = 10) -> "pd.DataFrame":
        """The `n` strongest effects between different agents, strongest first."""
        n = checks.integer(n, "n", 1)
        rows, columns = self._strongest(n, in_logs=False)
        if len(rows) < min(n, self.matrix.size - min(self.matrix.shape)):
            rows, columns = self._strongest(n, in_logs=True)
            logs = self.log_matrix[rows, columns]
        else:
            logs = np.log(np.abs(self.matrix[rows, columns]))
        return _pair_frame(self.sources, rows, self.targets, columns, self.matrix[rows, columns], logs)

    def _strongest(self, n: int, in_logs: bool) -> tuple[Integers, Integers]:
        table = self.log_matrix if in_logs else self.matrix
        leaders = top_k.Leaders(len(table), min(n + 1, table.shape[1]), in_logs)
        leaders.offer_rows(table, 0)
        rows, columns, values = leaders.entries()
        others = np.flatnonzero(self.sources[rows] != self.targets[columns])
        strengths = values[others] if in_logs else np.abs(values[others])
        best = others[np.lexsort((columns[others], rows[others], -strengths))[:n]]
        return rows[best], columns[best]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each pair, source by source. `.effect.unstack()` gives the labelled matrix."""
        require_memory(BYTES_IN_A_TABLE * self.matrix.size, "a table of these pairs", "use .matrix or .top()")
        rows, columns = np.indices(self.matrix.shape, np.int32).reshape(2, -1)
        return _pair_frame(
            self.sources, rows, self.targets, columns, self.matrix.ravel(), self.log_matrix.ravel()
        )

    def _preview(self) -> "pd.DataFrame":
        return self.top(PREVIEW_ROWS)

    def summary(self) -> str:
        how = accuracy_text(self.exact)
        return (
            f"Effects of {counted(len(self.sources))} on {counted(len(self.targets))} ({how}): the fall in "
            f"the target's belief in the truth while the source is pinned to {belief_text(self.belief)}.\n"
            f"Model: {self.model.describe()}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class StrongestEffects(Result):
    """`matrix` is sparse and K × K. `log_effects` holds log |C| for each entry of `matrix.data`."""

    model: "Model"
    agents: Labels
    belief: Floats
    n: int
    per: str
    matrix: Sparse
    log_effects: Floats

    def to_frame(self) -> "pd.DataFrame":
        """A row for each pair, strongest first."""
        order = np.argsort(-self.log_effects, kind="stable")
        rows = np.repeat(np.arange(len(self.agents)), np.diff(self.matrix.indptr))[order]
        columns, values = self.matrix.indices[order], self.matrix.data[order]
        return _pair_frame(self.agents, rows, self.agents, columns, values, self.log_effects[order])

    def summary(self) -> str:
        side = {"source": "of", "target": "on", "both": "of and on"}[self.per]
        return (
            f"The {self.n:,} strongest effects {side} each of {counted(len(self.agents))}, with the source "
            f"pinned to {belief_text(self.belief)}: {self.matrix.nnz:,} pairs.\n"
            f"Model: {self.model.describe()}."
        )


def influence(
    model: "Model",
    sources: Any,
    targets: Any,
    belief: Floats,
    method: str,
    threads: int | None,
    progress: bool | None,
    executor: Any,
) -> Influence:
    engine, agents = model._engine, model.network.agents
    rows = np.arange(len(agents)) if sources is None else distinct(model.network, sources, "sources")
    columns = None if targets is None else distinct(model.network, targets, "targets")
    watched = agents if columns is None else agents[columns]
    what = f"a matrix of {len(rows):,} × {len(watched):,} effects"
    require_memory(8 * len(rows) * len(watched), what, SMALLER_QUERIES)

    solver: Factorization | Iteration
    if method == "auto":
        solver = engine.quickest(len(rows), threads, progress, rows)
    else:
        solver = (
            engine.exact(np.inf, threads, progress) if method == "exact" else engine.iterative(threads, rows)
        )
    make = partial(pairs.matrix, solver, rows, columns, model._dose(belief))
    matrix = make(rank_one.VALUE, threads, progress, executor)
    make_logs = partial(make, rank_one.LOG, threads, progress, None)  # the executor may be gone by then
    return Influence(
        model, agents[rows], watched, belief, matrix, isinstance(solver, Factorization), make_logs
    )


def strongest_effects(
    model: "Model",
    n: int,
    per: str,
    belief: Floats,
    threads: int | None,
    progress: bool | None,
    executor: Any,
) -> StrongestEffects:
    size, n = len(model.network), checks.integer(n, "n", 1)
    of_each = 0 if checks.choice(per, "per", ("source", "target", "both")) == "target" else min(n, size)
    on_each = 0 if per == "source" else min(n, size)
    require_memory(
        2 * BYTES_IN_A_TABLE * size * (of_each + on_each), f"{n:,} effects for each agent", "lower n="
    )
    pinning = Pinning(model._engine.exact(np.inf, threads, progress), model._dose(belief))
    rows, columns, values, logs = strongest(pinning, of_each, on_each, threads, progress, executor)
    matrix = sparse.csr_array((values, columns, np.searchsorted(rows, np.arange(size + 1))), (size, size))
    return StrongestEffects(model, model.network.agents, belief, n, per, matrix, logs)


def save_influence(
    model: "Model",
    path: str | os.PathLike[str],
    belief: Floats,
    logs: bool,
    threads: int | None,
    progress: bool | None,
    executor: Any,
) -> None:
    size, path = len(model.network), Path(path)
    if path.suffix.lower() != ".npy":
        raise InputError(
            f"path must end in .npy, the format in which all pairs are written, not {path.name!r}"
        )
    with replacing(path) as file:
        if 8 * size**2 > (free := shutil.disk_usage(path.resolve().parent).free):
            raise TooLargeError(
                f"all pairs of {size:,} agents need {8 * size**2 / 2**30:,.1f} GiB of disk, and "
                f"{free / 2**30:,.1f} GiB is free; use strongest_effects()"
            )
        exact, form = model._engine.exact(np.inf, threads, progress), rank_one.LOG if logs else rank_one.VALUE
        header = {"descr": np.dtype(np.float64).str, "fortran_order": False, "shape": (size, size)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in pairs.blocks(exact, model._dose(belief), form, threads, progress, executor):
            file.write(block.data)


def _pair_frame(
    sources: Labels, rows: Integers, targets: Labels, columns: Integers, values: Floats, logs: Floats
) -> "pd.DataFrame":
    import pandas as pd

    levels = [label_index(sources), label_index(targets)]
    index = pd.MultiIndex(levels, [rows, columns], names=["source", "target"], verify_integrity=False)
    return pd.DataFrame({"effect": values, "log_effect": logs}, index)
