"""The families that agents' observations are drawn from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import Compute
from socialcausal._base.labels import Labelled, label_array, label_index, repeated
from socialcausal._base.lazy import pd
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers, PerAgent
from socialcausal._base.wording import some_labels
from socialcausal._core.simulation import learning as kernel
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError, argument, option
from socialcausal.model.arguments import is_keyed
from socialcausal.network.network import Network

# How far a correlation matrix may be from symmetric, from a unit diagonal and from semi-definite.
CORRELATION_TOLERANCE = 1e-10
SMALL_CHOLESKY = 32  # rows: BLAS takes no threads for so few, and limiting it would cost more than the work
SAMPLES_MIXED_AT_ONCE = 128  # more suits BLAS, and fewer gives more threads a share

# For some replicates and steps of a call, gives (replicate, step, agent, H log-likelihoods or 1 noise).
Supplier: TypeAlias = Callable[[range, range, np.random.BitGenerator, Compute], Floats]


class EvidenceSource(NamedTuple):
    """All that a simulation takes from a likelihood."""

    family: int  # as the kernel numbers them
    rows: Integers  # for each agent of the network, its row in the likelihood
    tables: Callable[[Integers, int], tuple[Floats, Floats]]
    supply: Supplier | None  # None where the kernel draws for itself


class Likelihood(Labelled, ABC):
    """What each agent observes under each of the `hypotheses`."""

    hypotheses: int
    _family: int
    _keyed = False  # whether `agents` are the caller's labels, and not positions

    def informativeness(self, truth: int = 0) -> "Floats | pd.DataFrame":
        """Find how well each agent's observations tell the truth from each other hypothesis.

        This is the Kullback–Leibler divergence, which is 0 where the two look alike to the agent. For an
        array of `LogLikelihoods` it is the sample mean of the log-likelihood ratios. A stream has none.

        Parameters
        ----------
        truth : int, default 0
            The true hypothesis.

        Returns
        -------
        ndarray or pandas.DataFrame of shape (K, H − 1)
            The divergences, as `Model` takes them. Agents that were given by label keep their labels.

        References
        ----------
        Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
        Equation (1).

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Gaussian([[0, 1, 2]]).informativeness(truth=2)
        array([[2. , 0.5]])
        """
        truth = checks.integer(truth, "truth", 0, self.hypotheses - 1)
        divergences = self._divergences(truth)
        if not self._keyed:
            return divergences
        return pd.DataFrame(divergences, label_index(self.agents), np.delete(range(self.hypotheses), truth))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.agents):,} agents, {self.hypotheses} hypotheses)"

    def _evidence_source_(self, net: Network) -> EvidenceSource:
        """The one hook that `simulate` calls. Like `_repr_html_`, it is a protocol, and not for users."""
        if not self._keyed and len(self.agents) != len(net):
            raise InputError(
                f"the likelihood has {len(self.agents):,} agents and the network {len(net):,}; "
                "give it a row for each agent, or key its rows by label"
            )
        rows = self.positions(net.agents, "likelihood") if self._keyed else np.arange(len(net))
        return EvidenceSource(self._family, rows, self._tables, self._supplier())

    @abstractmethod
    def _divergences(self, truth: int) -> Floats: ...

    @abstractmethod
    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        """`Adaptation.table`, before padding, and `Adaptation.centres`, for the agents at `rows`."""

    def _supplier(self) -> Supplier | None:
        return None

    def _take_labels(self, values: Any, name: str) -> None:
        """Make the labels of `values`, if it has any, the agents."""
        if not is_keyed(values):
            return
        self._keyed = True
        self.agents = label_array(values if isinstance(values, Mapping) else values.index).copy()
        if len(repeats := repeated(self.agents)):
            raise InputError(argument(name), f" names {some_labels(repeats)} more than once; keep one")

    def _adopt(self, values: PerAgent, name: str, axes: tuple[str, ...]) -> Floats:
        """Take the agents and the hypotheses from a family's main argument, and return a copy of it."""
        self._take_labels(values, name)
        if self._keyed:
            array = self.per_agent(values, name)
        else:
            array = checks.finite(values, name).copy()
            self.agents = np.arange(len(array) if array.ndim else 0)
        if array.ndim != len(axes) or array.size == 0 or array.shape[1] < 2:
            shape = f"({', '.join(axes)}), with at least 2 hypotheses"
            raise InputError(argument(name), f" must have shape {shape}, not {array.shape}")
        self.hypotheses = array.shape[1]
        array.flags.writeable = False
        return array

    def _require_labels(self, values: object, name: str) -> None:
        if is_keyed(values) and not self._keyed:
            raise InputError(argument(name), " is keyed by label, so the family's first argument must be too")


