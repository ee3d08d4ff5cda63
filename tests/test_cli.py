import importlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialcausal as sc
from socialcausal import cli
from socialcausal._base.wording import number
from socialcausal.cli.commands import COMMANDS

# A cycle that feeds a tail: ann, bo and cy move dee, eve and flo, and not the reverse.
CASCADE = "ann bo\nbo cy\ncy ann\ncy dee\ndee eve\ndee flo\n"
GRAPH = "graph.txt --edges influences"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("graph.txt").write_text(CASCADE)


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        try:
            returned = cli.main(shlex.split(line))
        except SystemExit as stop:
            returned = stop.code
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return command


def cascade():
    return sc.read_network("graph.txt", "influences")


def table(path, index="agent"):
    return pd.read_csv(path, index_col=index)


def python(code, **details):
    return subprocess.run([sys.executable, "-c", code], timeout=120, text=True, **details)


def write_posts(influenced):
    """Posts on a ring, where each agent either echoes the one before or ignores it."""
    rng, size, steps = np.random.default_rng(1), 6, 400
    Path("ring.csv").write_text(
        "follower,followee\n" + "".join(f"u{k},u{(k - 1) % size}\n" for k in range(size))
    )
    odds = rng.normal(0.2, 0.5, (steps, size))
    for step in range(1, steps):
        odds[step] += 0.7 * np.roll(odds[step - 1], int(influenced))
    rows = [(f"u{k}", step, 1 / (1 + np.exp(-odds[step, k]))) for step in range(steps) for k in range(size)]
    pd.DataFrame(rows, columns=["user", "time", "score"]).to_csv("posts.csv", index=False)


def test_rank_prints_the_leaders_and_writes_everyone(run):
    printed = run(f"rank {GRAPH} --top 2 --output all.csv")
    expected = sc.Model(cascade(), 0.1, 0.1).rank().to_frame()
    pd.testing.assert_frame_equal(table("all.csv"), expected, check_index_type=False, check_dtype=False)
    assert re.findall(r"^(\w+) +\d ", printed.out, re.M) == list(expected.index[:2])
    assert "informativeness 0.1 (the default); delta 0.1 (the default)" in printed.out
    assert "Read graph.txt" in printed.err
    assert "Read graph.txt" not in printed.out
    assert "\r" not in printed.err


def test_every_option_reaches_the_model(run):
    Path("d.csv").write_text("agent;informativeness 1;informativeness 2\ncy;0,3;0,1\nann;0,5;0,2\n")
    run(
        f"rank {GRAPH} --informativeness d.csv --informativeness-default 0.05 --delta 0.3 --beta 2 --truth 1 "
        "--belief 0.2,0.1,0.7 --damping 0.2 --no-self-loops --threads 1 --output all.csv"
    )
    net = sc.read_network("graph.txt", "influences", self_loops=False)
    given = dict.fromkeys(net.agents, (0.05, 0.05)) | {"cy": (0.3, 0.1), "ann": (0.5, 0.2)}
    expected = sc.Model(net, given, 0.3, 2, 1).rank([0.2, 0.1, 0.7], 0.2).to_frame()
    assert table("all.csv")["air"].to_dict() == pytest.approx(expected["air"].to_dict())
    assert table("all.csv")["score"].to_dict() == pytest.approx(expected["score"].to_dict())


def test_agents_outside_the_largest_component_may_have_a_row_or_none(run):
    Path("d.csv").write_text("eve,9\ncy,0.3\nbo,0.2\nann,0.1\n")
    run(f"rank {GRAPH} --largest-component --delta 0 --informativeness d.csv --output all.csv")
    expected = sc.Model(cascade().largest_component(), {"ann": 0.1, "bo": 0.2, "cy": 0.3}, 0).rank()
    assert table("all.csv")["score"].to_dict() == pytest.approx(expected.top()["score"].to_dict())


def test_the_method_is_named(run):
    assert "; exact" in run(f"rank {GRAPH}").out
    assert "; approximate" in run(f"rank {GRAPH} --method approximate --tolerance 0.01 --report r.html").out


def test_stdout_can_be_the_csv_alone(run):
    printed = run(f"rank {GRAPH} --output - --quiet")
    assert sorted(table(io.StringIO(printed.out)).index) == sorted(cascade().agents)
    assert printed.err == ""


def test_influence_lists_chosen_pairs_strongest_first(run):
    Path("watched.txt").write_text("eve\nann\n")
    run(f"influence {GRAPH} --sources ann dee --targets-file watched.txt --belief 0.2 --output pairs.csv")
    found = table("pairs.csv", ["source", "target"])["effect"]
    matrix = sc.Model(cascade(), 0.1, 0.1).influence(["dee", "ann"], ["eve"], [0.2, 0.8]).matrix
    assert list(found.index) == [("dee", "eve"), ("ann", "eve"), ("dee", "ann")]
    assert found.tolist() == pytest.approx([*matrix[:, 0], 0], abs=0)


