import re

import numpy as np
import pytest

import socialcausal as sc
from socialcausal.cli import main
from socialcausal.paper import experiments


@pytest.fixture(scope="module")
def results():
    return experiments.rerun(0)


def test_simulated_pinning_gives_fig_8(results):
    np.testing.assert_allclose(results.simulated_influence, results.influence, atol=0.003)


def test_causal_rank_is_the_eigenvector_of_fig_8(results):
    values, vectors = np.linalg.eig(results.influence)
    leading = vectors[:, np.argmax(values.real)].real
    np.testing.assert_allclose(results.rankings["CausalRank"], leading / leading.sum())
    np.testing.assert_allclose(results.rankings.sum(), 1)


def test_forgetting_weakens_distant_agents_most(results):
    near, middle, far = results.reach.to_numpy().T
    assert (near > middle).all() and (middle > far).all()
    assert (np.diff((far / near)[results.reach.index > 0.05]) < 0).all()


def test_the_error_of_gcl_falls_like_the_square_root(results):
    errors = results.estimation["error"]
    assert np.polyfit(np.log(errors.index), np.log(errors), 1)[0] == pytest.approx(-0.5, abs=0.06)


def test_correlated_observations_move_correlation_and_leave_causation(results):
    assert (np.diff(results.correlation["agents 4 and 11"]) > 0.1).all()
    assert np.ptp(results.correlation["agents 6 and 11"]) < 0.03
    effects = results.causation.to_numpy()
    np.testing.assert_allclose(effects[:, ::2], effects[:, 1::2], atol=0.005)


def test_the_command_draws_the_figures_and_says_whose_graph_it_is(results, tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(experiments, "rerun", lambda *_, **__: results)
    assert main(["paper", "--report", "numbers.html"]) == 0
    printed = capsys.readouterr().out
    assert "a graph of our own" in printed
    assert printed.isascii()
    assert (tmp_path / "socialcausal-paper.png").read_bytes().startswith(b"\x89PNG")
    assert "Fig. 12, right" in (tmp_path / "numbers.html").read_text(encoding="utf-8")
    sc.write_report(results, "python.html")
    pages = {re.sub(r'"assumed":\[.*?\]', "", path.read_text("utf-8")) for path in tmp_path.glob("*.html")}
    assert len(pages) == 1
