import errno
import importlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialcausal as sc
from socialcausal import cli
from socialcausal._base.wording import number
from socialcausal.cli.advice import for_command_line
from socialcausal.cli.commands import COMMANDS
from socialcausal.errors import Argument, Message, argument, option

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
    expected = sc.Model(cascade(), 0.1, 0.1).sensitivity().to_frame()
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


@pytest.mark.parametrize("resamples", [0, 12])
def test_every_option_reaches_the_model_that_posts_give(run, monkeypatch, resamples):
    write_posts(True)
    net = sc.read_network("ring.csv")
    fit = sc.fit(net, sc.read_posts("posts.csv", net, bin=2, clip=0.01), 1, rng=3)
    how = {"belief": [0.2, 0.8], "damping": 0.3, "method": "approximate", "tolerance": 0.01}
    result = fit.rank_intervals(2, 0.8, 12, block=5, **how) if resamples else fit.model.rank(**how)

    # So small a network is ranked alike at any tolerance, so watch for it.
    owner, name = sc.Fit, "rank_intervals" if resamples else "rank"
    query, asked = getattr(owner, name), []
    monkeypatch.setattr(
        owner, name, lambda *args, **options: asked.append(options) or query(*args, **options)
    )
    run(
        "rank ring.csv --posts posts.csv --bin 2 --clip 0.01 --truth 1 --seed 3 --belief 0.2 --damping 0.3 "
        f"--method approximate --tolerance 0.01 --threads 1 --top 2 --output all.csv --resamples {resamples}"
        + " --level 0.8 --block 5"
        * bool(resamples)
    )
    assert asked[0].items() >= (how | {"threads": 1}).items()
    expected = result.to_frame().filter(regex="^rank|score|air|chance")
    pd.testing.assert_frame_equal(
        table("all.csv")[expected.columns], expected, check_index_type=False, check_dtype=False
    )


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
    assert printed.startswith("The data support" if influenced else "No influence above")
    assert ("Do not act on it" in printed) != influenced
    assert re.search("(score|effect)_low", printed)


def test_centralities_beside_a_fit_are_those_of_the_graph(run):
    write_posts(False)
    run("rank ring.csv --posts posts.csv --resamples 0 --output all.csv")
    assert table("all.csv")["in_degree"].tolist() == [1] * 6


def test_a_plot_of_a_fitted_model_carries_the_verdict(run):
    write_posts(False)
    for words in ("exposure ring.csv --agent u1", "rank ring.csv --resamples 20"):
        run(f"{words} --posts posts.csv --plot chart.svg")
        assert Path("chart.svg").read_text(encoding="utf-8").count("this may be noise") == 1


def page_content(path):
    found = re.search('type="application/json">(.*?)</script>', Path(path).read_text(encoding="utf-8"))
    return json.loads(found[1])


def assert_same_page(result):
    """As that in command.html, but for what the command alone knows."""
    sc.write_report(result, "python.html")
    ours, commands = page_content("python.html"), page_content("command.html")
    assert set(ours["read"]) <= set(commands["read"])
    assert ours | {"read": [], "assumed": []} == commands | {"read": [], "assumed": []}
    assert len(ours["sections"]) > 1


BOTS = {"theta": 0.7, "eta": 0.8, "steps": 20, "prior": (2, 1), "accounts": ["cy"]}
BOTS_OPTIONS = "--theta 0.7 --eta 0.8 --steps 20 --prior 2 1 --accounts cy"
PAGES = {
    "rank": lambda m: m.sensitivity(),
    "rank --no-sensitivity": lambda m: m.rank(),
    "rank --method approximate --no-sensitivity": lambda m: m.rank(method="approximate"),
    "influence": lambda m: m.influence(),
    "influence --strongest 2": lambda m: m.strongest_effects(2, "both"),
    "intervene --group ann": lambda m: m.intervene("ann"),
    "intervene --group ann --horizon 20 --recovery 5 --curve": lambda m: m.intervene(
        "ann", horizon=20, recovery=5
    ),
    "dose-response --agent ann": lambda m: m.dose_response("ann"),
    "exposure --agent eve": lambda m: m.exposure("eve"),
    "susceptibility": lambda m: m.susceptibility(),
    "steady-state": lambda m: m.steady_state(),
    "remove --agents bo": lambda m: m.remove("bo"),
    "choose --n 2": lambda m: m.choose(2),
    "defend --against ann --n 2": lambda m: m.defend("ann", 2),
    f"bots --budget 2 {BOTS_OPTIONS}": lambda m: sc.bots.compare(m.network, 2, rng=0, **BOTS),
    f"bots --shield 1 {BOTS_OPTIONS}": lambda m: sc.bots.shield(m.network, None, 1, **BOTS),
    f"bots {BOTS_OPTIONS}": lambda m: sc.bots.exposure(m.network, **BOTS),
}


