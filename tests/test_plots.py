import importlib
import inspect
import io
import json
import pkgutil
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import socialcausal as sc
from socialcausal._base.result import Result
from socialcausal.output import families, plots, report

for family in families.FAMILIES.values():
    importlib.import_module(f"{plots.__name__}.{family}")
KINDS = {cls: kinds for cls, kinds in plots.KINDS.items() if issubclass(cls, Result)}
EXPORTED = [getattr(module, name) for module in (sc, sc.bots) for name in module.__all__]
EXPORTED = [
    x for x in EXPORTED if isinstance(x, type) and issubclass(x, Result) and not inspect.isabstract(x)
]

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
    net = net.with_attributes({NAMES[0]: dict(zip(NAMES, [*NAMES[:2], *NAMES[:2], None], strict=True))})
    model, first = sc.Model(net, np.linspace(0.1, 0.5, 5), 0.2), NAMES[0]
    run = sc.simulate(net, sc.Gaussian([[0, 0.5]] * 5), 100, delta=0.2, rng=0)
    days = np.datetime64("2024-01-01") + np.arange(3)
    fit = sc.fit(net, run, rng=0)
    episodes = sc.read_episodes(np.random.default_rng(0).normal(size=(6, 3, 5)), user=NAMES)
    learned = sc.fit_episodes(net, episodes)
    made = [
        *(episodes, learned, learned.rank(), learned.influence(), learned.forecast(net, episodes)),
        *(model.rank(), model.influence(), model.strongest_effects(), model.steady_state(), run),
        sc.read_posts([(name, str(day), 0.7) for name in NAMES for day in days], net),
        *(
            fit,
            fit.rank_intervals(resamples=20),
            fit.influence_intervals(resamples=20),
            fit.influence_by(first, resamples=20),
            sc.compare(fit, fit, resamples=20),
            sc.gcl(net, run, 0.2),
        ),
        *(model.intervene([first], horizon=5), model.dose_response(first), model.exposure(first)),
        *(model.sensitivity(), model.influence_by(first), model.ban(NAMES[:3], 2)),
        sc.FriedkinJohnsen(net, np.arange(5), 0.5).steady_state(),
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


@pytest.mark.parametrize("cls", EXPORTED)
def test_every_exported_result_has_a_view_with_a_title_and_a_chart(results, cls, tmp_path):
    sc.write_report(results[cls], tmp_path / "out.html")
    assert cls in report.view.registry
    content = json.loads(re.search('/json">(.*?)</script>', (tmp_path / "out.html").read_text("utf-8"))[1])
    assert " " in content["title"]
    assert content["sections"][content["leading"]]["kind"] in ("Bars", "Lines")
    assert "Model: " not in content["finding"]


@pytest.mark.parametrize("cls", EXPORTED)
def test_a_results_family_is_the_module_that_serves_it(results, cls, monkeypatch):
    families.load_family(report.__name__, results[cls])
    loaded = []
    monkeypatch.setattr(families.importlib, "import_module", loaded.append)
    for package in (report, plots):
        families.load_family(package.__name__, results[cls])
    assert loaded == [report.view.dispatch(cls).__module__, *{x.__module__ for x in KINDS[cls].values()}]


def test_a_users_own_result_has_a_plain_page(tmp_path):
    class Tally(sc.Result):
        def summary(self):
            return "Three."

        def to_frame(self):
            return pd.DataFrame({"count": [3]})

    sc.write_report(Tally(), tmp_path / "out.html")
    assert "<h1>Tally</h1>" in (tmp_path / "out.html").read_text("utf-8")
    with pytest.raises(sc.InputError, match="no plot of a Tally"):
        Tally().plot(axes())


@pytest.mark.parametrize("options", [{"threads": 0}, {"progress": "yes"}])
def test_a_reports_options_are_checked(results, tmp_path, options):
    with pytest.raises(sc.InputError, match=f"{next(iter(options))} must be"):
        sc.write_report(results[sc.Posts], tmp_path / "out.html", **options)


@pytest.mark.parametrize("cls", [cls for cls in KINDS if cls.__module__.startswith("socialcausal.model")])
def test_the_link_names_the_outcome(results, cls, monkeypatch, tmp_path):
    monkeypatch.setattr(type(results[cls].model.link), "noun", "opinion")
    sc.write_report(results[cls], tmp_path / "out.html")
    assert "belief in the truth" not in (tmp_path / "out.html").read_text("utf-8")
    for kind in KINDS[cls]:
        figure = results[cls].plot(axes(), kind=kind).figure
        assert not [text for text in figure.findobj(Text) if "the truth" in text.get_text()]


def curves(ax):
    """The heights of each line, by its name in the legend."""
    legend, found = ax.get_legend(), {}
    for key, name in zip(legend.legend_handles, legend.get_texts(), strict=True):
        style = (key.get_color(), key.get_linestyle(), key.get_linewidth())
        alike = [x for x in ax.lines if (x.get_color(), x.get_linestyle(), x.get_linewidth()) == style]
        found[name.get_text()] = list(alike[0].get_ydata())
    return found


@pytest.mark.parametrize(
    ("ask", "column"),
    [
        (lambda m: m.intervene([3, 4], [0.999, 0.001]), "effect"),
        (lambda m: m.exposure(3), "effect"),
        (lambda m: m.susceptibility(), "exposure"),
        (lambda m: m.remove([3]), "effect"),
    ],
)
def test_a_what_if_plot_has_the_largest_values_beside_all_sizes(ask, column):
    result = ask(random_model(25))
    values = pd.Series(getattr(result, column), result.agents)
    values = -values[~result.pinned] if hasattr(result, "pinned") else values  # a gain is drawn as one
    values = values.sort_values(key=abs, ascending=False)
    ax = result.plot(axes(), top=4)
    assert ticks(ax.yaxis) == list(map(str, values.index[:4]))
    assert widths(ax) == values.tolist()[:4]
    np.testing.assert_allclose(10 ** ax.figure.axes[1].lines[0].get_ydata(), values[values != 0].abs())


def test_a_curve_follows_the_mean_and_the_watched_agents():
    result = random_model(25).intervene([3], horizon=6, recovery=4, watch=[7, 5])
    ax = result.plot(axes())
    drawn = curves(ax)
    assert drawn["mean of the others"] == result.curve.tolist()
    assert [drawn["7"][6], drawn["5"][6]] == pytest.approx(result.effect[[7, 5]])
    assert list(ax.lines[-1].get_xdata()) == [6, 6]


def test_doses_are_drawn_in_order():
    result = random_model(25).dose_response(3, [0.9, 0.1, 0.5], [7, 5])
    ax = result.plot(axes())
    rows = result.matrix[[1, 2, 0]]
    assert list(ax.lines[-1].get_xdata()) == [0.1, 0.5, 0.9]
    assert curves(ax) == {
        "mean": pytest.approx(rows.mean(axis=1)),
        "7": list(rows[:, 0]),
        "5": list(rows[:, 1]),
    }


def test_picks_show_the_total_or_the_share_undone_so_far():
    model = random_model(25)
    choice, defence = model.choose(3), model.defend([3], 3)
    ax = choice.plot(axes())
    assert ticks(ax.yaxis) == list(map(str, choice.chosen))
    assert widths(ax) == pytest.approx([model.intervene(choice.chosen[:n]).total for n in (1, 2, 3)])
    assert widths(defence.plot(axes())) == pytest.approx(100 * (1 - defence.totals[1:] / defence.totals[0]))


def test_the_bots_plots_follow_each_mean_belief():
    net, bots = random_model(8).network, {2: 1, 5: 3}
    expected = sc.bots.expected_belief(net, bots, accounts=[0], record="all")
    free = {"without bots": list(expected.bot_free)}
    agents = {str(k): list(expected.beliefs[:, k]) for k in range(1, 8)}
    assert curves(expected.plot(axes())) == {**free, "mean": list(expected.mean), **agents}

    runs = sc.bots.simulate(net, bots, replicates=3, rng=0)
    means = {"one run": list(runs.mean[0]), "mean of all runs": list(runs.mean.mean(axis=0))}
    assert curves(runs.plot(axes())) == free | means

    comparison = sc.bots.compare(net, 3, rng=0)
    methods = {x: sc.bots.expected_belief(net, comparison.placement(x)).mean for x in comparison.methods}
    assert curves(comparison.plot(axes())) == free | {x: pytest.approx(mean) for x, mean in methods.items()}

    defence = sc.bots.shield(net, bots, 1)
    assert curves(defence.plot(axes())) == free | {
        "defended": list(defence.after),
        "undefended": list(defence.before),
    }


def test_the_bots_exposure_shows_the_largest_losses():
    exposure = sc.bots.exposure(random_model(25).network, {2: 1, 5: 3}, accounts=[0])
    ax, worst = exposure.plot(axes(), top=4), np.argsort(-exposure.loss)[:4]
    assert ticks(ax.yaxis) == list(map(str, worst))
    assert widths(ax) == exposure.loss[worst].tolist()
    assert "4 most exposed of 24" in ax.get_title("left")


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
    np.testing.assert_array_equal(ends, intervals.to_frame()[["air_low", "air_high"]])


def test_a_fit_without_support_says_so_in_the_title():
    noise = np.random.default_rng(0).dirichlet([5, 5], (100, 4))
    fit = sc.fit(sc.Network.ring(4), noise, rng=0)
    for result in fit, fit.rank_intervals(resamples=20), fit.model.rank(), fit.model.intervene(0):
        assert not result.supported and "this may be noise" in result.plot(axes()).get_title("left")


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


@pytest.mark.parametrize(
    "ask", [lambda m: m.rank(), lambda m: m.exposure(0), lambda m: m.choose(8), lambda m: m.defend([0], 8)]
)
def test_the_groups_legend_stays_within_the_figure(ask):
    model, names = random_model(200), ["Christian Democratic Union", "Greens"]
    net = model.network.with_attributes({"party": {k: names[k % 2] for k in range(200)}})
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    ask(model.replace(network=net)).plot(figure.add_subplot())
    figure.draw_without_rendering()
    (legend,) = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    assert legend.get_title().get_text() == "party"
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())


def test_many_moved_agents_are_counted_by_size_side_and_group():
    model = random_model(200)
    net = model.network.with_attributes({"party": {k: "ab"[k % 2] for k in range(200)}})
    result = model.replace(network=net).intervene(range(10), [0.001, 0.999])
    ax, others = result.plot(axes()), result.to_frame().query("not pinned")
    assert sum(widths(ax)) == -len(others)
    assert ticks(ax.yaxis)[0] == "0.3 or more"
    assert widths(ax)[0] == -len(others.query("party == 'a' and effect >= 0.3"))
    assert f"{len(others.query('before > 0.5 > after'))} changed side" in ax.get_title("left")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b"]
