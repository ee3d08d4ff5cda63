"""What-if questions beside SciPy solves of the altered system, which the baselines get ready-made."""

from functools import partial

import graphs
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg
from scipy.special import expit

import socialcausal as sc

BELIEF = [0.1, 0.9]
DOSE = np.log(BELIEF[0] / BELIEF[1])
STEPS = 500
WIKI_VOTE = ["wiki-Vote, ASL", "wiki-Vote, strong ASL", "wiki-Vote's component, NBSL"]
GENERATED = {
    "11 agents": sc.examples.network,
    "grid of 10,000": lambda: graphs.grid(100),
    "300,000 agents": lambda: graphs.heavy_tailed(300_000, 10),
}


def model_of(name, request):
    if name in GENERATED:
        net = GENERATED[name]()
    else:
        net = sc.read_network(request.getfixturevalue("data") / "wiki-Vote.txt", edges="follows")
    net = net.largest_component() if "NBSL" in name else net
    delta, most = (0, 0.2) if "NBSL" in name else (0.02, 4) if "strong" in name else (0.1, 0.2)
    model = sc.Model(net, np.random.default_rng(0).uniform(0, most, len(net)), delta)
    return model.factorize() if len(net) < 100_000 else model


def hubs(model, count=20):
    heard = np.bincount(model.network.listening.indices)
    return np.argsort(-heard, kind="stable")[: min(count, len(heard) // 4)]


def altered_system(model, group):
    keep, drive = np.full(len(model.network), 1 - model.delta), model.informativeness[:, 0].copy()
    keep[group], drive[group] = 0, DOSE
    return (sparse.eye_array(len(keep)) - sparse.diags_array(keep) @ model.network.listening).tocsr(), drive


def krylov(system, drive):
    y, failed = linalg.bicgstab(system, drive, rtol=1e-12)
    assert not failed
    return y


def beliefs_by(solve, model, group):
    system, drive = altered_system(model, group)
    return lambda: expit(model.network.listening @ solve(system, drive))


@pytest.mark.parametrize("name", [WIKI_VOTE[0], WIKI_VOTE[2]])
def bench_group_against_spsolve(compare, request, name):
    model = model_of(name, request)
    labels, direct = model.network.agents[hubs(model)], beliefs_by(linalg.spsolve, model, hubs(model))
    result = model.intervene(labels, BELIEF)
    np.testing.assert_allclose(result.after[~result.pinned], direct()[~result.pinned], rtol=1e-9)
    compare(f"a group of 20, {name}", lambda: model.intervene(labels, BELIEF), {"spsolve": direct}, target=50)


@pytest.mark.parametrize("name", [WIKI_VOTE[0], WIKI_VOTE[2], *GENERATED])
def bench_group_against_krylov(compare, request, name):
    model = model_of(name, request)
    labels = model.network.agents[hubs(model)]
    baselines = {"bicgstab": beliefs_by(krylov, model, hubs(model))}
    model.intervene(labels, BELIEF)
    compare(f"a group of {len(labels)}, {name}", lambda: model.intervene(labels, BELIEF), baselines, target=2)


@pytest.mark.parametrize("name", WIKI_VOTE)
@pytest.mark.parametrize("question", ["choose", "defend with"])
def bench_choosing(compare, request, name, question):
    model = model_of(name, request)
    liars = model.network.agents[hubs(model)]
    ours = partial(model.choose, 20) if question == "choose" else partial(model.defend, liars, 20, BELIEF)
    compare(f"{question} 20, {name}", ours, {"influence()": model.influence}, target=1 / 20)


@pytest.mark.parametrize("name", [WIKI_VOTE[0], "11 agents", "grid of 10,000"])
def bench_horizon(compare, request, name):
    model = model_of(name, request)
    group, links, drive = hubs(model), model.network.listening, model.informativeness[:, 0]

    def loop():
        idle, held, curve = np.zeros(len(drive)), np.zeros(len(drive)), np.zeros(STEPS + 1)
        for step in range(1, STEPS + 1):
            shared = (1 - model.delta) * held + drive
            shared[group] = DOSE
            idle, held = links @ ((1 - model.delta) * idle + drive), links @ shared
            effect = 1 / (1 + np.exp(-idle)) - 1 / (1 + np.exp(-held))
            effect[group] = 0
            curve[step] = effect.sum()
        return curve / (len(drive) - len(group))

    def ours():
        return model.intervene(model.network.agents[group], BELIEF, horizon=STEPS).curve

    np.testing.assert_allclose(ours(), loop(), rtol=1e-9)
    compare(f"a curve of {STEPS} steps, {name}", ours, {"SciPy loop": loop}, target=2)


def bench_dose_response(compare, request):
    model = model_of(WIKI_VOTE[0], request)
    source, links = hubs(model, 1), model.network.listening
    system, drive = altered_system(model, source)
    unit, doses = np.eye(1, len(drive), source[0])[0], np.linspace(0.01, 0.99, 21)

    def two_solves():
        base, reach = links @ krylov(system, drive), links @ linalg.gmres(system, unit, rtol=1e-12)[0]
        return expit(base + np.outer(np.log(doses / (1 - doses)) - DOSE, reach))

    label = model.network.agents[source]
    baselines = {"two Krylov solves": two_solves}
    compare("21 doses, wiki-Vote", lambda: model.dose_response(label, doses), baselines, target=2)


@pytest.mark.parametrize("question", ["susceptibility", "exposure"])
def bench_exposure(compare, request, question):
    model = model_of(WIKI_VOTE[2], request)
    model = sc.Model(model.network, model.informativeness, 0.1).factorize()
    system, drive = altered_system(model, [])

    def dense():
        inverse = np.linalg.inv(system.toarray())
        y = inverse @ drive
        idle = (y - drive)[:, None] / 0.9
        effects = np.abs(expit(idle) - expit(idle - inverse * (y / inverse.diagonal() / 0.9)))
        return (effects.sum(axis=1) - effects.diagonal()) / (len(y) - 1)

    np.testing.assert_allclose(model.susceptibility().exposure, dense(), rtol=1e-8)
    ours = (
        partial(model.exposure, model.network.agents[0]) if question == "exposure" else model.susceptibility
    )
    compare(f"{question}, wiki-Vote's component", ours, {"dense inverse": dense}, target=2)


@pytest.mark.parametrize(
    ("name", "solve"),
    [(WIKI_VOTE[0], linalg.spsolve), *((name, krylov) for name in [WIKI_VOTE[0], *GENERATED])],
)
def bench_removal(compare, request, name, solve):
    model = model_of(name, request)
    kept = np.delete(np.arange(len(model.network)), hubs(model))

    def rebuilt():
        links = model.network.listening[kept][:, kept]
        links = sparse.diags_array(1 / links.sum(axis=1)) @ links
        return expit(links @ solve(sparse.eye_array(len(kept)) - 0.9 * links, model.informativeness[kept, 0]))

    labels = model.network.agents[hubs(model)]
    np.testing.assert_allclose(model.remove(labels).after, rebuilt(), rtol=1e-9)
    baselines = {f"rebuild and {'bicgstab' if solve is krylov else 'spsolve'}": rebuilt}
    compare(f"remove {len(labels)}, {name}", lambda: model.remove(labels), baselines, target=2)
