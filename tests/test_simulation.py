import _thread
import io
import pickle
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import redirect_stdout

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax

import socialcausal as sc
from socialcausal.simulation import _plan


def network(size, degree=3, seed=0, weighted=False):
    rng = np.random.default_rng(seed)
    u = np.r_[np.arange(size), rng.integers(size, size=degree * size)]
    v = np.r_[np.roll(np.arange(size), 1), (size * rng.random(degree * size) ** 2).astype(int)]
    return sc.Network.from_edges(u, v, "follows", rng.random(len(u)) + 0.1 if weighted else None)


def gaussian(size, hypotheses=2, seed=0, **options):
    return sc.Gaussian(0.5 * np.random.default_rng(seed).normal(size=(size, hypotheses)), **options)


def in_probabilities(net, log_likelihoods, delta, beta=1.0, initial=None, pins=()):
    """(10) and (4), as the paper writes them."""
    weights = net.matrix.toarray()
    belief = np.ones(log_likelihoods.shape[1:]) if initial is None else initial
    beliefs, shares = [], []
    for step, likelihood in enumerate(np.exp(log_likelihoods)):
        held = [pin for pin in pins if pin.start <= step < (pin.stop or np.inf)]
        shared = likelihood**beta * belief ** (1 - np.reshape(delta, (-1, 1)))
        shared /= shared.sum(axis=1, keepdims=True)
        for pin in held:
            shared[pin.agent] = pin.belief
        belief = np.prod(shared[:, None] ** weights[:, :, None], axis=0)
        belief /= belief.sum(axis=1, keepdims=True)
        for pin in held:
            belief[pin.agent] = pin.belief
        beliefs.append(belief)
        shares.append(shared)
    return np.array(beliefs), np.array(shares)


def assert_same(first, second, atol=1e-11):
    np.testing.assert_allclose(first.log_beliefs, second.log_beliefs, rtol=0, atol=atol)
    np.testing.assert_allclose(first.log_shared, second.log_shared, rtol=0, atol=atol)


@pytest.mark.parametrize("hypotheses", [2, 3, 4, 8, 11])
@pytest.mark.parametrize(("size", "degree"), [(1, 0), (11, 2), (30, 60), (210, 400)])
def test_replay_matches_probabilities(size, degree, hypotheses):
    rng = np.random.default_rng(size + hypotheses)
    net = network(size, degree, weighted=hypotheses % 2)
    values = rng.normal(size=(9, size, hypotheses))
    initial, doses = (rng.dirichlet(np.ones(hypotheses), n) for n in (size, 3))
    pins = [sc.Pin(0, doses[0], 2, 4), sc.Pin(0, doses[1], 4, 5), sc.Pin(size - 1, doses[2], 7)]
    for delta, beta in [(0, 1), (0.2, 0.7), (1, 1), (rng.random(size), 2)]:
        options = {"delta": delta, "beta": beta, "initial": initial}
        run = sc.simulate(net, sc.LogLikelihoods(values), pinned=pins, truth=1, **options)
        beliefs, shared = in_probabilities(net, values, pins=pins, **options)
        np.testing.assert_allclose(run.beliefs, beliefs, rtol=1e-10)
        np.testing.assert_allclose(run.shared, shared, rtol=1e-10)


@pytest.mark.parametrize("replicates", [1, 3, 5, 300])
def test_each_replayed_replicate_matches_probabilities(replicates):
    net, values = network(7), np.random.default_rng(0).normal(size=(replicates, 4, 7, 4))
    pin = sc.Pin(3, [0.1, 0.2, 0.3, 0.4], 1, 3)
    run = sc.simulate(net, sc.LogLikelihoods(values), delta=0.3, pinned=pin)
    expected = [in_probabilities(net, one, 0.3, pins=[pin])[0] for one in values]
    np.testing.assert_allclose(run.beliefs, expected, rtol=1e-11)


