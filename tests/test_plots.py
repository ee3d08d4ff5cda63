import importlib
import io
import pkgutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from socialcausal.output.plots.kinds import KINDS

import socialcausal as sc
from socialcausal._base.result import Result

# Matplotlib would parse the first as TeX and fail, and leave the second out of a legend.
NAMES = [r"$\nonsense{$", "_hidden", "x" * 200, "ann", "bo"]


def axes():
    return Figure(layout="constrained").add_subplot()


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def widths(ax):
    return [bar.get_width() for bar in ax.patches]


def random_model(size, delta=0.1):
    rng = np.random.default_rng(size)
    agents = np.arange(size)
    heard = np.r_[np.roll(agents, 1), rng.integers(size, size=2 * size)]
    net = sc.Network.from_edges(np.tile(agents, 3), heard, "follows")
    return sc.Model(net, rng.uniform(0.05, 0.5, size), delta)


@pytest.fixture(scope="module")
def results():
    """One result of every class."""
    net = sc.Network.from_edges(
        NAMES * 2, np.r_[np.roll(NAMES, 1), np.roll(NAMES, 3)], "follows", agents=NAMES
    )
    model, first = sc.Model(net, np.linspace(0.1, 0.5, 5), 0.2), NAMES[0]
    run = sc.simulate(net, sc.Gaussian([[0, 0.5]] * 5), 100, delta=0.2, rng=0)
    days = np.datetime64("2024-01-01") + np.arange(3)
    fit = sc.fit(net, run, rng=0)
    made = [
        *(model.rank(), model.influence(), model.strongest_effects(), model.steady_state(), run),
        sc.read_posts([(name, str(day), 0.7) for name in NAMES for day in days], net),
        *(
            fit,
            fit.rank_intervals(resamples=20),
            fit.influence_intervals(resamples=20),
            sc.gcl(net, run, 0.2),
        ),
        *(model.intervene([first], horizon=5), model.dose_response(first), model.exposure(first)),
        *(model.susceptibility(), model.remove(["bo"]), model.choose(2)),
        *(sc.bots.expected_belief(net, 1, record="all"), sc.bots.simulate(net, 1, rng=0)),
        *(sc.bots.compare(net, 2, rng=0), sc.bots.exposure(net, 1), sc.bots.shield(net, 1, 2)),
    ]
    return {type(result): result for result in made}


def test_every_class_of_result_has_a_plot():
    for module in pkgutil.walk_packages(sc.__path__, "socialcausal."):
        if "__main__" not in module.name:
            importlib.import_module(module.name)

    def leaves(base):
        return {leaf for child in base.__subclasses__() for leaf in leaves(child)} or {base}

    assert {leaf for leaf in leaves(Result) if leaf.__module__.startswith("socialcausal")} == set(KINDS)


@pytest.mark.parametrize(("cls", "kind"), [(cls, kind) for cls in KINDS for kind in KINDS[cls]])
def test_every_plot_draws_awkward_labels_as_text(results, cls, kind):
    ax = axes()
    assert results[cls].plot(ax, kind=kind) is ax
    assert ax.has_data()
    assert ax.get_title("left")
    ax.figure.savefig(io.BytesIO(), format="svg")


@pytest.mark.parametrize("cls", KINDS)
def test_every_result_has_a_notebook_view_a_table_and_a_page(results, cls, tmp_path):
    assert "<table" in results[cls]._repr_html_()
    sc.write_table(results[cls], tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_bytes().splitlines()) == 1 + len(results[cls].to_frame())
    sc.write_report(results[cls], tmp_path / "out.html")
    assert b'"kind":"Table"' in (tmp_path / "out.html").read_bytes()


def test_the_legend_names_every_agent(results):
    shown = [text.get_text() for text in results[sc.Run].plot(axes()).get_legend().get_texts()]
    assert shown == [*NAMES[:2], "x" * 23 + "…", *NAMES[3:]]


def test_a_ranking_shows_its_leaders_beside_a_centrality():
    ranking = random_model(100).rank()
    ax, best = ranking.plot(axes(), top=5, centrality="in_degree"), ranking.to_frame().head(5)
    assert ticks(ax.yaxis) == list(map(str, best.index))
    assert widths(ax) == best["score"].tolist()
    assert widths(ax.figure.axes[1]) == best["in_degree"].tolist()
    assert "5 most influential of 100" in ax.get_title("left")


def test_intervals_belong_to_their_agents(results):
    intervals = results[sc.RankIntervals]
    ends = [segment[:, 0] for segment in intervals.plot(axes()).collections[0].get_segments()]
    np.testing.assert_array_equal(ends, intervals.to_frame()[["score_low", "score_high"]])


def test_a_fit_without_support_says_so_in_the_title():
    noise = np.random.default_rng(0).dirichlet([5, 5], (100, 4))
    fit = sc.fit(sc.Network.ring(4), noise, rng=0)
    assert "do not support" in fit.rank_intervals(resamples=20).plot(axes()).get_title("left")


def test_scores_that_bars_would_hide_are_drawn_as_logarithms():
    ranking = random_model(300, delta=0).rank()
    dots = ranking.plot(axes(), top=300).collections[0].get_offsets()[:, 0]
    np.testing.assert_allclose(dots, np.sort(ranking.log_scores)[::-1] / np.log(10))


def test_a_heat_map_keeps_the_strongest_sources_and_masks_their_own_cells():
    influence = random_model(100).influence()
    ax = influence.plot(axes(), top=4)
    best = np.argsort(influence.matrix.diagonal() - influence.matrix.sum(axis=1))[:4]
    assert ticks(ax.yaxis) == ticks(ax.xaxis) == list(map(str, best))
    cells = ax.images[0].get_array()
    np.testing.assert_array_equal(cells.mask, np.eye(4))
    np.testing.assert_array_equal(cells.data, influence.matrix[np.ix_(best, best)])


def test_the_network_is_sized_by_score_and_keeps_neighbours_near():
    ranking = sc.Model(sc.Network.ring(12), np.linspace(0.1, 0.3, 12), 0.1).rank()
    nodes, order = ranking.plot(axes(), kind="network").collections[1], np.argsort(-ranking.scores)
    assert np.corrcoef(nodes.get_sizes(), ranking.scores[order])[0, 1] == pytest.approx(1)
    points = np.asarray(nodes.get_offsets())[np.argsort(order)]
    near, far = (np.linalg.norm(points - np.roll(points, hops, axis=0), axis=1) for hops in (1, 6))
    assert 2 * near.max() < far.min()


def test_many_agents_become_bands():
    run = sc.simulate(random_model(100).network, sc.Gaussian([[0.5, 0]] * 100), 20, delta=0.1, truth=1, rng=0)
    (median,) = run.plot(axes()).lines
    np.testing.assert_allclose(median.get_ydata(), np.median(run.beliefs[:, :, 1], axis=1))


@pytest.mark.parametrize("size", [1, 40])
def test_a_network_without_influence_still_plots(size):
    model = sc.Model(sc.Network(np.eye(size)), 0.1, 0.1)
    for result in (model.rank(), model.influence(), model.strongest_effects(), model.steady_state()):
        for kind in KINDS[type(result)]:
            ax = result.plot(axes(), kind=kind)
            ax.figure.draw_without_rendering()
            assert np.isfinite(ax.axis()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"kind": "pie"}, "'network'"), ({"colour": 1}, "top, centrality"), ({"top": 0}, "top")],
)
def test_bad_options_are_named(results, options, message):
    with pytest.raises(sc.InputError, match=message):
        results[sc.Ranking].plot(axes(), **options)
