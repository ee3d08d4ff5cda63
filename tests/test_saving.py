"""Saving and comparing fits, and their group effects, in Python and in the command."""

import json
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import worlds
from numpy.testing import assert_allclose
from scipy import special

import socialcausal as sc
from socialcausal import cli

STORED = Path(__file__).parent / "stored"
LABELS = {
    "numbers": list(range(40)),
    "texts": [f"={k} 李\0\ud800" for k in range(40)],
    "mixed": [
        *range(10),
        *map(str, range(10)),
        *(k + 0.5 for k in range(10)),
        *((k, ("a", k)) for k in range(10)),
    ],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def two_parties(seed, weight=0.3, size=40, steps=150, **options):
    world = worlds.world(
        seed, weight, graph=partial(worlds.camps, size=size, count=2, heard=4), steps=steps, **options
    )
    party = dict(enumerate(np.array(["left", "right"])[world.places].tolist()))
    return world._replace(net=world.net.with_attributes({"party": party}))


def posts_of(world):
    times, users = np.nonzero(~np.isnan(world.log_odds))
    return pd.DataFrame({"user": users, "time": times, "score": special.expit(world.log_odds[times, users])})


def episodes_fit():
    net, answers = sc.examples.experiment()
    return sc.fit_episodes(net, episodes := sc.read_episodes(answers)), net, episodes


def answers(fit):
    results = [fit, fit.rank(), fit.model.steady_state(), fit.rank_intervals(level=0.5, resamples=4)]
    return [x.to_frame() for x in results], [x.summary() for x in results], fit.errors


@pytest.mark.parametrize("kind", [*LABELS, "opinions", "constant"])
def test_a_loaded_fit_gives_the_same_bits(kind):
    world = two_parties(0, strength=0.5)
    world.log_odds[:, 3] = np.nan
    if kind in LABELS:
        fit = world._replace(net=sc.Network(world.net.matrix, LABELS[kind])).fit()
    elif kind == "opinions":
        fit = sc.fit(world.net, sc.read_posts(posts_of(world), world.net, scale="linear"))
    else:
        fit = world.fit(np.ones((20, 40)))
    fit.save("fit")
    loaded = sc.load("fit")
    assert loaded.agents.tolist() == fit.agents.tolist()
    assert loaded.network.attributes.equals(fit.network.attributes)
    (tables, texts, errors), expected = answers(loaded), answers(fit)
    assert all(a.equals(b) for a, b in zip(tables, expected[0], strict=True))
    assert (texts, repr(errors)) == (expected[1], repr(expected[2]))
    with np.load("fit", allow_pickle=False) as archive:
        assert all(archive[name].dtype != object for name in archive)


def test_a_loaded_fit_to_episodes_gives_the_same_bits():
    fit, net, episodes = episodes_fit()
    fit.save("fit.npz")
    for ask in (
        lambda x: x,
        lambda x: x.rank(),
        lambda x: x.influence(),
        lambda x: x.forecast(net, episodes, {0: 90}),
    ):
        found, expected = ask(sc.load("fit.npz")), ask(fit)
        assert found.to_frame().equals(expected.to_frame())
        assert found.summary() == expected.summary()


@pytest.mark.parametrize("kind", ["beliefs", "opinions", "episodes"])
def test_files_of_version_1_still_open(kind):
    fit, expected = (
        sc.load(STORED / f"{kind}-1.npz"),
        json.loads((STORED / "expected-1.json").read_text())[kind],
    )
    assert (fit.verdict, fit.peer_weight) == (expected["verdict"], expected["peer_weight"])
    assert_allclose(fit.rank().scores, expected["scores"], rtol=1e-9, atol=1e-15)
    if kind != "episodes":
        found = fit.influence_by("party", harmonic=True, resamples=20)
        assert (found.low < found.high).all()


def rewritten(change):
    with np.load("fit.npz") as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez("other.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return "other.npz"


def test_a_cut_foreign_or_newer_file_is_refused_by_its_fault():
    two_parties(0).fit().save("fit.npz")
    whole = Path("fit.npz").read_bytes()
    flipped = bytes(x ^ (i == len(whole) // 2) for i, x in enumerate(whole))
    for data in [flipped, *(whole[:size] for size in (2, 100, len(whole) // 2, len(whole) - 1))]:
        Path("bad.npz").write_bytes(data)
        with pytest.raises(sc.InputError, match="cut short or damaged"):
            sc.load("bad.npz")
    np.savez("arrays.npz", x=np.array([{}]))
    Path("text.npz").write_text("user,time\n")
    for path, words in ("arrays.npz", "not a saved fit"), ("text.npz", "not a saved fit"):
        with pytest.raises(sc.InputError, match=words):
            sc.load(path)
    for change, words in [
        (lambda header, _: header.update(version=2), "version 2.*upgrade"),
        (lambda _, arrays: arrays.pop("delta"), "damaged"),
        (lambda _, arrays: arrays.update(members=arrays["members"] + 1), "out of range"),
        (lambda _, arrays: arrays.update(graph_indices=arrays["graph_indices"] + 1), "damaged"),
        (lambda _, arrays: arrays.update(cell_starts=arrays["cell_starts"][::-1]), "out of order"),
    ]:
        with pytest.raises(sc.InputError, match=words):
            sc.load(rewritten(change))


def test_a_fit_that_cannot_be_saved_leaves_the_file_as_it_was():
    world = two_parties(0)
    Path("fit.npz").write_text("before")
    with pytest.raises(sc.InputError, match="cannot be saved"):
        world._replace(net=sc.Network(world.net.matrix, [bytes([k]) for k in range(40)])).fit().save(
            "fit.npz"
        )
    assert [(x.name, x.read_text()) for x in Path().iterdir()] == [("fit.npz", "before")]


def block_means(matrix, places):
    off = ~np.eye(len(places), dtype=bool)
    return np.array(
        [[matrix[np.outer(places == i, places == j) & off].mean() for j in (0, 1)] for i in (0, 1)]
    )


def test_group_intervals_cover_the_means_of_the_true_effects():
    covered = []
    for seed in range(8):
        world = two_parties(seed, steps=600, strength=0.4)
        found, true = (
            world.fit().influence_by("party", resamples=39),
            block_means(world.effects(), world.places),
        )
        covered.append((found.low <= true) & (true <= found.high))
    assert 0.75 <= np.mean(covered) < 1
    pairs = world.fit().influence_intervals(resamples=39).by("party")
    assert_allclose(found.to_frame().loc[pairs.index, pairs.columns], pairs, rtol=1e-5)


def test_compare_finds_a_change_and_seldom_one_that_is_not_there():
    fits = [two_parties(0, weight, 100, 500).fit() for weight in (0.1, 0.35)]
    found = sc.compare(*fits, "party", resamples=39)
    table = found.to_frame()
    assert found.low[0] < 0.25 < found.high[0]
    assert (found.low[:2] > 0).all()
    assert "The weight on others rose" in found.summary()
    assert_allclose(table.after["weight"], fits[1].peer_weight)
    inverse = np.linalg.inv(np.eye(100) - fits[1].weights.toarray())
    means = block_means(inverse / inverse.diagonal()[:, None], two_parties(0, size=100).places)
    assert_allclose(table.after.iloc[2:], means.ravel())
    clear = []
    for seed in range(10):
        world = two_parties(seed, steps=800)
        same = sc.compare(*map(world.fit, np.split(world.log_odds, 2)), "party", resamples=39)
        clear.append((same.low > 0) | (same.high < 0))
    assert np.mean(clear) < 0.2


def test_compare_takes_two_fits_of_one_kind():
    fit, posts = episodes_fit()[0], two_parties(0).fit()
    same = sc.compare(fit, fit)
    assert same.high[0] == pytest.approx(2**0.5 * (fit.peer_interval[1] - fit.peer_weight))
    for arguments, words in [
        ((fit, posts), "two results"),
        ((fit, fit, "party"), "posts"),
        ((posts, posts, "x"), "'x'"),
    ]:
        with pytest.raises(sc.InputError, match=words):
            sc.compare(*arguments)


def run(line, capsys, status=0):
    assert cli.main(shlex.split(line)) == status
    return capsys.readouterr()


@pytest.fixture
def files():
    world = two_parties(1, strength=0.5)
    pd.DataFrame(
        np.argwhere(world.weights - np.diag(world.weights.diagonal())), columns=["follower", "followee"]
    ).to_csv("graph.csv", index=False)
    world.net.attributes.to_csv("users.csv")
    posts_of(world).to_csv("posts.csv", index=False)
    pd.DataFrame({"time": range(150), "news": world.news[:, 0]}).to_csv("news.csv", index=False)
    return world


def test_the_command_takes_groups_and_covariates_and_one_fit_serves_many_questions(files, capsys):
    learn = "graph.csv --posts posts.csv --users users.csv --groups party --covariates news.csv"
    run(f"rank {learn} --resamples 20 --save fit.npz --output first.csv", capsys)
    net = sc.read_network("graph.csv").with_attributes("users.csv")
    fit = sc.fit(net, sc.read_posts("posts.csv", net), groups="party", covariates=files.news[:, 0])
    pd.testing.assert_frame_equal(sc.load("fit.npz").to_frame(), fit.to_frame(), atol=1e-7, rtol=1e-7)
    for graph in "", "graph.csv --users users.csv", "--users users.csv":
        run(f"rank {graph} --model fit.npz --resamples 20 --output again.csv", capsys)
        assert Path("again.csv").read_bytes() == Path("first.csv").read_bytes()
    assert run("exposure --model fit.npz --agent 3", capsys).out.split()[:3] == fit.summary().split()[:3]
    assert (
        "showed no clear change"
        in run("compare fit.npz fit.npz --by party --resamples 20 --report r.html --plot p.svg", capsys).out
    )
    Path("other.csv").write_text("follower,followee\n1,2\n")
    for line, words in [
        ("rank other.csv --model fit.npz", "another graph"),
        ("rank --model fit.npz --delta 0.2", "--delta does not apply"),
        ("rank --model fit.npz --posts posts.csv", "--posts does not apply"),
        ("rank --model posts.csv", "not a saved fit"),
        ("rank graph.csv --save new.npz", "--save needs --posts"),
        ("rank graph.csv --posts posts.csv --save posts.csv", "would overwrite"),
        ("rank graph.csv --posts posts.csv --groups party", "no attributes"),
        ("rank graph.csv --posts posts.csv --covariates users.csv", "one 'time' or 'date'"),
        ("episodes --model fit.npz", "is a fit to posts"),
    ]:
        assert words in " ".join(run(line, capsys, cli.FAILED).err.split())


def test_a_saved_fit_to_numbers_takes_opinions(files, capsys):
    run("steady-state graph.csv --posts posts.csv --scale linear --save fit.npz", capsys)
    assert "truth" not in run("intervene --model fit.npz --group 3 --opinion 12", capsys).out


def test_the_command_saves_and_opens_a_fit_to_episodes(capsys):
    _, net, episodes = episodes_fit()
    episodes.to_frame().reset_index().to_csv("answers.csv", index=False)
    pd.DataFrame(np.argwhere(net.listening), columns=["follower", "followee"]).to_csv(
        "graph.csv", index=False
    )
    first = run("episodes graph.csv --answers answers.csv --save fit.npz --show rank --output -", capsys).out
    assert run("episodes --model fit.npz --show rank --output -", capsys).out == first
    forecast = "episodes graph.csv --pin 0=90 --output -"
    expected = run(f"{forecast} --answers answers.csv", capsys).out
    assert run(f"{forecast} --model fit.npz --forecast answers.csv", capsys).out == expected
    assert "is a fit to episodes" in run("rank --model fit.npz", capsys, cli.FAILED).err