class _LocationFamily(Likelihood):
    """Observations are a location, which depends on the hypothesis, plus `scale` times noise."""

    scale: Floats

    def _set_scale(self, locations: Floats, scale: PerAgent) -> None:
        self._require_labels(scale, "scale")
        self.scale = self.per_agent(scale, "scale")
        if self.scale.ndim != 1 or (self.scale <= 0).any():
            raise InputError(argument("scale"), " must be a positive number, or one for each agent")
        self.scale.flags.writeable = False
        self._locations = locations

    def _offsets(self, reference: int) -> Floats:
        """How many scales each hypothesis's location lies from the reference's."""
        return (self._locations - self._locations[:, reference, None]) / self.scale[:, None]

    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        offsets = self._offsets(reference).take(rows, axis=0)
        return np.delete(offsets, reference, axis=1)[:, None], offsets.T[..., None]


class Gaussian(_LocationFamily):
    """Normal observations: agent k sees N(means[k, θ], scale[k]²) when θ is true.

    The noise may be correlated across agents, which confounds their beliefs. Each agent still weighs only its
    own observation. One whose means are all equal learns only from others.

    Parameters
    ----------
    means : array_like of shape (K, H), mapping or pandas.DataFrame
        A row for each agent, in the network's order or by label, and a column for each hypothesis.
    scale : float, or one for each agent, optional
        The standard deviation. By default, 1.
    correlation : float or array_like of shape (K, K), optional
        That of the noise: one number for every pair, or a matrix. A DataFrame is matched by label.
    covariance : array_like of shape (K, K), optional
        In place of both `scale` and `correlation`.

    Attributes
    ----------
    agents : ndarray
        The labels, or 0 to K − 1 if none were given.
    hypotheses : int
    means, scale : ndarray
        Read-only copies, in the order of `agents`.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Gaussian([[0, 0.8], [0, 0.6]]).informativeness().round(2).tolist()
    [[0.32], [0.18]]
    """

    _family = kernel.GAUSSIAN
    _factor: Floats

    def __init__(
        self,
        means: PerAgent,
        scale: PerAgent | None = None,
        *,
        correlation: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
    ) -> None:
        self.means = self._adopt(means, "means", ("agents", "hypotheses"))
        self._common, self._correlated, self._factor = 0.0, np.zeros(0, np.intp), np.zeros((0, 0))
        if covariance is not None:
            if scale is not None or correlation is not None:
                cause = " holds the scales and the correlation"
                raise InputError(argument("covariance"), f"{cause}; give it, or give those")
            matrix = self._square(covariance, "covariance")
            if (flat := matrix.diagonal() <= 0).any():
                labels = some_labels(self.agents[flat])
                raise InputError(argument("covariance"), f" needs a positive variance for {labels}")
            scale = np.sqrt(matrix.diagonal())
            self._factorize(matrix / scale / scale[:, None], "covariance")
        elif correlation is not None and np.ndim(correlation):
            self._factorize(self._square(correlation, "correlation"), "correlation")
        elif correlation is not None:
            lowest = -1 / max(len(self.agents) - 1, 1)
            self._common = checks.number(correlation, "correlation", f"[{lowest}, 1]")
        self._set_scale(self.means, 1.0 if scale is None else scale)

    def _square(self, matrix: Any, name: str) -> Floats:
        self._require_labels(matrix, name)
        array, size = checks.finite(matrix, name), len(self.agents)
        if array.shape != (size, size):
            cause = f" needs a row and a column for each of {size:,} agents, not {array.shape}"
            raise InputError(argument(name), cause)
        if not is_keyed(matrix):
            return array
        rows, columns = (self.positions(labels, name) for labels in (matrix.index, matrix.columns))
        if len(set(rows)) < size or len(set(columns)) < size:
            cause = " must name each agent once among its rows, and once among its columns"
            raise InputError(argument(name), cause)
        return array[np.ix_(np.argsort(rows), np.argsort(columns))]

    def _factorize(self, correlation: Floats, name: str) -> None:
        """Keep a Cholesky factor for the agents who are correlated with another."""
        if np.abs(correlation - correlation.T).max() > CORRELATION_TOLERANCE:
            raise InputError(argument(name), " must be symmetric; average it with its transpose")
        if np.abs(correlation.diagonal() - 1).max() > CORRELATION_TOLERANCE:
            cause = " must have ones on its diagonal"
            raise InputError(argument(name), f"{cause}; for variances use ", option("covariance"))
        self._correlated = np.flatnonzero(np.count_nonzero(correlation, axis=1) > 1)
        block = correlation[np.ix_(self._correlated, self._correlated)]
        np.fill_diagonal(block, 1 + CORRELATION_TOLERANCE)
        try:
            with serial_blas() if len(block) > SMALL_CHOLESKY else nullcontext():
                self._factor = np.linalg.cholesky(block)
        except np.linalg.LinAlgError:
            cause = " is not positive semi-definite, so no observations have it"
            raise InputError(argument(name), f"{cause}; shrink the entries off its diagonal") from None

    def _divergences(self, truth: int) -> Floats:
        return np.delete(self._offsets(truth), truth, axis=1) ** 2 / 2

    def _supplier(self) -> Supplier | None:
        return self._noise if self._common or len(self._correlated) else None

    def _noise(self, lanes: range, steps: range, bits: np.random.BitGenerator, compute: Compute) -> Floats:
        size = len(self.agents)
        drawn = np.empty((len(steps), len(lanes), size + size % 2))
        kernel.draw_normal(bits, drawn.reshape(-1))
        noise = drawn.reshape(-1, drawn.shape[2])[:, :size]

        def mix(part: slice) -> None:
            samples = noise[part]
            samples[:, self._correlated] = samples.take(self._correlated, axis=1) @ self._factor.T

        if self._common:
            # The matrix has one eigenvalue along the agents' mean and another across it.
            along, across = np.sqrt([max(0, 1 + (size - 1) * self._common), 1 - self._common])
            shock = (along - across) / size * np.einsum("ij->i", noise)[:, None]
            noise *= across
            noise += shock
        else:
            at_once = max(SAMPLES_MIXED_AT_ONCE, SAMPLES_MIXED_AT_ONCE**2 // len(self._correlated))
            with serial_blas():
                compute.map(mix, slices(len(noise), at_once))
        return drawn.swapaxes(0, 1)[..., None]


class Laplace(_LocationFamily):
    """Laplace observations: agent k's density is ∝ exp(−|ξ − locations[k, θ]| / scale[k]) when θ is true.

    Parameters
    ----------
    locations : array_like of shape (K, H), mapping or pandas.DataFrame
        A row for each agent, in the network's order or by label, and a column for each hypothesis.
    scale : float, or one for each agent, default 1
        The mean distance of an observation from its location.

    Attributes
    ----------
    agents : ndarray
        The labels, or 0 to K − 1 if none were given.
    hypotheses : int
    locations, scale : ndarray
        Read-only copies, in the order of `agents`.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Laplace([[0, 1], [0, 0]]).informativeness().round(3).tolist()
    [[0.368], [0.0]]
    """

    _family = kernel.LAPLACE

    def __init__(self, locations: PerAgent, scale: PerAgent = 1.0) -> None:
        self.locations = self._adopt(locations, "locations", ("agents", "hypotheses"))
        self._set_scale(self.locations, scale)

    def _divergences(self, truth: int) -> Floats:
        distances = np.abs(np.delete(self._offsets(truth), truth, axis=1))
        return distances + np.expm1(-distances)


class Categorical(Likelihood):
    """Discrete observations: agent k sees symbol s with chance probabilities[k, θ, s] when θ is true.

    A symbol that an agent never sees has 0 under every hypothesis. No symbol may rule a hypothesis out.

    Parameters
    ----------
    probabilities : array_like of shape (K, H, S), or mapping
        For each agent, in the network's order or by label, a distribution under each hypothesis.

    Attributes
    ----------
    agents : ndarray
        The labels, or 0 to K − 1 if none were given.
    hypotheses : int
    probabilities : ndarray
        A read-only copy, in the order of `agents`.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Categorical([[[0.5, 0.5], [0.2, 0.8]]]).informativeness().round(3).tolist()
    [[0.223]]
    """

    _family = kernel.CATEGORICAL

    def __init__(self, probabilities: PerAgent) -> None:
        given = self._adopt(probabilities, "probabilities", ("agents", "hypotheses", "symbols"))
        self.probabilities = checks.probabilities(given, "probabilities", given.shape[2], zeros=True)
        self.probabilities.flags.writeable = False
        possible = given > 0
        if (decisive := (possible != possible[:, :1]).any(axis=(1, 2))).any():
            cause = f" gives {some_labels(self.agents[decisive])} a symbol that some hypotheses rule out"
            remedy = "use a small probability, such as 1e-6, in place of 0"
            raise InputError(argument("probabilities"), f"{cause}, which is infinite evidence; {remedy}")
        self._logs = np.log(np.where(possible, self.probabilities, 1.0)).swapaxes(1, 2)

    def _divergences(self, truth: int) -> Floats:
        return np.einsum("ks,ksj->kj", self.probabilities[:, truth], log_ratios(self._logs, truth))

    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        chances = self.probabilities[rows].swapaxes(0, 1)
        below = np.insert(chances[..., :-1].cumsum(axis=2), 0, 0.0, axis=2)
        return log_ratios(self._logs[rows], reference), below
