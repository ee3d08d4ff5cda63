"""`simulate`: checks its arguments and turns them into a plan."""

import math
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.checks import generator
from socialcausal._base.compute import Compute
from socialcausal._base.memory import aligned_zeros, require_memory
from socialcausal._base.threads import thread_count
from socialcausal._base.types import Floats, Integers, PerAgent, Seed
from socialcausal._linalg.recursion import PackedMatrix
from socialcausal.errors import InputError
from socialcausal.model.arguments import distinct, forgetting, initial_ratios, require_network
from socialcausal.network import Network
from socialcausal.simulation._normalize import normalize
from socialcausal.simulation._plan import Evidence, Plan, execute, lane_count, padded
from socialcausal.simulation.likelihoods import Likelihood
from socialcausal.simulation.run import Moments, Run
from socialcausal.simulation.schedule import Pins, Truths
from socialcausal.simulation.supplied import LogLikelihoods

RECORDS = ("all", "last", "moments")
MOST_STEPS = 2**53


def simulate(
    net: Network,
    likelihood: Likelihood,
    steps: int | None = None,
    *,
    delta: PerAgent,
    beta: float = 1.0,
    truth: Any = None,
    initial: Any = None,
    pinned: Any = None,
    replicates: int | None = None,
    record: str = "all",
    every: int = 1,
    burn_in: int = 0,
    agents: Any = None,
    rng: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
) -> Run:
    """Run social learning: each step, ψ_k ∝ L_k(ξ_k)^β · μ_k^(1−δ), and then μ_k ∝ Π_l ψ_l^(A[l, k]).

    likelihood: `Gaussian`, `Laplace`, `Categorical`, or `LogLikelihoods`, whose array settles `steps`.
    delta: from 0, which is NBSL, to 1; a number, or one for each agent.
    truth: the true hypothesis, 0 by default; or one for each step; or {time: hypothesis from then on}.
    initial: one belief for all, (K, H), or keyed by label; uniform by default. An earlier `Run` is
        continued, with its clock, its replicates and its last truth.
    pinned: {label: belief} for the whole run, or a list of `Pin` for windows.
    replicates: independent runs, along a new first axis of the result's arrays.
    record: "all" keeps each `every`-th step after the first `burn_in`. "moments" keeps the mean and variance
        of the log-ratios over those steps, and the last step. "last" keeps only that.
    agents: the labels to record; all by default.

    One `rng` draws the same noise whatever the threads, the executor, the pins, δ, β and the recording.

    >>> run = sc.simulate(sc.Network.ring(3), sc.Gaussian([[0, 1]] * 3), 100, delta=0.1, rng=0)
    >>> run.log_beliefs.shape
    (100, 3, 2)
    """
    require_network(net)
    if not isinstance(likelihood, Likelihood):
        raise InputError(
            "likelihood must be sc.Gaussian, sc.Laplace, sc.Categorical or sc.LogLikelihoods, "
            f"not {type(likelihood).__name__}"
        )
    hypotheses, rows = likelihood.hypotheses, likelihood._rows(net)
    deltas, beta = forgetting(net, delta, shared=True), checks.number(beta, "beta", "(0, inf)")
    replicates = _replicate_count(replicates, initial)
    if isinstance(likelihood, LogLikelihoods):
        steps, replicates = likelihood._extent(steps, replicates)
        executor = None if likelihood.steps is None else executor  # a stream cannot travel
    if steps is None:
        raise InputError("steps must be given, as the likelihood does not settle the length of the run")
    begun, truth_before = (initial.steps, initial.truth) if isinstance(initial, Run) else (0, 0)
    span = range(begun, begun + checks.integer(steps, "steps", 1, MOST_STEPS))
    truths = Truths(truth, truth_before, span, hypotheses)
    start = initial_ratios(net, initial, hypotheses, truths.last)
    times, moment_times = _recorded_times(span, record, every, burn_in)
    watched = np.arange(len(net)) if agents is None else distinct(net, agents, "agents")
    pins = Pins(pinned, net, hypotheses, truths.last)

    count = replicates or 1
    lanes = lane_count(len(net), hypotheses - 1, count)
    kept = count * ((2 * len(times) + 4 * bool(moment_times)) * len(watched) + len(net)) * hypotheses
    in_flight = min(thread_count(threads), math.ceil(count / lanes))
    working = (11 if moment_times else 3) * in_flight * len(net) * lanes * padded(hypotheses - 1, lanes)
    require_memory(
        8 * (kept + working + 4 * len(times)) + 12 * net.listening.nnz,
        f"recording {len(times):,} steps of {len(watched):,} agents in {count:,} replicates",
        'keep less with record="last", record="moments", every= or agents=, or run fewer replicates',
    )

    links = PackedMatrix(net.listening, Compute(threads))
    evidence = _evidence(likelihood, rows[links.order], links, lanes, truths.last, beta, deltas)
    entropy = generator(rng).integers(2**32, size=4).tolist()
    plan = Plan(
        links,
        likelihood,
        evidence,
        truths,
        pins,
        start,
        span,
        watched,
        times,
        moment_times,
        count,
        lanes,
        entropy,
    )
    records = execute(plan, threads, progress, executor)
    normalize(records.log_beliefs, threads, progress)
    normalize(records.log_shared, threads, progress)

    log_beliefs, log_shared, final, moments = (x if replicates else x[0] for x in records)
    moments.flags.writeable = False
    clock = np.arange(times.start, times.stop, times.step)
    return Run(
        network=net,
        agents=net.agents[watched],
        times=clock,
        truths=truths.at(clock - 1),
        log_beliefs=log_beliefs,
        log_shared=log_shared,
        moments=Moments._make([*np.moveaxis(moments, -3, 0), len(moment_times)]) if moment_times else None,
        final_log_ratios=final,
        steps=span.stop,
        truth=truths.last,
        replicates=replicates,
        delta=float(deltas[0]) if np.ptp(deltas) == 0 else deltas,
        beta=beta,
    )


def _replicate_count(replicates: int | None, initial: Any) -> int | None:
    earlier = initial.replicates if isinstance(initial, Run) else None
    if replicates is None:
        return earlier
    replicates = checks.integer(replicates, "replicates", 1)
    if earlier not in (None, replicates):
        raise InputError(
            f"replicates must be {earlier:,}, as in the run that this continues, not {replicates:,}"
        )
    return replicates


def _recorded_times(span: range, record: str, every: int, burn_in: int) -> tuple[range, range]:
    """When beliefs are kept, and when they enter the moments."""
    checks.choice(record, "record", RECORDS)
    burn_in = checks.integer(burn_in, "burn_in", 0, len(span) - 1)
    every = checks.integer(every, "every", 1, len(span) - burn_in)
    sampled, last = range(span.start + burn_in + every, span.stop + 1, every), range(span.stop, span.stop + 1)
    return sampled if record == "all" else last, sampled if record == "moments" else range(0)


def _evidence(
    likelihood: Likelihood,
    rows: Integers,
    links: PackedMatrix,
    lanes: int,
    reference: int,
    beta: float,
    delta: Floats,
) -> Evidence:
    ratios = likelihood.hypotheses - 1
    unpadded, centres = likelihood._tables(rows, reference)
    table = aligned_zeros(*unpadded.shape[:2], padded(ratios, lanes))
    table[..., :ratios] = unpadded
    memory = 1 - delta[links.order]
    return Evidence(
        likelihood._family,
        rows,
        table,
        np.ascontiguousarray(centres),
        reference,
        beta,
        memory,
        memory * links.factors,
    )
