"""The forms that shared beliefs come in, and the checks on them."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from socialcausal._base import checks
from socialcausal._base.types import Floats, Labels, PerAgent
from socialcausal._base.wording import some_labels
from socialcausal.errors import InputError, argument, option
from socialcausal.model.arguments import is_keyed, labelled_step
from socialcausal.network.network import Network, require_network

CLIP = 0.001
# A 0 that follows a belief this small is no posted score. Rounding made it, and clipping would mislead.
ROUNDS_TO_ZERO = 1e-6


class RecordedBeliefs(Protocol):
    """A `Run` or `Posts`."""

    @property
    def log_shared(self) -> Floats: ...


SharedBeliefs: TypeAlias = PerAgent | RecordedBeliefs | Iterable[PerAgent | RecordedBeliefs]


class Chunk(NamedTuple):
    """Consecutive steps, of shape (steps, K, H). `values` may be on disk, and is read a tile at a time."""

    values: Any
    logs: bool

    def tile(self, steps: slice = slice(None), agents: slice = slice(None)) -> Floats:
        """A float32 or float64 array in which each step is contiguous. It may be the caller's own."""
        part = self.values[steps, agents]
        if isinstance(part, np.ma.MaskedArray):
            part = np.ma.filled(part.astype(np.float64), np.nan)
        part = np.asarray(part)
        if part.dtype != np.float32:
            part = checks.floats(part, "the shared beliefs")
        return part if part[0].flags.c_contiguous and part.flags.aligned else np.array(part, order="C")


def chunks(net: Network, shared: Any, log_shared: Any, keep: bool = False) -> Iterator[Chunk]:
    """The steps of whichever argument was given, in order.

    With `keep`, chunks that arrive one by one are copied, since their source may reuse its buffer.
    """
    require_network(net)
    if (shared is None) == (log_shared is None):
        raise InputError("give either the shared beliefs, or their logs as ", option("log_shared"))
    logs = shared is None
    source = log_shared if logs else shared
    if isinstance(source, str | os.PathLike):
        raise InputError("the shared beliefs must be an array, not a path; use read_posts or numpy.load")
    whole = hasattr(source, "shape") or hasattr(source, "log_shared") or not isinstance(source, Iterable)
    hypotheses = latest = None
    for part in [source] if whole else source:
        if (times := getattr(part, "times", None)) is not None and len(times):
            if latest is not None and times[0] <= latest:
                cause = f"the clock goes back from {latest} to {times[0]}, so these are separate runs"
                raise InputError(cause, "; give one of them, or use fit_episodes for many")
            latest = times[-1]
        chunk = _chunk(net, part, logs, one_step_allowed=not whole)
        hypotheses = hypotheses or chunk.values.shape[2]
        if chunk.values.shape[2] != hypotheses:
            raise InputError(f"one chunk has {hypotheses} hypotheses and another {chunk.values.shape[2]}")
        if chunk.values.shape[0]:
            yield Chunk(chunk.tile().copy(), chunk.logs) if keep and not whole else chunk


def plain_numbers(net: Network, posts: Any) -> Floats | None:
    """The values, of shape (steps, K), of `Posts` that are numbers and not beliefs."""
    require_network(net)
    if getattr(posts, "scale", None) not in ("linear", "log"):
        return None
    _require_agents(net, posts)
    return np.asarray(posts.values)


def _require_agents(net: Network, posts: Any) -> None:
    if not np.array_equal(getattr(posts, "agents", net.agents), net.agents):
        raise InputError("the posts belong to another network's agents; read or simulate them on this one")


def _chunk(net: Network, part: Any, logs: bool, one_step_allowed: bool) -> Chunk:
    if hasattr(part, "log_shared"):
        _require_agents(net, part)
        if hasattr(part, "replicates") and (part.replicates is not None or (np.diff(part.times) != 1).any()):
            raise InputError("the run must record every step, with no replicates; simulate it with defaults")
        part, logs = part.log_shared, True
    if one_step_allowed and is_keyed(part):
        part = labelled_step(net, part, "the shared beliefs")
    elif not hasattr(part, "shape") or is_keyed(part):
        part = checks.floats(part, "the shared beliefs")
    if one_step_allowed and len(part.shape) == 2:
        part = part[None]
    shape = tuple(part.shape)
    if len(shape) != 3 or shape[1] != len(net) or shape[2] < 2:
        raise InputError(
            f"the shared beliefs need the shape (steps, {len(net):,} agents, 2 or more hypotheses), not "
            f"{shape}; read_posts makes them from a table of scores"
        )
    chunk = Chunk(part, logs)
    if logs and shape[0] and _are_probabilities(chunk.tile(slice(-1, None))[0]):
        cause = " holds probabilities; pass their logs, or pass them as "
        raise InputError(argument("log_shared"), cause, argument("shared"))
    return chunk


def _are_probabilities(step: Floats) -> bool:
    if not np.fmin.reduce(step, axis=None) >= 0:
        return False
    return not (np.abs(step.sum(axis=1) - 1) > checks.SUM_TOLERANCE).any()


def finite_logs(
    values: Floats, logs: bool, agents: Labels, before: Floats | None = None
) -> tuple[Floats, int]:
    """A tile as float64 logs, and the number of posts in which a probability of 0 became `CLIP`.

    `before` holds the logs of the step before the tile, where there is one.
    """
    least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if most == np.inf or (not logs and (least < 0 or most > 1 + checks.SUM_TOLERANCE)):
        bad = most if most > 1 else least
        agent = some_labels(agents[np.nonzero(values == bad)[1][:1]])
        cause = f"agent {agent} shares {bad:g}, which is no {'log of a ' * logs}probability"
        remedy = "; pass probabilities as ", argument("shared"), " or logs as ", option("log_shared")
        raise InputError(cause, *remedy, ", with NaN for silence")
    with np.errstate(divide="ignore"):
        result = values.astype(np.float64, copy=False) if logs else np.log(values, dtype=np.float64)
    if least != (-np.inf if logs else 0):
        return result, 0

    zero = result == -np.inf
    if (empty := zero.all(axis=2).any(axis=0)).any():
        raise InputError(f"agent {some_labels(agents[empty])} gives every hypothesis 0; use NaN for silence")
    earlier = np.concatenate([result[:1] if before is None else before[None], result[:-1]])
    if (faded := (zero & (earlier > -np.inf) & (earlier < np.log(ROUNDS_TO_ZERO))).any(axis=(0, 2))).any():
        cause = f"the beliefs of agent {some_labels(agents[faded])} shrink until they round to 0"
        in_logs = "; compute them in logs and pass ", option("log_shared")
        raise InputError(cause, *in_logs, ", or clip them if they are posted scores")
    lost = zero.sum(axis=2, keepdims=True)
    odds = CLIP / (1 - CLIP)
    return np.where(zero, np.log(odds), result) - np.log1p(lost * odds), int(np.count_nonzero(lost))


def partly_missing(agents: Labels) -> InputError:
    return InputError(
        f"agent {some_labels(agents)} has NaN for some hypotheses of a post but not for all; silence is NaN "
        "for every one"
    )
