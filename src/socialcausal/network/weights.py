"""From links to the transition matrix P = Aᵀ, in CSR form: row k lists k's in-neighbours."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.types import MAX_LINKS, Floats, Integers, Labels, Sparse
from socialcausal._base.wording import some_labels
from socialcausal._core.linalg.csr import averaged_rows, normalized_rows
from socialcausal.errors import InputError, TooLargeError, argument, option

DIRECTIONS, RULES = ("follows", "influences", "both"), ("averaging", "metropolis")


def square_csr(matrix: ArrayLike | Sparse, name: str, *, transpose: bool) -> Sparse:
    """A checked copy of a dense or sparse matrix, with repeats added up and stored zeros dropped."""
    given: Sparse = matrix if sparse.issparse(matrix) else checks.floats(matrix, name)
    if given.ndim != 2 or given.shape[0] != given.shape[1] or given.shape[0] == 0:
        raise InputError(
            argument(name), f" must be square, with a row for each agent, not of shape {given.shape}"
        )
    result = sparse.csr_array(given.T if transpose else given, copy=True)
    result.data = checks.floats(result.data, name)
    if (bad := first_bad_weight(result.data)) is not None:
        place = [int(np.searchsorted(result.indptr, bad, "right")) - 1, int(result.indices[bad])]
        raise InputError(
            argument(name),
            f" holds {result.data[bad]:g} at {place[::-1] if transpose else place}; "
            "weights must be finite and not negative, with 0 for no link",
        )
    result.sum_duplicates()
    result.eliminate_zeros()
    return result


def first_bad_weight(weights: Floats) -> int | None:
    if weights.size == 0 or (weights.min() >= 0 and weights.max() < np.inf):
        return None
    return int(np.argmin((weights >= 0) & (weights < np.inf)))


def row_sums(links: Sparse) -> Floats:
    return links @ np.ones(links.shape[1])


def normalized(links: Sparse, *, self_loops: bool = False) -> Sparse:
    """Scale each row to sum to 1, after adding self-loops. `links` may store no zero.

    An agent who hears nobody always gets a self-loop. With `self_loops`, so does any agent that lacks
    one, at the mean of its incoming weights.
    """
    size, room = links.shape[0], links.nnz + links.shape[0]
    _require_room(room)
    links.sum_duplicates()
    indptr, indices, data = np.empty(size + 1, np.int32), np.empty(room, np.int32), np.empty(room)
    if normalized_rows(links.indptr, links.indices, links.data, self_loops, indptr, indices, data) == np.inf:
        raise InputError("the weights are so large that their sum overflows; scale them down")
    return _canonical(indptr, indices, data)


def _canonical(indptr: Integers, indices: Integers, data: Floats) -> Sparse:
    """From sorted rows without repeats, whose arrays may have room to spare."""
    size, count = len(indptr) - 1, indptr[-1]
    if 4 * count < 3 * len(data):  # or that room would be held for good
        indices, data = indices[:count].copy(), data[:count].copy()
    transition = sparse.csr_array((data[:count], indices[:count], indptr), shape=(size, size))
    transition.has_canonical_format = True
    return transition


def equal_weights(
    listeners: Integers, sources: Integers, size: int, mutual: bool, self_loops: bool
) -> Sparse:
    """The averaging rule on unweighted edges, by one vectorized sort, which beats SciPy's scattering."""
    looped = np.arange(size)
    pairs = [(listeners, sources), (sources, listeners)][: 1 + mutual]
    if not self_loops:
        isolated = np.ones(size, bool)
        for rows, _ in pairs:
            isolated[rows] = False
        looped = looped[isolated]
    pairs.append((looped, looped))
    keys, start = np.empty(sum(len(rows) for rows, _ in pairs), np.int64), 0
    _require_room(len(keys))
    for rows, columns in pairs:
        part = keys[start : (start := start + len(rows))]
        np.left_shift(rows, 32, out=part, dtype=np.int64)
        part |= columns
    keys.sort()
    indptr, indices, data = np.empty(size + 1, np.int32), np.empty(len(keys), np.int32), keys.view(np.float64)
    averaged_rows(keys, indptr, indices, data)
    return _canonical(indptr, indices, data)