def test_the_strongest_pairs_are_the_head_of_all_pairs(run):
    run(f"influence {GRAPH} --output all.json")
    run(f"influence {GRAPH} --strongest 1 --output some.json")
    everything, some = (json.loads(Path(name).read_text()) for name in ("all.json", "some.json"))
    assert len(some) < len(everything) == 30
    assert some[0]["effect"] == pytest.approx(everything[0]["effect"])


@pytest.mark.parametrize("command", ["rank", "influence"])
@pytest.mark.parametrize("influenced", [True, False])
def test_the_verdict_on_posts_comes_first(run, command, influenced):
    write_posts(influenced)
    printed = run(f"{command} ring.csv --posts posts.csv --resamples 20 --report r.html").out
    assert printed.startswith("The data support" if influenced else "The data do not support any influence")
    assert ("Do not act on it" in printed) != influenced
    assert re.search("(score|effect)_low", printed)


def test_centralities_beside_a_fit_are_those_of_the_graph(run):
    write_posts(False)
    run("rank ring.csv --posts posts.csv --resamples 0 --output all.csv")
    assert table("all.csv")["in_degree"].tolist() == [1] * 6


def test_the_papers_estimator(run):
    write_posts(True)
    run("rank ring.csv --posts posts.csv --estimator gcl --delta 0.3 --bin 2 --clip 0.2 --output all.csv")
    net = sc.read_network("ring.csv")
    expected = sc.gcl(net, sc.read_posts("posts.csv", net, bin=2, clip=0.2), 0.3).model.rank()
    assert table("all.csv")["air"].to_dict() == pytest.approx(expected.top()["air"].to_dict())


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("rank graph.txt", "--edges follows if 'ann' follows 'bo'"),
        ("rank absent.txt --edges follows", "absent.txt"),
        ("rank . --edges follows", "."),
        ("rank", "GRAPH"),
        ("rnak graph.txt", "'rank'"),
        (f"rank {GRAPH} --detla 1", "socialcausal rank --help"),
        (f"rank {GRAPH} --delta 1", "--delta must be in [0, 1)"),
        (f"rank {GRAPH} --delta nan", "--delta must be"),
        (f"rank {GRAPH} --delta 0,1", "neither a number"),
        (f"rank {GRAPH} --delta 0", "--delta above 0, or --largest-component"),
        (f"rank {GRAPH} --rule metropolis", "--edges both or --rule averaging"),
        (f"rank {GRAPH} --belief 0.5,0.6", "--belief must sum to 1"),
        (f"rank {GRAPH} --top 0", "at least 1"),
        (f"rank {GRAPH} --encoding nonsense", "nonsense"),
        (f"rank {GRAPH} --posts-separator tab", "needs --posts FILE"),
        (f"rank {GRAPH} --delta 0.2 --delta-default 0.3", "needs --delta FILE"),
        (f"rank {GRAPH} --informativeness few.csv", "--informativeness-default"),
        (f"rank {GRAPH} --informativeness stranger.csv", "--informativeness-header"),
        (f"rank {GRAPH} --bin 2", "--bin needs --posts"),
        (f"rank {GRAPH} --posts few.csv --delta 0.2", "learned from --posts"),
        (f"rank {GRAPH} --output out.txt", ".csv"),
        (f"rank {GRAPH} --output absent/out.csv", "folder does not exist"),
        (f"rank {GRAPH} --report out.pdf", ".html"),
        (f"rank {GRAPH} --plot out.doc", ".png"),
        (f"rank {GRAPH} --plot-kind network", "needs --plot"),
        (f"influence {GRAPH} --sources zed", "--sources: no agent is labelled 'zed'"),
        (f"influence {GRAPH} --sources eve --largest-component", "--largest-component leaves out"),
    ],
)
def test_a_mistake_gives_one_line_that_names_options(capsys, line, advice):
    Path("few.csv").write_text("ann,0.1\nbo,0.2\n")
    Path("stranger.csv").write_text("zed,0.1\nann,0.2\n")
    with pytest.raises(SystemExit) as stop:
        sys.exit(cli.main([*line.split(), "--quiet"]))
    printed = capsys.readouterr()
    assert stop.value.code in (cli.FAILED, cli.MISUSED)
    assert printed.out == ""
    (message,) = printed.err.splitlines()
    assert advice in message
    assert not re.search(r"\w=|\(\)", message)