def test_a_million_steps_of_nbsl_grow_at_the_rate_of_theorem_3_1():
    net, family = network(11), gaussian(11, 3)
    values, vectors = np.linalg.eig(net.matrix.toarray())
    perron = vectors[:, np.argmax(values.real)].real
    rate = perron / perron.sum() @ family.informativeness(2)
    run = sc.simulate(net, family, 10**6, delta=0, truth=2, record="last", rng=0)
    assert np.isfinite(run.log_beliefs).all()
    np.testing.assert_allclose(run.log_ratios[0] / 10**6, np.tile(rate, (11, 1)), rtol=0.01)


FAMILIES = {
    "gaussian": lambda rng, shape: sc.Gaussian(rng.normal(size=shape), scale=1 + rng.random(shape[0])),
    "correlated": lambda rng, shape: sc.Gaussian(rng.normal(size=shape), correlation=0.3),
    "laplace": lambda rng, shape: sc.Laplace(rng.normal(size=shape), scale=1 + rng.random(shape[0])),
    "categorical": lambda rng, shape: sc.Categorical(rng.dirichlet(np.full(5, 3), shape)),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("hypotheses", "replicates"), [(2, 1), (3, 1), (4, 1), (8, 1), (11, 1), (3, 5), (2, 300)]
)
def test_asl_mean_log_ratios_match_13(family, hypotheses, replicates):
    net, delta, beta = network(9, weighted=True), 0.3, 0.8
    likelihood = FAMILIES[family](np.random.default_rng(1), (9, hypotheses))
    options = {"replicates": replicates, "record": "moments", "burn_in": 60, "truth": 1, "rng": 0}
    run = sc.simulate(net, likelihood, 60 + 90_000 // replicates, delta=delta, beta=beta, **options)
    inverse = np.linalg.inv(np.eye(9) - (1 - delta) * net.matrix.toarray().T)
    expected = beta / (1 - delta) * (inverse - np.eye(9)) @ likelihood.informativeness(1)
    error = np.sqrt(run.moments.variance.mean(axis=0) * (2 / delta) / 90_000)
    assert (np.abs(run.moments.mean.mean(axis=0) - expected) < 4.5 * error).all()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("delta", [0, 0.1])
def test_pinning_in_simulation_gives_the_closed_form_influence(family, delta):
    net, likelihood = network(8, weighted=True), FAMILIES[family](np.random.default_rng(2), (8, 3))
    options = {"delta": delta, "beta": 0.2, "truth": 2}
    dose = [0.6, 0.3, 0.1]

    def belief(pinned):
        run = sc.simulate(
            net,
            likelihood,
            20_500,
            burn_in=500,
            replicates=8,
            record="moments",
            pinned=pinned,
            rng=0,
            **options,
        )
        return 1 / (1 + np.exp(-run.moments.mean.mean(axis=0)).sum(axis=1))  # (16)

    expected = sc.Model(net, likelihood.informativeness(2), **options).influence([0], belief=dose).matrix[0]
    assert np.median(expected) > 0.05
    np.testing.assert_allclose(belief(None) - belief({0: dose}), expected, atol=0.003)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("size", "replicates"), [(6000, None), (6000, 2), (6000, 9), (11, None), (601, 8)])
