"""Opinions through the commands, the reports and the plots."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import socialcausal as sc
from socialcausal.cli import main
from socialcausal.output.plots import KINDS

LISTED = {"4": -20, "7": 150}
QUESTIONS = {
    "steady-state": lambda m: m.steady_state(),
    "rank": lambda m: m.rank(),
    "rank --by damped --opinion -3": lambda m: m.rank(opinion=-3, score="damped"),
    "influence --opinion 0 --sources 4 --targets 1": lambda m: m.influence("4", "1", opinion=0),
    "intervene --group 1 --group-file group.csv --opinion 0": lambda m: m.intervene({"1": 0} | LISTED),
    "intervene --group 1 --horizon 5 --initial-file group.csv": lambda m: m.intervene(
        "1", horizon=5, initial=LISTED
    ),
    "dose-response --agent 4 --doses -5 500": lambda m: m.dose_response("4", [-5, 500]),
    "exposure --agent 4": lambda m: m.exposure("4"),
    "susceptibility --opinion 100": lambda m: m.susceptibility(100),
    "remove --agents 4 --against-file group.csv": lambda m: m.remove("4", against=LISTED),
    "choose --n 2": lambda m: m.choose(2),
    "defend --against 4 --opinion 200 --n 2 --counter 10": lambda m: m.defend({"4": 200}, 2, counter=10),
}


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    np.savetxt("follows.txt", rng.integers(20, size=(70, 2)), fmt="%d")
    columns = {"stubbornness": rng.choice([0, 0.3, 1], 20), "opinion": rng.integers(100, size=20)}
    people = pd.DataFrame(columns, pd.Index(map(str, range(20)), name="agent"))
    people.to_csv("people.csv")
    Path("group.csv").write_text("agent,opinion\n4,-20\n7,150\n")
    net = sc.read_network("follows.txt", edges="follows")
    return sc.FriedkinJohnsen(net, people["opinion"], people["stubbornness"])


def run(words, model_words="--opinions people.csv --stubbornness people.csv"):
    command, *rest = f"{words} {model_words}".split()
    return main([command, "follows.txt", "--edges", "follows", *rest])


@pytest.mark.parametrize("words", QUESTIONS)
def test_a_command_gives_pythons_table_and_nothing_speaks_of_beliefs(words, model, capsys):
    assert run(f"{words} --output out.csv --report out.html") == 0
    result = QUESTIONS[words](model)
    expected = result.to_frame().select_dtypes(float)
    np.testing.assert_allclose(pd.read_csv("out.csv")[expected.columns], expected, rtol=1e-9, atol=1e-12)

    plt.switch_backend("agg")
    texts = [*capsys.readouterr(), Path("out.html").read_text(encoding="utf-8"), repr(result)]
    texts += [x.get_text() for x in result.plot().figure.findobj(plt.Text)]
    plt.close("all")
    assert type(result) in KINDS
    assert re.findall(r".{0,30}(?:belief|truth|informativeness).{0,30}", "\n".join(texts), re.I) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("rank --stubbornness 0.5", "--stubbornness needs --opinions FILE"),
        ("rank --opinion 3", "--opinion needs --opinions FILE"),
        ("rank --opinions 3", "--opinions must be a file"),
        ("rank --opinions people.csv --posts people.csv", "leave one out"),
        ("choose --opinions people.csv --belief 0.1", "use --opinion"),
        ("rank --opinions people.csv --delta 0.1", "use --stubbornness"),
        ("rank --opinions people.csv --stubbornness 2", "--stubbornness must be in [0, 1]"),
        ("choose --opinions people.csv --opinion nan", "--opinion must be finite"),
        ("rank --opinions group.csv", "--opinions-default NUMBER"),
    ],
)
def test_a_mistake_is_named_by_its_option(words, message, model, capsys):
    assert run(words, "") == 1
    assert message in capsys.readouterr().err
