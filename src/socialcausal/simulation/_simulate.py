"""`simulate`: checks its arguments and turns them into a plan."""

import math

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.replicates import run_replicates
from socialcausal._base.threads import slices
from socialcausal._base.types import Agents, Executor, Floats, PerAgent, Seed
from socialcausal._core.linalg import logspace
from socialcausal._linalg.recursion import PackedMatrix
from socialcausal.errors import InputError, Message, argument, option
from socialcausal.model.arguments import InitialBeliefs, distinct, forgetting, initial_ratios
from socialcausal.network.network import Network, require_network
from socialcausal.simulation._plan import Adaptation, SimulationPlan, lane_count, padded
from socialcausal.simulation.likelihoods import Likelihood
from socialcausal.simulation.run import Moments, Run
from socialcausal.simulation.schedule import PinSchedule, PinsLike, TruthLike, TruthSchedule
from socialcausal.simulation.supplied import LogLikelihoods, run_extent

MAX_SIMULATED_STEPS = 2**53  # pins' times are held in doubles
# Numbers normalized together: a tile stays in the nearest cache, and a task repays waking a thread.
NORMALIZED_PER_TASK = 1 << 17
KEEP_LESS = Message(
    "keep less with ", option("record", "last"), ", ", option("record", "moments"), ", ", option("every"),
    " or ", option("agents"), ", or run fewer replicates",
)  # fmt: skip