@pytest.mark.parametrize("line", PAGES)
def test_python_writes_the_commands_page(run, line):
    command, _, options = line.partition(" ")
    run(f"{command} {GRAPH} {options} --report command.html")
    assert_same_page(PAGES[line](sc.Model(cascade(), 0.1, 0.1)))


def test_an_audit_writes_one_page_that_opens_with_the_bans(run):
    Path("suspects.txt").write_text("ann\ncy\n")
    printed = run(f"audit {GRAPH} --suspects suspects.txt --ban 1 --belief 0.1")
    expected = sc.Model(cascade(), 0.1, 0.1).ban(["ann", "cy"], 1, [0.1, 0.9])
    assert printed.out.startswith(f"Banning this account undoes {expected.undone:.1%} of the harm")
    assert page_content("audit.html")["sections"][0]["columns"][0]["values"] == expected.chosen.tolist()


def test_groups_come_from_a_table_of_users_and_stay_text(run):
    Path("users.csv").write_text("agent,party\nann,=1+1\nbo,=1+1\ncy,007\ndee,007\n")
    run(f"influence {GRAPH} --users users.csv --group-by party --output groups.csv --report groups.html")
    expected = sc.Model(cascade().with_attributes("users.csv"), 0.1, 0.1).influence().by("party")
    assert sorted(pd.read_csv("groups.csv")["effect"]) == pytest.approx(sorted(expected.to_numpy().ravel()))
    printed = run(f"rank {GRAPH} --users users.csv --output all.csv")
    assert "None" not in printed.out
    assert {"007", "'=1+1"} == set(pd.read_csv("all.csv", dtype=str)["party"].dropna())
    assert "no attribute 'side'" in run(f"rank {GRAPH} --users users.csv --group-by side", cli.FAILED).err


def test_a_fit_gives_groups_with_intervals_and_bans_with_its_verdict(run):
    write_posts(True)
    Path("users.csv").write_text("agent,party\nu0,a\nu1,a\nu2,b\nu3,b\n")
    Path("suspects.txt").write_text("u0\nu2\n")
    run(
        "influence ring.csv --posts posts.csv --users users.csv --group-by party "
        "--resamples 20 --output g.csv"
    )
    assert {"effect_low", "effect_high"} <= set(pd.read_csv("g.csv"))
    run("audit ring.csv --posts posts.csv --suspects suspects.txt --ban 1 --belief 0.01")
    assert page_content("audit.html")["verdict"] == "supported"
    assert "settings tried" in run("rank ring.csv --posts posts.csv --sensitivity").out


def test_python_writes_the_demos_page(run):
    assert {line.split()[0] for line in PAGES} == set(COMMANDS) - {
        "audit",
        "compare",
        "demo",
        "episodes",
        "paper",
    }
    run("demo --report command.html")
    model = sc.Model(sc.examples.network(), sc.examples.informativeness(), 0.1)
    assert_same_page(model.rank())
    assert page_content("python.html")["assumed"] == [model.describe()]


@pytest.mark.parametrize("influenced", [True, False])
@pytest.mark.parametrize(
    ("line", "ask"),
    [
        ("rank ring.csv --resamples 20", lambda fit: fit.rank_intervals(resamples=20)),
        ("rank ring.csv --resamples 0", lambda fit: fit.rank()),
        ("rank ring.csv --estimator gcl", lambda fit: fit.model.rank()),
        ("influence ring.csv --resamples 20", lambda fit: fit.influence_intervals(resamples=20)),
        ("exposure ring.csv --agent u1", lambda fit: fit.model.exposure("u1")),
    ],
)
def test_python_writes_the_commands_page_from_posts(run, influenced, line, ask):
    write_posts(influenced)
    run(f"{line} --posts posts.csv --report command.html")
    net = sc.read_network("ring.csv")
    posts = sc.read_posts("posts.csv", net)
    fit = sc.gcl(net, posts, 0.1) if "gcl" in line else sc.fit(net, posts, rng=0)
    assert_same_page(ask(fit))
    assert page_content("python.html")["verdict"] == fit.verdict


def test_the_page_of_a_defence_lists_the_exposure_before_it():
    bots = {"dee": 2}
    sc.write_report(sc.bots.shield(cascade(), bots, 1, **BOTS), "defence.html")
    sc.write_report(sc.bots.exposure(cascade(), bots, **BOTS), "exposure.html")
    defence, exposure = (page_content(f"{name}.html")["sections"] for name in ("defence", "exposure"))
    assert defence[2:4] == [x | {"title": x["title"] + ", before the defence"} for x in exposure[:2]]


def test_a_long_curve_keeps_the_step_where_the_pin_is_lifted():
    sc.write_report(sc.Model(cascade(), 0.1, 0.1).intervene("ann", horizon=2, recovery=9000), "page.html")
    steps = page_content("page.html")["sections"][0]["columns"][0]
    assert (steps["values"][:2], steps["powers"][:2]) == ([0, 2], [0, 0])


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
    monkeypatch.setattr("socialcausal.output.report.effects.MAX_SORTED_PAIRS", 12)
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
    assert printed.out.startswith("'delta=3' leads")