def test_one_seed_gives_one_run_on_any_threads_and_in_any_pieces(family, size, replicates, monkeypatch):
    net, steps = network(size, 8), 72_000 // size
    likelihood = FAMILIES[family](np.random.default_rng(0), (size, 3))
    options = {"delta": 0.1, "replicates": replicates, "rng": 7, "every": 4}
    alone = sc.simulate(net, likelihood, steps, threads=1, **options)
    assert_same(alone, sc.simulate(net, likelihood, steps, threads=3, **options), atol=0)
    monkeypatch.setattr(_plan, "MAX_STEPS_AT_ONCE", steps // 2 - 1)
    assert_same(alone, sc.simulate(net, likelihood, steps, **options))


def test_seeds_replicates_and_blocks_draw_apart():
    net, family = sc.Network(sparse.eye_array(9000)), sc.Gaussian(np.tile([0, 1], (9000, 1)))
    before = np.random.get_bit_generator().state["state"]["pos"]
    generator = np.random.default_rng(0)
    runs = [sc.simulate(net, family, 2, delta=1, replicates=n, rng=generator) for n in (2, 2, 9)]
    runs.append(sc.simulate(net, family, 2, delta=1, replicates=2, rng=0, initial=runs[0]))
    drawn = np.concatenate([run.log_ratios.ravel() for run in runs])
    assert len(np.unique(drawn)) == len(drawn)
    assert np.random.get_bit_generator().state["state"]["pos"] == before


def test_an_executor_gives_the_local_run():
    net, family = network(20), gaussian(20, 3, correlation=0.2)
    options = {"delta": 0.1, "replicates": 19, "rng": 0, "record": "moments", "pinned": {3: [0.2, 0.3, 0.5]}}
    local = sc.simulate(net, family, 30, **options)
    with ProcessPoolExecutor(2) as executor:
        remote = sc.simulate(net, family, 30, executor=executor, **options)
    assert_same(local, remote, atol=0)
    np.testing.assert_array_equal(local.moments[:4], remote.moments[:4])


@pytest.mark.parametrize(("size", "replicates"), [(11, None), (11, 6), (3000, 2)])
def test_each_recording_is_part_of_the_full_one(size, replicates):
    net, family = network(size), gaussian(size, 4)
    chosen = [9, size - 1, 2]

    def simulate(**options):
        pinned = [sc.Pin(9, [0.1, 0.2, 0.3, 0.4], 10, 20)]
        return sc.simulate(
            net, family, 50, delta=0.1, truth=2, replicates=replicates, pinned=pinned, rng=1, **options
        )

    full, thin = simulate(), simulate(every=7, burn_in=3, agents=chosen)
    assert thin.times.tolist() == [10, 17, 24, 31, 38, 45]
    assert thin.agents.tolist() == chosen
    for name in ("log_beliefs", "log_shared"):
        whole = getattr(full, name)
        np.testing.assert_allclose(getattr(thin, name), whole[..., 9::7, chosen, :], atol=1e-12)
        np.testing.assert_allclose(getattr(simulate(record="last"), name), whole[..., -1:, :, :], atol=1e-12)
    np.testing.assert_allclose(thin.final_log_ratios, full.log_ratios[..., -1, :, :], atol=1e-12)

    summed = simulate(record="moments", every=7, burn_in=3, agents=chosen)
    assert_same(summed, simulate(record="last", agents=chosen))
    shared = thin.log_shared[..., [2]] - thin.log_shared[..., [0, 1, 3]]
    expected = [moment(x, axis=-3) for x in (thin.log_ratios, shared) for moment in (np.mean, np.var)]
    np.testing.assert_allclose(summed.moments[:4], expected, atol=1e-12)
    assert summed.moments.samples == 6


def test_memory_does_not_follow_the_horizon():
    net, family = network(11), gaussian(11)
    tracemalloc.start()
    sc.simulate(net, family, 10**6, delta=0.1, record="moments", truth={500_000: 1}, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 << 20


def test_a_pin_leaves_the_noise_alone():
    net = sc.Network.from_edges([0, 1, 2], [1, 2, 3], "influences")
    free = sc.simulate(net, gaussian(4), 40, delta=0.1, rng=0)
    held = sc.simulate(net, gaussian(4), 40, delta=0.1, rng=0, pinned=[sc.Pin(2, [0.1, 0.9], 13, 21)])
    moved = np.abs(held.log_ratios - free.log_ratios)[..., 0] > 1e-12
    assert not moved[:13].any() and not moved[:, :2].any() and moved[13:, 2:].all()
    np.testing.assert_allclose(held.shared[13:21, 2], [[0.1, 0.9]] * 8)


@pytest.mark.parametrize("family", FAMILIES)
def test_beliefs_follow_a_changing_truth(family):
    net, likelihood = network(40), FAMILIES[family](np.random.default_rng(0), (40, 3))
    states = np.repeat([1, 2, 0], 100)
    run = sc.simulate(net, likelihood, 300, delta=0.05, truth={0: 1, 100: 2, 200: 0}, rng=0)
    assert_same(run, sc.simulate(net, likelihood, 300, delta=0.05, truth=states, rng=0), atol=0)
    np.testing.assert_array_equal(run.truths, states)
    assert (run.log_beliefs[99::100].argmax(axis=2).T == [1, 2, 0]).all()


@pytest.mark.parametrize("replicates", [(), (5,)])
def test_a_continued_run_is_the_rest_of_the_whole(replicates):
    net, values = network(11), 300 * np.random.default_rng(0).normal(size=(*replicates, 30, 11, 3))
    options = {"delta": 0, "pinned": [sc.Pin(4, [0.2, 0.3, 0.5], 5, 20)], "truth": {0: 2, 25: 1}}
    whole = sc.simulate(net, sc.LogLikelihoods(values), burn_in=13, **options)
    first = sc.simulate(net, sc.LogLikelihoods(values), 13, record="last", agents=[0], **options)
    rest = sc.simulate(net, sc.LogLikelihoods(values[..., 13:, :, :]), initial=first, **options)
    assert_same(whole, rest, atol=1e-9)
    np.testing.assert_array_equal([whole.times, whole.truths], [rest.times, rest.truths])


def test_a_run_branches_into_replicates_on_a_reordered_network():
    net = sc.Network(np.eye(3), ["a", "b", "c"])
    first = sc.simulate(net, gaussian(3), 5, delta=0, truth=1, rng=0)
    blank = sc.Gaussian(np.zeros((2, 2)))
    later = sc.simulate(sc.Network(np.eye(2), ["c", "a"]), blank, 1, delta=0, initial=first, replicates=4)
    assert later.truth == 1
    np.testing.assert_allclose(later.log_beliefs[:, 0], [first.log_beliefs[-1, [2, 0]]] * 4)


def test_a_stream_is_read_as_needed_and_goes_on_in_the_next_run():
    net, values = network(5), np.random.default_rng(0).normal(size=(20, 5, 2))

    def stream():
        buffer = np.empty((5, 2))
        for step in values[:6]:
            buffer[:] = step
            yield buffer
        yield values[6:6]
        yield values[6:]

    source = sc.LogLikelihoods(stream())
    first = sc.simulate(net, source, 9, delta=0.1)
    rest = sc.simulate(net, source, 11, delta=0.1, initial=first)
    expected = in_probabilities(net, values, 0.1)[0]
    np.testing.assert_allclose(np.concatenate([first.beliefs, rest.beliefs]), expected)
    with pytest.raises(sc.InputError, match="ended after 0 steps"):
        sc.simulate(net, source, 1, delta=0.1)


def test_input_by_label_is_put_in_order():
    net = sc.Network.from_edges(["bo", "cy", "ann"], ["cy", "ann", "bo"], "follows")
    means = {"ann": [0, 1], "bo": [0, 2], "cy": [1, 0]}
    by_label = sc.simulate(
        net,
        sc.Laplace(means, scale={"cy": 3, "bo": 2, "ann": 1}),
        5,
        delta={"ann": 0.1, "cy": 0.3, "bo": 0.2},
        initial={"cy": [0.9, 0.1]},
        pinned=pd.DataFrame([[0.4, 0.6]], ["ann"]),
        rng=0,
    )
    family = sc.Laplace([[0, 2], [1, 0], [0, 1]], [2, 3, 1])
    initial = [[0.5, 0.5], [0.9, 0.1], [0.5, 0.5]]
    in_order = sc.simulate(
        net, family, 5, delta=[0.2, 0.3, 0.1], initial=initial, pinned={"ann": [0.4, 0.6]}, rng=0
    )
    assert_same(by_label, in_order, atol=0)


@pytest.mark.parametrize("hypotheses", [2, 3, 4, 9, 1500])
def test_log_beliefs_keep_their_digits_near_certainty(hypotheses):
    values = np.zeros((1, 3, hypotheses))
    values[0, 0, 1], values[0, 1] = 100, np.arange(hypotheses) % 2
    run = sc.simulate(sc.Network(np.eye(3)), sc.LogLikelihoods(values), delta=0)
    assert run.log_beliefs[0, 0, 1] == pytest.approx(-(hypotheses - 1) * np.exp(-100), rel=1e-12, abs=0)
    np.testing.assert_allclose(run.beliefs, softmax(values, axis=2), rtol=1e-12)


@pytest.mark.parametrize("replicates", [None, 2])
def test_the_table_and_the_summary(replicates):
    net = sc.Network(np.eye(2), ["ann", "<b>"])
    run = sc.simulate(net, gaussian(2), 4, delta=0.1, every=2, replicates=replicates, rng=0)
    first = (0,) if replicates else ()
    assert run.to_frame().loc[(*first, 4, "<b>"), "shared_1"] == run.shared[(*first, 1, 1, 1)]
    assert "ASL, delta 0.1" in repr(run)
    assert "<b>" not in run._repr_html_()
    assert not run.log_beliefs.flags.writeable


@pytest.mark.parametrize("replicates", [None, 3])
def test_ctrl_c_ends_a_run_that_would_take_days(replicates):
    def interrupt_once_started():
        time.sleep(0.2)
        _thread.interrupt_main()

    net, family = network(11), gaussian(11)
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt_once_started).start()
        sc.simulate(net, family, 10**13, delta=0.1, record="last", replicates=replicates, threads=2)


def test_ctrl_c_ends_the_replicates_on_a_pool_of_threads():
    net, family = network(11), gaussian(11)
    with ThreadPoolExecutor(2) as pool, pytest.raises(KeyboardInterrupt):
        pool.submit = interrupted_at_the_third(pool.submit)
        sc.simulate(net, family, 10**13, delta=0.1, record="last", replicates=3, executor=pool)


def interrupted_at_the_third(submit):
    futures = []

    def wrapped(*task):
        if len(futures) == 2:
            while not all(future.running() for future in futures):
                time.sleep(0.01)
            raise KeyboardInterrupt
        futures.append(submit(*task))
        return futures[-1]

    return wrapped


def test_an_error_in_one_replicate_is_raised_from_any_thread():
    values = np.zeros((3, 200_000, 2, 2))
    values[1, 5, 1, 0] = np.nan
    with pytest.raises(sc.InputError, match=r"nan at \[1, 5, 1, 0\]"):
        sc.simulate(network(2), sc.LogLikelihoods(values), delta=0.1, record="last", threads=3)


def test_local_threads_record_without_a_second_copy():
    net, family = network(200), gaussian(200)
    tracemalloc.start()
    run = sc.simulate(net, family, 2000, delta=0.1, replicates=2, rng=0, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * (run.log_beliefs.nbytes + run.log_shared.nbytes)


def restored_read_only(value):
    buffers = []
    data = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    assert buffers
    return pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


@pytest.mark.parametrize("family", [*FAMILIES, "matrix", "supplied"])
@pytest.mark.parametrize("replicates", [None, 5])
def test_likelihoods_and_runs_work_from_read_only_pickle_buffers(family, replicates):
    rng, net = np.random.default_rng(0), network(6)
    shape = (20, 6, 3) if replicates is None else (replicates, 20, 6, 3)
    others = {
        "matrix": lambda *_: gaussian(6, 3, correlation=0.3 + 0.7 * np.eye(6)),
        "supplied": lambda *_: sc.LogLikelihoods(rng.normal(size=shape)),
    }
    likelihood = (FAMILIES | others)[family](rng, (6, 3))
    options = {"delta": rng.random(6), "replicates": replicates, "record": "moments", "rng": 0}
    first = sc.simulate(net, likelihood, 20, **options)
    restored, run = restored_read_only((likelihood, first))

    np.testing.assert_array_equal(restored.informativeness(1), likelihood.informativeness(1))
    pd.testing.assert_frame_equal(run.to_frame(), first.to_frame())
    np.testing.assert_array_equal(run.log_ratios, first.log_ratios)
    assert repr(run) == repr(first)
    later = sc.simulate(run.network, restored, 20, initial=run, **options | {"delta": run.delta})
    assert_same(later, sc.simulate(net, likelihood, 20, initial=first, **options), atol=0)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_run_prints_in_a_narrow_encoding(encoding):
    net, family = sc.Network(np.eye(2), ["ann", "李"]), gaussian(2)
    run = sc.simulate(net, family, 4, delta=[0.1, 0.2], replicates=2, record="moments", rng=0)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)) as stdout:
        print(run, run.summary(), run.moments, family)
    assert stdout.buffer.getvalue().count(b"delta from 0.1 to 0.2") == 2