def _require_room(count: int) -> None:
    if count > MAX_LINKS:
        raise TooLargeError(f"the network has {count:,} edges, and the limit is {MAX_LINKS:,}")


def metropolis(links: Sparse, agents: Labels, *, self_loops: bool) -> Sparse:
    """Neighbours k and l give each other 1 / max(n_k, n_l), and each keeps the rest for itself.

    n counts an agent's neighbours, and the agent too where it has a self-loop.
    """
    one_way = (links > links.T).tocoo()
    if one_way.nnz:
        listener, source = (some_labels(agents[ends[:1]]) for ends in (one_way.row, one_way.col))
        cause = f"the Metropolis rule needs an undirected graph, but {listener} hears {source} and not the"
        raise InputError(
            cause, " reverse; use ", option("edges", "both"), " or ", option("rule", "averaging")
        )
    sizes = np.diff(links.indptr) + (self_loops & (links.diagonal() == 0))
    own_size = np.repeat(sizes, np.diff(links.indptr))
    links.data = 1 / np.maximum(own_size, sizes[links.indices])
    # Summing what each link falls short of 1/n, not subtracting from 1, leaves no self-loop made of rounding.
    shortfall = sparse.csr_array((1 / own_size - links.data, links.indices, links.indptr), links.shape)
    kept = row_sums(shortfall) + (sizes - np.diff(links.indptr)) / np.maximum(sizes, 1)
    return normalized(links + sparse.diags_array(kept, format="csr"))


def transition_matrix(
    u: Integers,
    v: Integers,
    agents: Labels,
    edges: str,
    weights: ArrayLike | None = None,
    rule: str = "averaging",
    self_loops: bool = True,
) -> Sparse:
    """P as `Network.from_edges` defines it, for ends that are positions in `agents`."""
    if len(agents) == 0:
        raise InputError("the network has no agents; give at least one edge")
    listeners, sources = (v, u) if checks.choice(edges, "edges", DIRECTIONS) == "influences" else (u, v)
    if checks.choice(rule, "rule", RULES) == "averaging" and weights is None:
        return equal_weights(listeners, sources, len(agents), edges == "both", self_loops)
    values = np.ones(len(u)) if weights is None else checks.floats(weights, "weights")
    if values.shape != u.shape:
        raise InputError(
            argument("weights"), f" needs one number for each of {len(u):,} edges, not shape {values.shape}"
        )
    if (bad := first_bad_weight(values)) is not None:
        ends = some_labels(agents[[u[bad], v[bad]]])
        raise InputError(
            f"the edge ({ends}) has weight {values[bad]:g}; weights must be finite and not negative"
        )
    places = (listeners.astype(np.int32, copy=False), sources.astype(np.int32, copy=False))
    links = sparse.csr_array((values, places), shape=(len(agents),) * 2)
    if edges == "both":
        links = links + (sparse.triu(links, 1) + sparse.tril(links, -1)).T
    links.eliminate_zeros()
    if rule == "averaging":
        return normalized(links, self_loops=self_loops)
    if weights is not None and (links.data != 1).any():
        raise InputError(
            "the Metropolis rule sets the weights itself; leave them out, or use ",
            option("rule", "averaging"),
        )
    links.data[:] = 1
    return metropolis(links, agents, self_loops=bool(self_loops))


def require_stochastic(links: Sparse, agents: Labels) -> None:
    """Refuse a combination matrix whose columns, the rows of `links`, do not sum to 1."""
    sums = row_sums(links)
    if not (off := np.abs(sums - 1) > checks.SUM_TOLERANCE).any():
        return
    if np.abs(row_sums(links.T) - 1).max() <= checks.SUM_TOLERANCE:
        fix = "its rows do, so pass its transpose, A.T"
    else:
        fix = "divide each column by its sum, or use Network.from_adjacency"
    raise InputError(
        f"each column of the combination matrix must sum to 1, but that of agent "
        f"{some_labels(agents[off][:1])} sums to {sums[off][0]:g}; {fix}"
    )
