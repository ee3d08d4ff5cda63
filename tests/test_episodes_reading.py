"""`read_episodes`, the `episodes` command, and the published experiments."""

import io
import json
import re
import shlex
from pathlib import Path

import episode_scenarios as scenarios
import numpy as np
import pandas as pd
import pytest

import socialcausal as sc
from socialcausal.cli import main

LONG = "episode,user,round,score\nq,ann,1,10\nq,bo,1,40\nq,ann,2,20\nq,bo,2,\nr,bo,2,5\nr,bo,3,6\n"
ROWS = [["q", "ann", 0, 10], ["q", "ann", 1, 20], ["q", "bo", 0, 40], ["r", "bo", 0, 5], ["r", "bo", 1, 6]]


def read(text, **how):
    return sc.read_episodes(io.StringIO(text), **how)


def rows(episodes):
    return episodes.to_frame().to_numpy().tolist()


def test_every_layout_gives_the_same_answers(tmp_path):
    wide = "Who;Task;guess 1;guess 2\nann;q;10,0;20\nbo;q;40;-99\nbo;r;5;6\n;r;1;1\nbo;r;5;6\n"
    np.save(tmp_path / "a.npy", array := np.array([[[10, 40], [20, np.nan]], [[np.nan, 5], [np.nan, 6]]]))
    labels = {"user": ["ann", "bo"], "episode": ["q", "r"]}
    found = [
        read(LONG),
        read(wide, user="who", episode="task", score="guess*", missing=-99),
        sc.read_episodes(read(LONG).to_frame()),
        *(sc.read_episodes(x, **labels) for x in (array, array.tolist(), np.ma.masked_invalid(array))),
        sc.read_episodes(tmp_path / "a.npy", **labels),
    ]
    assert [rows(episodes) for episodes in found] == [ROWS] * len(found)
    assert found[1].origin.counts["repeated rows"] == 1
    assert array.flags.writeable


def test_several_columns_name_people_and_episodes():
    text = "lab,task,seat,arm,a,b\nx,1,1,solo,1,2\nx,2,1,talk,3,4\ny,1,1,talk,5,6\n"
    how = {"user": ["lab", "seat"], "episode": ["lab", "task"], "score": ["a", "b"]}
    episodes = read(text, control={"arm": "Solo"}, **how)
    assert episodes.agents.tolist() == [("x", "1"), ("y", "1")]
    assert episodes.labels[episodes.controls].tolist() == [("x", "1")]
    assert rows(read(text, where={"lab": "y"}, **how)) == [[("y", "1"), ("y", "1"), t, 5 + t] for t in (0, 1)]
    with pytest.raises(sc.InputError, match="only some rows of this episode match control"):
        read(text, control={"arm": "solo"}, **how | {"user": "task", "episode": "lab"})


def test_options_come_in_long_and_wide_tables():
    long = read("episode,user,turn,a,b,c\nq,u,0,1,0,0\nq,u,1,.2,.3,.5\n", score=list("abc"), round="turn")
    wide = read("episode,user,a,b,c,d,e,f\nq,u,1,0,0,.2,.3,.5\n", score=[list("abc"), list("def")])
    assert rows(long) == rows(wide)
    assert (long.scale, long.options, long.scores[1, 0].tolist()) == (
        "probability",
        tuple("abc"),
        [0.2, 0.3, 0.5],
    )


def test_what_has_no_log_is_counted_and_what_is_off_the_scale_may_be_skipped():
    episodes = read(LONG.replace("40", "0"), scale="log")
    assert rows(episodes) == ROWS[:2] + ROWS[3:]
    assert "not above 0 were left out; the first is line 3" in episodes.summary()
    many = LONG + "".join(f"s,u{i},1,3\n" for i in range(30))
    assert rows(read(many, scale=(0, 30), bad_rows="skip"))[:4] == rows(episodes)


@pytest.mark.parametrize(
    ("scale", "low", "high"),
    [((1, 7), 1, 7), ("signed", -1, 1), ("probability", 0, 1), ({"no": 0, "Yes": 1}, "No", "yes")],
)
def test_bounded_answers_are_forecast_within_their_bounds(scale, low, high):
    values = scenarios.answers(np.random.default_rng(0), scenarios.ring(10), weight=0.5)
    table = scenarios.table(values).assign(score=np.where(values.ravel() > 0, high, low))
    net, episodes = scenarios.network(scenarios.ring(10), 12), sc.read_episodes(table, scale=scale)
    fit = sc.fit_episodes(net, episodes)
    forecast = fit.forecast(net, episodes)
    assert fit.supported
    assert episodes.bounds[0] <= forecast.score_low.min() < forecast.score_high.max() <= episodes.bounds[1]
    with pytest.raises(sc.InputError, match="must be from"):
        fit.forecast(net, episodes, {0: 8})