@pytest.mark.parametrize(("name", "value"), [("threads", 0), ("progress", "yes"), ("executor", "pool")])
def test_running_options_are_checked_before_a_stream_is_read(name, value):
    stream = sc.LogLikelihoods(iter(np.ones((3, 3, 2))))
    with pytest.raises(sc.InputError) as caught:
        sc.simulate(network(3), stream, 3, delta=0.1, **{name: value})
    assert caught.value.argument == name
    with ProcessPoolExecutor(1) as unused:
        assert sc.simulate(network(3), stream, 3, delta=0.1, executor=unused).steps == 3


def test_progress_is_shown_on_request(capsys):
    sc.simulate(network(3), gaussian(3), 10, delta=0.1, progress=True)
    assert "simulating" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"initial": [0, 1]}, "probability of 0"),
        ({"initial": [np.nan, 1]}, "finite"),
        ({"initial": {1: [np.nan, 1]}}, "NaN or infinite for 1"),
        ({"initial": [0.2, 0.3, 0.5]}, "each of 2 hypotheses"),
        ({"initial": {7: [0.5, 0.5]}}, "no agent is labelled 7"),
        ({"pinned": {0: [0, 1]}}, "probability of 0"),
        ({"pinned": [0, 1]}, "map labels to beliefs"),
        ({"pinned": [sc.Pin(0, [0.5, 0.5], 3, 3)]}, "stop must be"),
        ({"pinned": [sc.Pin(0, [0.5, 0.5], 0, 4), sc.Pin(0, [0.1, 0.9], 3)]}, "twice at the same time"),
        ({"truth": 2}, "truth must be"),
        ({"truth": [0, 1]}, "each of 10 steps"),
        ({"truth": [0.5] * 10}, "truth must be"),
        ({"truth": {-1: 0}}, "a time in truth"),
        ({"delta": 1.5}, "delta must be"),
        ({"beta": 0}, "beta must be"),
        ({"steps": 0}, "steps must be"),
        ({"steps": None}, "steps must be"),
        ({"every": 11}, "every must be"),
        ({"burn_in": 10}, "burn_in must be"),
        ({"record": "mean"}, "record must be"),
        ({"agents": [1, 1]}, "more than once"),
        ({"agents": []}, "names no agent"),
        ({"replicates": 0}, "replicates must be"),
        ({"likelihood": np.zeros((3, 2))}, "must be sc.Gaussian"),
        ({"likelihood": gaussian(4)}, "4 agents and the network 3"),
        ({"likelihood": sc.LogLikelihoods(np.zeros((9, 3, 2)))}, "from 1 to 9"),
        ({"likelihood": sc.LogLikelihoods(np.zeros((10, 3, 2))), "replicates": 2}, "hold no replicates"),
        ({"likelihood": sc.LogLikelihoods(np.tile([0, -np.inf], (10, 3, 1)))}, r"-inf at \[0, 0, 1\]"),
        ({"likelihood": sc.LogLikelihoods(np.tile([1e308, -1e308], (10, 3, 1)))}, "overflowed"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.simulate(network(3), **{"likelihood": gaussian(3), "steps": 10, "delta": 0.1} | options)


def test_a_recording_too_large_is_refused_at_once():
    with pytest.raises(sc.TooLargeError, match='record="last"') as caught:
        sc.simulate(network(11), gaussian(11), 10**13, delta=0.1)
    marked = [part.name for part in caught.value.message.parts if hasattr(part, "name")]
    assert marked == ["record", "record", "every", "agents"]
