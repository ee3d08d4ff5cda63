"""Opinions as numbers, and `replace`. Harmonic influence is in bench_scale.py."""

from functools import partial

import graphs
import networkx as nx
import numpy as np
import pytest
from bench_scale import KRYLOV, MILLION
from conftest import seconds
from scipy import sparse, special

import socialcausal as sc

RESIDUAL, STEPS = 1e-12, 30


def by_scipy(solver, links, innate, delta):
    """The equilibrium, polarization and disagreement. Scaling to a unit diagonal helps SciPy."""
    system = sparse.eye_array(len(innate)) - sparse.diags_array(1 - delta) @ links
    scale = 1 / system.diagonal()
    system.data *= np.repeat(scale, np.diff(system.indptr))
    x, failed = solver(system, scale * delta * innate, rtol=RESIDUAL, maxiter=300)
    if failed:
        raise ArithmeticError
    return x, np.square(x - x.mean()).sum(), (links @ x**2 - 2 * x * (links @ x) + x**2).sum()


@pytest.mark.parametrize("family", ["heavy-tailed, directed", "preferential"])
def bench_equilibrium(compare, family):
    net, rng = graphs.FAMILIES[family](MILLION), np.random.default_rng(0)
    innate, delta = rng.normal(size=len(net)), np.full(len(net), 0.1)
    small, trials = graphs.FAMILIES[family](MILLION // 20), {}
    for solver in KRYLOV:  # the quickest on a smaller graph of the kind
        try:
            trials[solver] = seconds(
                partial(by_scipy, solver, small.listening, innate[: len(small)], delta[: len(small)])
            )
        except ArithmeticError:
            continue
    best = min(trials, key=trials.get)
    theirs, found = partial(by_scipy, best, net.listening, innate, delta), []
    baseline = {f"SciPy's {best.__name__}": seconds(lambda: found.extend(theirs()))}

    def ours():
        return sc.FriedkinJohnsen(net, innate, delta).steady_state()

    compare(f"equilibrium and polarization, 1M agents, {family}", ours, baseline, target=3)
    state = ours()
    np.testing.assert_allclose(state.opinions, found[0], atol=1e-8)
    np.testing.assert_allclose([state.polarization, state.disagreement], found[1:], rtol=1e-8)


@pytest.mark.parametrize("size", [50, 2000])
def bench_against_ndlib(compare, size):
    """NDlib only steps, so both follow 30 steps with one agent pinned, which it has as a stubborn one."""
    ndlib = pytest.importorskip("ndlib.models.opinions")
    from ndlib.models.ModelConfig import Configuration

    net, innate = graphs.small_world(size, seed=7), np.random.default_rng(0).random(size)
    graph, settings = nx.from_scipy_sparse_array(net.listening), Configuration()
    settings.add_node_set_configuration("stubbornness", {k: 0.1 if k else 1 for k in range(size)})

    def theirs():
        model = ndlib.FJModel(graph)
        model.set_initial_status(settings)
        model.status, model.initial_status = (
            dict(enumerate(innate.tolist())),
            dict(enumerate(innate.tolist())),
        )
        model.iteration_bunch(STEPS + 1, node_status=False)
        return list(model.status.values())

    def ours():
        return sc.FriedkinJohnsen(net, innate, 0.1).intervene({0: innate[0]}, horizon=STEPS).after

    np.testing.assert_allclose(ours(), theirs(), atol=1e-12)
    compare(f"{STEPS} steps of opinions, {size:,} agents", ours, {"NDlib's FJModel": theirs}, target=10)


def bench_replace_on_slashdot(compare, data):
    net = sc.read_network(data / "soc-Slashdot0902.txt.gz", "follows")
    model, d = sc.Model(net, 0.1, 0.1), np.random.default_rng(0).uniform(0, 0.2, len(net))
    baseline = {"building and factorizing a new model": seconds(model.factorize)}
    work = "replace and one source's effects, Slashdot"
    compare(work, lambda: model.replace(informativeness=d).influence(net.agents[5]), baseline, target=100)


def bench_replace_on_11_agents(compare):
    net, d = sc.examples.network(), np.asarray(sc.examples.informativeness())
    model, links = sc.Model(net, 0.1, 0.1), net.listening.toarray()

    def bare():
        inverse = np.linalg.inv(np.eye(11) - 0.9 * links)
        y = inverse @ d
        idle = (y - d) / 0.9
        return special.expit(idle) - special.expit(idle - (inverse * (y / inverse.diagonal() / 0.9)).T)

    def ours():
        return model.replace(informativeness=d).influence().matrix

    np.testing.assert_allclose((ours() - bare()) * (1 - np.eye(11)), 0, atol=1e-13)
    compare("replace and all pairs, 11 agents", ours, {"the formula in NumPy": bare}, target=1 / 3)