def test_one_file_that_fails_does_not_cost_the_others(run):
    printed = run(f"dose-response {GRAPH} --agent ann --output doses.graphml --report r.html", cli.FAILED)
    assert "use .csv or .json" in printed.err
    assert Path("r.html").exists()


def test_a_table_too_long_to_sort_keeps_every_pair_and_its_strongest_first(run, monkeypatch):
    run(f"influence {GRAPH} --output sorted.csv")
    monkeypatch.setattr("socialcausal.output.report.findings.MOST_SORTED", 12)
    run(f"influence {GRAPH} --output partly.csv")
    whole, partly = (Path(name).read_text().splitlines() for name in ("sorted.csv", "partly.csv"))
    assert partly[:8] == whole[:8]
    assert sorted(partly) == sorted(whole)


def test_an_input_is_never_overwritten(run):
    Path("graph.csv").write_text(CASCADE)
    assert "overwrite" in run("rank graph.csv --edges follows --output ./graph.csv", cli.FAILED).err
    assert Path("graph.csv").read_text() == CASCADE


def test_a_label_neither_commands_the_terminal_nor_is_reworded(run):
    Path("graph.csv").write_text("follower,followee\na,delta=3\nb,delta=3\n\x1b[2J,a\n")
    printed = run("rank graph.csv")
    assert "\x1b" not in printed.out + printed.err
    assert r"\x1b[2J" in printed.out
    assert printed.out.startswith("Agent 'delta=3'")


@pytest.mark.parametrize(
    ("value", "log", "shown"),
    [
        (0.25, np.log(0.25), "0.2500"),
        (0.0, -np.inf, "0"),
        (12345.6, np.nan, "12,346"),
        (0.0, np.log(2.5) - 1000 * np.log(10), "2.500e-1000"),
        (-0.0, np.log(9.99999) - 1000 * np.log(10), "-1.000e-999"),
    ],
)
def test_numbers_that_underflow_are_shown_from_their_logs(value, log, shown):
    assert number(value, log) == shown


def test_ctrl_c_is_one_line(run, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(sc.Model, "rank", interrupt)
    assert run(f"rank {GRAPH} --quiet", cli.INTERRUPTED).err == "socialcausal: interrupted\n"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_quiet_and_costs_no_file():
    reader, writer = os.pipe()
    os.close(reader)
    code = "import sys; from socialcausal.cli import main; sys.exit(main(['demo', '--quiet']))"
    done = python(code, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (cli.PIPE_CLOSED, "")
    assert Path("socialcausal-demo.html").exists()


def test_the_demo_replaces_no_file(run):
    Path("socialcausal-demo.html").write_text("mine")
    assert "Wrote socialcausal-demo-2.html" in run("demo").err
    assert Path("socialcausal-demo.html").read_text() == "mine"


def test_an_input_under_a_tilde_is_not_overwritten(run, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path.cwd()))
    Path("graph.csv").write_text(CASCADE)
    assert "would overwrite" in run("rank ~/graph.csv --edges both --output graph.csv", cli.FAILED).err


def test_labels_that_look_alike_need_an_answer(run):
    Path("graph.txt").write_text(CASCADE + "Ann flo\n")
    assert "--alike same" in run(f"rank {GRAPH}", cli.FAILED).err
    assert "6 agents ranked" in run(f"rank {GRAPH} --alike same").out


def test_help_loads_no_numerics_and_the_demo_needs_no_extra():
    code = """
import contextlib, sys
from socialcausal import cli
for command in [[], *([name] for name in cli.COMMANDS)]:
    with contextlib.suppress(SystemExit):
        cli.main([*command, "--help"])
assert not {"numpy", "pandas", "scipy"} & set(sys.modules)
sys.modules.update(dict.fromkeys(["matplotlib", "networkx", "openpyxl", "pyarrow"]))
assert cli.main(["demo"]) == 0
assert cli.main(["demo", "--plot", "demo.png"]) == 1
"""
    done = python(code, capture_output=True, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"})
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("examples:") == 1 + len(COMMANDS)
    assert 'pip install "socialcausal[plot]"' in done.stderr
    assert Path("socialcausal-demo.html").exists()


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_the_help_parse(name):
    module = importlib.import_module(f"socialcausal.cli.commands.{name.replace('-', '_')}")
    for line in module.EXAMPLES.strip().splitlines():
        words = shlex.split(line)[1:]
        for file in (word for word in words if word.endswith(".csv")):
            Path(file).touch()
        assert cli._parser(words).parse_args(words).run is module.run


def test_wiki_vote(run, data):
    printed = run(f"rank '{data / 'wiki-Vote.txt'}' --edges follows")
    assert "7,115 agents ranked" in printed.out
    assert "and 7,105 more" in printed.out