@pytest.mark.parametrize(
    ("text", "how", "words"),
    [
        (LONG + "q,bo,1,41\n", {}, "line 3: this user has another answer .* at line 8"),
        (LONG.replace("40", "forty"), {}, "line 3: 'forty' is not a number"),
        (LONG.replace("40", "inf"), {}, "line 3: the score inf must be finite"),
        (LONG, {"scale": (0, 30)}, "line 3: the score 40 must be between 0 and 30"),
        ("episode,user,score\nq,a,-1\nq,b,0\nq,c,1\n", {"scale": "log"}, "most scores are not above 0"),
        (LONG.replace("user", "name"), {}, "name it with user="),
        (LONG, {"control": {"episode": "z"}}, "no row has 'z'"),
        (
            "episode,user,round,a,b\nq,u,0,.5,\n",
            {"score": ["a", "b"], "round": "round"},
            "lacks some options",
        ),
        ("episode,user,round,a,b\nq,u,0,.5,.9\n", {"score": ["a", "b"], "round": "round"}, "sum to 1.4"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, how, words):
    with pytest.raises(sc.InputError, match=words):
        read(text, **how)


def test_someone_who_never_answers_changes_no_effect():
    table = scenarios.table(scenarios.answers(np.random.default_rng(0), scenarios.complete(4), 1, 10))
    absent = pd.concat([table, table.query("user == 0").assign(user=4, score=np.nan)])
    without, fit = (sc.fit_episodes(None, sc.read_episodes(x)) for x in (table, absent))
    np.testing.assert_allclose(fit.rank().scores, [*without.rank().scores, 0], atol=0.01)
    assert len(fit.influence().effects) == 12
    planted = fit.forecast(None, sc.read_episodes(absent), {4: 3}).means()
    assert (planted.query("round == 2")["effect"] > 0).all()


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net, answers = sc.examples.experiment()
    episodes = sc.read_episodes(answers)
    sc.write_table(episodes, "answers.csv")
    links = net.listening.tocoo()
    pd.DataFrame({"follower": links.row, "followee": links.col}).to_csv("links.csv", index=False)
    return net, episodes, sc.fit_episodes(net, episodes)


def command(line):
    assert (
        main(shlex.split(f"episodes links.csv --edges follows --answers answers.csv --output out.csv {line}"))
        == 0
    )
    return pd.read_csv("out.csv")


def test_the_command_fits_and_plots_forecast_against_outcome(experiment, capsys):
    fit = experiment[2]
    table = command("--report page.html --plot plot.png").set_index("agent").sort_index()
    pd.testing.assert_frame_equal(table, fit.to_frame())
    assert fit.evidence.statement in capsys.readouterr().out
    page = json.loads(re.search('/json">(.*?)</script>', Path("page.html").read_text("utf-8"))[1])
    x, y = (np.multiply(c["values"], 10.0 ** np.array(c["powers"])) for c in page["sections"][0]["columns"])
    order = fit.forecast_shifts[:, 0].argsort()
    np.testing.assert_allclose([x, y], [fit.forecast_shifts[order, 0], fit.seen_shifts[order, 0]], rtol=1e-4)
    assert (page["verdict"], page["sections"][0]["scatter"]) == ("supported", True)
    np.testing.assert_allclose(command("--show rank")["score"], fit.rank().to_frame()["score"])


def test_the_command_forecasts_a_rewiring_with_a_pin(experiment):
    _, episodes, fit = experiment
    first = episodes.to_frame().query("round == 0 and episode < 2")
    first.to_csv("first.csv", index=False)
    Path("star.csv").write_text("".join(f"{k},0\n" for k in range(1, 12)))
    star = sc.Network.from_edges(range(1, 12), [0] * 11, "follows")
    expected = fit.forecast(star, sc.read_episodes(first), {0: 130, 5: None}).to_frame()
    pd.testing.assert_frame_equal(command("--forecast first.csv --rewired star.csv --pin 0=130 5"), expected)


@pytest.mark.parametrize(
    ("line", "words"),
    [("--pin 0=high", "LABEL=NUMBER"), ("--pin 0 --show rank", "give one"), ("--edges both", "needs GRAPH")],
)
def test_the_command_refuses_what_it_would_ignore(experiment, capsys, line, words):
    assert main(shlex.split(f"episodes --answers answers.csv {line}")) == 1
    assert words in capsys.readouterr().err


def test_beckers_lattice_forecasts_its_star(data):
    net = sc.read_network(data / "experiments/becker2017-links.csv", "follows", columns=[1, 2])
    how = {"user": "subject_id", "episode": ["group_number", "task"], "score": "response_*", "scale": "log"}
    lattice, star = (
        sc.read_episodes(data / "experiments/becker2017.csv", where={"network": x}, **how)
        for x in ("Decentralized", "Centralized")
    )
    fit = sc.fit_episodes(net, lattice)
    assert fit.supported
    assert fit.errors["with peers"] < 0.51 * fit.errors["no change"]
    assert fit.errors["with openness"] < 0.46 * fit.errors["no change"]
    both = fit.forecast(net, star).to_frame().merge(star.to_frame(), on=["episode", "user", "round"])
    later = both.query("round > 0")
    assert 0.85 < later["score_y"].between(later["score_low"], later["score_high"]).mean() < 0.95
    hubs = net.agents[np.diff(net.listening.indptr) == 40]
    assert (sc.fit_episodes(None, star).rank().to_frame()["group_rank"][hubs] == 1).sum() >= 12


def test_lorenzs_influence_shows_only_beside_the_solo_tasks(data):
    table = pd.read_csv(data / "experiments/lorenz2011.csv")
    how = {
        "user": ["session", "subject_id"],
        "episode": ["session", "task"],
        "score": "response_*",
        "scale": "log",
    }
    assert sc.fit_episodes(None, sc.read_episodes(table, control={"network": "Solo"}, **how)).supported
    social = sc.read_episodes(table[table["network"] != "Solo"], **how)
    assert sc.fit_episodes(None, social).verdict == "not testable"
