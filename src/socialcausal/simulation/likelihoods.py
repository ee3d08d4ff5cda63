"""The families that agents' observations are drawn from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.blas import serial_blas
from socialcausal._base.labels import Labelled, label_array, label_index
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers, PerAgent
from socialcausal._base.wording import some_labels
from socialcausal._core.simulation import learning as kernel
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError
from socialcausal.model.arguments import is_keyed
from socialcausal.network import Network

# How far a correlation matrix may be from symmetric, from a unit diagonal and from semi-definite.
ROUNDING = 1e-10
SAMPLES_MIXED_AT_ONCE = 128


class Likelihood(Labelled, ABC):
    """What each agent observes under each of the `hypotheses`."""

    hypotheses: int
    _family: int
    _keyed = False  # whether `agents` are the caller's labels, and not positions
    _feeds = False  # whether the kernel reads what `_feed` returns, and draws nothing

    def informativeness(self, truth: int = 0) -> Any:
        """The divergences (1) from `truth` to each other hypothesis, (K, H − 1), as `Model` takes them.

        Where the agents were given by label, this is a DataFrame with those labels.
        """
        truth = checks.integer(truth, "truth", 0, self.hypotheses - 1)
        divergences = self._divergences(truth)
        if not self._keyed:
            return divergences
        import pandas as pd

        return pd.DataFrame(divergences, label_index(self.agents), np.delete(range(self.hypotheses), truth))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.agents):,} agents, {self.hypotheses} hypotheses)"

    @abstractmethod
    def _divergences(self, truth: int) -> Floats: ...

    @abstractmethod
    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        """`Evidence.table`, before padding, and `Evidence.centres`, for the agents at `rows`."""

    def _feed(
        self, replicates: range, steps: range, bits: np.random.BitGenerator, threads: int | None
    ) -> Floats:
        """(replicate, step, agent, H log-likelihoods or 1 noise) for these steps of the call."""
        raise NotImplementedError

    def _take_labels(self, values: Any, name: str) -> None:
        """Make the labels of `values`, if it has any, the agents."""
        if not is_keyed(values):
            return
        self._keyed = True
        self.agents = label_array(values if isinstance(values, Mapping) else values.index).copy()
        if (repeated := self._lookup.duplicated()).any():
            raise InputError(f"{name} names {some_labels(self.agents[repeated])} more than once; keep one")

    def _adopt(self, values: PerAgent, name: str, axes: tuple[str, ...]) -> Floats:
        """Take the agents and the hypotheses from a family's main argument, and return a copy of it."""
        self._take_labels(values, name)
        if self._keyed:
            array = self.per_agent(values, name)
        else:
            array = checks.finite(values, name).copy()
            self.agents = np.arange(len(array) if array.ndim else 0)
        if array.ndim != len(axes) or array.size == 0 or array.shape[1] < 2:
            raise InputError(
                f"{name} must have shape ({', '.join(axes)}), with at least 2 hypotheses, not {array.shape}"
            )
        self.hypotheses = array.shape[1]
        array.flags.writeable = False
        return array

    def _require_labels(self, values: Any, name: str) -> None:
        if is_keyed(values) and not self._keyed:
            raise InputError(f"{name} is keyed by label, so the family's first argument must be too")

    def _rows(self, net: Network) -> Integers:
        """For each agent of `net`, its row here."""
        if self._keyed:
            return self.positions(net.agents, "likelihood")
        if len(self.agents) != len(net):
            raise InputError(
                f"the likelihood has {len(self.agents):,} agents and the network {len(net):,}; "
                "give it a row for each agent, or key its rows by label"
            )
        return np.arange(len(net))


class _LocationFamily(Likelihood):
    """Observations are a location, which depends on the hypothesis, plus `scale` times noise."""

    scale: Floats

    def _set_scale(self, locations: Floats, scale: PerAgent) -> None:
        self._require_labels(scale, "scale")
        self.scale = self.per_agent(scale, "scale")
        if self.scale.ndim != 1 or (self.scale <= 0).any():
            raise InputError("scale must be a positive number, or one for each agent")
        self.scale.flags.writeable = False
        self._locations = locations

    def _offsets(self, reference: int) -> Floats:
        """How many scales each hypothesis's location lies from the reference's."""
        return (self._locations - self._locations[:, reference, None]) / self.scale[:, None]

    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        offsets = self._offsets(reference).take(rows, axis=0)
        return np.delete(offsets, reference, axis=1)[:, None], offsets.T[..., None]