def simulate(
    net: Network,
    likelihood: Likelihood,
    steps: int | None = None,
    *,
    delta: PerAgent,
    beta: float = 1.0,
    truth: TruthLike = None,
    initial: InitialBeliefs = None,
    pinned: PinsLike = None,
    replicates: int | None = None,
    record: str = "all",
    every: int = 1,
    burn_in: int = 0,
    agents: Agents = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Run:
    """Simulate social learning on a network.

    In each step agent k observes ξ_k, shares the belief ψ_k ∝ L_k(ξ_k)^β · μ_k^(1−δ), and combines those of
    its in-neighbours into μ_k ∝ Π_l ψ_l^(A[l, k]). With δ = 0 the log-ratios grow without bound. All
    arithmetic is in logs, so they stay finite where the beliefs round to 0 and 1.

    Parameters
    ----------
    net : Network
        Who hears whom, and how much.
    likelihood : Gaussian, Laplace, Categorical or LogLikelihoods
        What each agent observes under each hypothesis.
    steps : int, optional
        How many to take. Only an array of `LogLikelihoods` needs none, and is then read to its end.
    delta : float in [0, 1], or one for each agent
        How much of its past an agent forgets in a step. 0 is non-Bayesian social learning (NBSL).
    beta : float, default 1
        The weight of a new observation.
    truth : int, array_like or mapping, optional
        The true hypothesis, or one for each step, or {time: hypothesis from then on}. By default, 0, or the
        last truth of a run that this continues.
    initial : array_like, mapping, pandas.DataFrame or Run, optional
        One belief for all, (K, H), or beliefs by label. By default, uniform. An earlier run is continued,
        with its clock and its replicates.
    pinned : mapping, pandas.DataFrame, Pin or iterable of Pin, optional
        Beliefs by label, which are held for the whole run, or a `Pin` for each window of time.
    replicates : int, optional
        Make this many independent runs, along a new first axis of the result's arrays.
    record : {"all", "last", "moments"}, default "all"
        "all" keeps each `every`-th step after the first `burn_in`. "moments" keeps the mean and variance of
        the log-ratios over those steps, and the last step. "last" keeps only that.
    every : int, default 1
        The steps from one that is recorded to the next.
    burn_in : int, default 0
        How many steps to leave out at the start.
    agents : label or iterable of labels, optional
        Whom to record, in this order. By default, everyone.
    rng : int or numpy.random.Generator, optional
        One seed draws the same noise whatever the threads, the executor, the pins, δ, β and the recording.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run the replicates. By default, and always for a stream, on local threads.

    Returns
    -------
    Run
        The recorded beliefs, and the state that a later run can continue from.

    Raises
    ------
    TooLargeError
        If the recording would not fit in memory.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Equations (3) and (10) for ψ, and (4) for μ.

    Examples
    --------
    >>> import socialcausal as sc
    >>> run = sc.simulate(sc.Network.ring(3), sc.Gaussian([[0, 1]] * 3), 100, delta=0.1, rng=0)
    >>> run.log_beliefs.shape
    (100, 3, 2)
    """
    compute = Compute.checked(threads, progress, executor)
    require_network(net)
    if not isinstance(likelihood, Likelihood):
        kinds = "sc.Gaussian, sc.Laplace, sc.Categorical or sc.LogLikelihoods"
        raise InputError(argument("likelihood"), f" must be {kinds}, not {type(likelihood).__name__}")
    hypotheses, source = likelihood.hypotheses, likelihood._evidence_source_(net)
    deltas, beta = forgetting(net, delta, shared=True), checks.number(beta, "beta", "(0, inf)")
    replicates = _replicate_count(replicates, initial)
    if isinstance(likelihood, LogLikelihoods):
        steps, replicates = run_extent(likelihood, steps, replicates)
        compute = compute.local if likelihood.steps is None else compute  # a stream cannot travel
    if steps is None:
        raise InputError(
            argument("steps"), " must be given, as the likelihood does not settle the length of the run"
        )
    begun, truth_before = (initial.steps, initial.truth) if isinstance(initial, Run) else (0, 0)
    span = range(begun, begun + checks.integer(steps, "steps", 1, MAX_SIMULATED_STEPS))
    truths = TruthSchedule(truth, truth_before, span, hypotheses)
    start = initial_ratios(net, initial, hypotheses, truths.last)
    times, moment_times = _recorded_times(span, record, every, burn_in)
    watched = np.arange(len(net)) if agents is None else distinct(net, agents, "agents")
    pins = PinSchedule(pinned, net, hypotheses, truths.last)

    count = replicates or 1
    lanes = lane_count(len(net), hypotheses - 1, count)
    kept = count * ((2 * len(times) + 4 * bool(moment_times)) * len(watched) + len(net)) * hypotheses
    in_flight = min(compute.threads, math.ceil(count / lanes))
    working = (11 if moment_times else 3) * in_flight * len(net) * lanes * padded(hypotheses - 1, lanes)
    require_memory(
        8 * (kept + working + 4 * len(times)) + 12 * net.listening.nnz,
        f"recording {len(times):,} steps of {len(watched):,} agents in {count:,} replicates",
        KEEP_LESS,
    )

    matrix = PackedMatrix(net.listening, compute)
    adaptation = Adaptation.packed(source, matrix, lanes, truths.last, beta, deltas)
    plan = SimulationPlan(
        matrix=matrix, adaptation=adaptation, supply=source.supply, truths=truths, pins=pins, start=start,
        steps=span, watched=watched, times=times, moment_times=moment_times, lanes=lanes,
        entropy=checks.generator(rng).integers(2**32, size=4).tolist(),
    )  # fmt: skip
    records = run_replicates(plan, count, lanes, len(span), compute, "simulating", matrix.largest_team)
    log_beliefs, log_shared, final, moments = (x if replicates else x[0] for x in records)
    _normalize(log_beliefs, compute)
    _normalize(log_shared, compute)

    moments.flags.writeable = False
    clock = np.arange(times.start, times.stop, times.step)
    return Run(
        network=net, agents=net.agents[watched], times=clock, truths=truths.at(clock - 1),
        log_beliefs=log_beliefs, log_shared=log_shared, final_log_ratios=final,
        moments=Moments._make([*np.moveaxis(moments, -3, 0), len(moment_times)]) if moment_times else None,
        steps=span.stop, truth=truths.last, replicates=replicates,
        delta=float(deltas[0]) if (deltas == deltas[0]).all() else deltas, beta=beta,
    )  # fmt: skip


def _replicate_count(replicates: int | None, initial: InitialBeliefs) -> int | None:
    earlier = initial.replicates if isinstance(initial, Run) else None
    if replicates is None:
        return earlier
    replicates = checks.integer(replicates, "replicates", 1)
    if earlier not in (None, replicates):
        needed = f"{earlier:,}, as in the run that this continues"
        raise InputError(argument("replicates"), f" must be {needed}, not {replicates:,}")
    return replicates


def _recorded_times(span: range, record: str, every: int, burn_in: int) -> tuple[range, range]:
    """When beliefs are kept, and when they enter the moments."""
    checks.choice(record, "record", ("all", "last", "moments"))
    burn_in = checks.integer(burn_in, "burn_in", 0, len(span) - 1)
    every = checks.integer(every, "every", 1, len(span) - burn_in)
    sampled, last = range(span.start + burn_in + every, span.stop + 1, every), range(span.stop, span.stop + 1)
    return sampled if record == "all" else last, sampled if record == "moments" else range(0)


def _normalize(logs: Floats, compute: Compute) -> None:
    """Turn the logs of unnormalized beliefs, a contiguous array, into logs of beliefs."""
    rows = logs.reshape(-1, logs.shape[-1])
    parts = slices(len(rows), max(1, NORMALIZED_PER_TASK // rows.shape[1]))
    compute.map(lambda part: logspace.normalize(rows[part]), parts, "normalizing")