def test_file_names_are_not_reworded(run):
    Path("seed=3.csv").write_text(CASCADE)
    printed = run("rank seed=3.csv --edges follows --output delta=0.1.csv --report rule=a.html")
    assert printed.err.startswith("Read seed=3.csv ")
    assert printed.err.endswith("Wrote delta=0.1.csv\nWrote rule=a.html\n")
    assert "Read seed=3.csv " in Path("rule=a.html").read_text(encoding="utf-8")
    assert "cannot read delta=0.5.csv" in run("rank delta=0.5.csv --edges follows", cli.FAILED).err
    Path("beta=2.csv").write_text("ann,0.1\nbo,0.2\n")
    assert "error: beta=2.csv has no" in run(f"rank {GRAPH} --informativeness beta=2.csv", cli.FAILED).err


@pytest.mark.parametrize("label", ["delta=0.1", "it's weight=False", "delta > 0"])
def test_a_label_in_an_error_is_not_reworded(run, label):
    printed = run(f'influence {GRAPH} --sources "{label}" --quiet', cli.FAILED)
    assert f"--sources: no agent is labelled {label!r}" in printed.err


@pytest.mark.parametrize(
    ("part", "file", "spelled"),
    [
        (argument("delta"), "", "--delta"),
        (option("largest_component", True), "", "--largest-component"),
        (option("self_loops", False), "", "--no-self-loops"),
        (option("edges", "both"), "", "--edges both"),
        (option("tolerance", 0.01), "", "--tolerance 0.01"),
        (option("columns", ("from", "to whom")), "", "--columns from 'to whom'"),
        (option("columns", [0, 1]), "", "--columns 0 1"),
        (option("weight", 0), "", "--weight 0"),
        (option("weight", False), "", "--unweighted"),
        (option("separator", ";"), "", '--separator ";"'),
        (option("separator", ";"), "posts", '--posts-separator ";"'),
        (option("header", False), "posts", "--no-posts-header"),
        (option("bin"), "posts", "--bin"),
        (option("rng"), "", "--seed"),
        (option("executor"), "", "executor="),
        (Argument("`fit`", "estimator", "fit"), "", "--estimator fit"),
        (
            Argument("use .top()", "sources", "fewer"),
            "",
            "ask for fewer pairs, with --sources, --targets or --strongest",
        ),
        (option("device", "cpu"), "", "again with CUDA_VISIBLE_DEVICES set to nothing"),
        (option("positive"), "", "give --text-model one whose labels are positive and negative"),
    ],
)
def test_only_marked_arguments_become_options(part, file, spelled):
    args = cli._parser(["rank"]).parse_args(["rank", "graph.txt"])
    assert for_command_line(Message("delta=1: ", part, "."), args, file) == f"delta=1: {spelled}."


def test_findings_and_warnings_name_options(run, monkeypatch):
    assert "misleads with --against." in run(f"remove {GRAPH} --agents ann").out
    rank = sc.Model.rank

    def warn(*args, **options):
        warnings.warn(Message("seed=3.csv needs ", option("damping", 0.5)), stacklevel=1)
        return rank(*args, **options)

    monkeypatch.setattr(sc.Model, "rank", warn)
    assert "seed=3.csv needs --damping 0.5\n" in run(f"rank {GRAPH}").err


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


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("words", [[], ["--output", "-"]])
def test_a_full_stdout_is_named_and_costs_no_file(words):
    code = f"import sys; from socialcausal.cli import main; sys.exit(main(['demo', '--quiet', *{words}]))"
    with open("/dev/full", "w") as full:
        done = python(code, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        1,
        f"socialcausal: error: stdout: {os.strerror(errno.ENOSPC)}\n",
    )
    assert Path("socialcausal-demo.html").exists()


@pytest.mark.parametrize("words", ["--output all.csv", "--report page.html", "--plot chart.svg"])
def test_a_full_disk_names_the_file(run, monkeypatch, words):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    printed = run(f"rank {GRAPH} {words} --quiet", cli.FAILED)
    assert printed.err == f"socialcausal: error: {words.split()[1]}: No space left on device\n"
    assert os.listdir() == ["graph.txt"]


def test_a_ranking_loads_no_other_family():
    code = """
import sys
from socialcausal import cli
assert cli.main(["demo", "--plot", "demo.svg"]) == 0
print([name for name in sys.modules if name.startswith("socialcausal.")], file=sys.stderr)
"""
    done = python(code, capture_output=True, check=True)
    assert "plots.ranking" in done.stderr
    assert not re.search(r"bots|readers|simulation|estimation\.(?!verdict)", done.stderr)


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