class Gaussian(_LocationFamily):
    """Agent k observes N(means[k, θ], scale[k]²) when θ is true.

    `means` is (K, H), or keyed by label. The noise may be correlated across agents, which confounds their
    beliefs: `correlation` is a number for every pair or a (K, K) matrix, and `covariance` is a (K, K) matrix
    in place of both `scale` and `correlation`. Each agent still weighs only its own observation.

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
        correlation: Any = None,
        covariance: Any = None,
    ) -> None:
        self.means = self._adopt(means, "means", ("agents", "hypotheses"))
        self._common, self._tied, self._factor = 0.0, np.zeros(0, np.intp), np.zeros((0, 0))
        if covariance is not None:
            if scale is not None or correlation is not None:
                raise InputError("covariance holds the scales and the correlation; give it, or give those")
            matrix = self._square(covariance, "covariance")
            if (flat := matrix.diagonal() <= 0).any():
                raise InputError(f"covariance needs a positive variance for {some_labels(self.agents[flat])}")
            scale = np.sqrt(matrix.diagonal())
            self._factorize(matrix / scale / scale[:, None], "covariance")
        elif np.ndim(correlation):
            self._factorize(self._square(correlation, "correlation"), "correlation")
        elif correlation is not None:
            lowest = -1 / max(len(self.agents) - 1, 1)
            self._common = checks.number(correlation, "correlation", f"[{lowest}, 1]")
        self._set_scale(self.means, 1.0 if scale is None else scale)
        self._feeds = bool(self._common or len(self._tied))

    def _square(self, matrix: Any, name: str) -> Floats:
        self._require_labels(matrix, name)
        array, size = checks.finite(matrix, name), len(self.agents)
        if array.shape != (size, size):
            raise InputError(
                f"{name} needs a row and a column for each of {size:,} agents, not {array.shape}"
            )
        if not is_keyed(matrix):
            return array
        rows, columns = (self.positions(labels, name) for labels in (matrix.index, matrix.columns))
        if len(set(rows)) < size or len(set(columns)) < size:
            raise InputError(f"{name} must name each agent once among its rows, and once among its columns")
        return array[np.ix_(np.argsort(rows), np.argsort(columns))]

    def _factorize(self, correlation: Floats, name: str) -> None:
        """Keep a Cholesky factor for the agents who are correlated with another."""
        if np.abs(correlation - correlation.T).max() > ROUNDING:
            raise InputError(f"{name} must be symmetric; average it with its transpose")
        if np.abs(correlation.diagonal() - 1).max() > ROUNDING:
            raise InputError(f"{name} must have ones on its diagonal; for variances use covariance=")
        self._tied = np.flatnonzero(np.count_nonzero(correlation, axis=1) > 1)
        block = correlation[np.ix_(self._tied, self._tied)]
        np.fill_diagonal(block, 1 + ROUNDING)
        try:
            self._factor = np.linalg.cholesky(block)
        except np.linalg.LinAlgError:
            raise InputError(
                f"{name} is not positive semi-definite, so no observations have it; shrink the entries off "
                "its diagonal"
            ) from None

    def _divergences(self, truth: int) -> Floats:
        return np.delete(self._offsets(truth), truth, axis=1) ** 2 / 2

    def _feed(
        self, replicates: range, steps: range, bits: np.random.BitGenerator, threads: int | None
    ) -> Floats:
        size = len(self.agents)
        drawn = np.empty((len(steps), len(replicates), size + size % 2))
        kernel.draw_normal(bits, drawn.reshape(-1))
        noise = drawn.reshape(-1, drawn.shape[2])[:, :size]

        def mix(span: tuple[int, int]) -> None:
            samples = noise[slice(*span)]
            samples[:, self._tied] = samples.take(self._tied, axis=1) @ self._factor.T

        if self._common:
            # The matrix has one eigenvalue along the agents' mean and another across it.
            along, across = np.sqrt([max(0, 1 + (size - 1) * self._common), 1 - self._common])
            shock = (along - across) / size * np.einsum("ij->i", noise)[:, None]
            noise *= across
            noise += shock
        else:
            at_once = max(SAMPLES_MIXED_AT_ONCE, SAMPLES_MIXED_AT_ONCE**2 // len(self._tied))
            with serial_blas():
                run_tasks(mix, spans(len(noise), at_once), threads)
        return drawn.swapaxes(0, 1)[..., None]


class Laplace(_LocationFamily):
    """Agent k observes ξ with density ∝ exp(−|ξ − locations[k, θ]| / scale[k]) when θ is true.

    `locations` is (K, H), or keyed by label.
    """

    _family = kernel.LAPLACE

    def __init__(self, locations: PerAgent, scale: PerAgent = 1.0) -> None:
        self.locations = self._adopt(locations, "locations", ("agents", "hypotheses"))
        self._set_scale(self.locations, scale)

    def _divergences(self, truth: int) -> Floats:
        distances = np.abs(np.delete(self._offsets(truth), truth, axis=1))
        return distances + np.expm1(-distances)


class Categorical(Likelihood):
    """Agent k observes symbol s with chance probabilities[k, θ, s] when θ is true.

    `probabilities` is (K, H, S), or keyed by label. A symbol that an agent never sees has 0 under every
    hypothesis; no symbol may rule a hypothesis out.
    """

    _family = kernel.CATEGORICAL

    def __init__(self, probabilities: PerAgent) -> None:
        given = self._adopt(probabilities, "probabilities", ("agents", "hypotheses", "symbols"))
        self.probabilities = checks.probabilities(given, "probabilities", given.shape[2], zeros=True)
        self.probabilities.flags.writeable = False
        possible = given > 0
        if (decisive := (possible != possible[:, :1]).any(axis=(1, 2))).any():
            raise InputError(
                f"probabilities gives {some_labels(self.agents[decisive])} a symbol that some hypotheses "
                "rule out, which is infinite evidence; use a small probability, such as 1e-6, in place of 0"
            )
        self._logs = np.log(np.where(possible, self.probabilities, 1.0)).swapaxes(1, 2)

    def _divergences(self, truth: int) -> Floats:
        return np.einsum("ks,ksj->kj", self.probabilities[:, truth], log_ratios(self._logs, truth))

    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        chances = self.probabilities[rows].swapaxes(0, 1)
        below = np.insert(chances[..., :-1].cumsum(axis=2), 0, 0.0, axis=2)
        return log_ratios(self._logs[rows], reference), below
