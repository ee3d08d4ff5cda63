"""Writes docs/real-people.md: episodes on two published experiments, and on simulations."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from conftest import DATA
from scipy import stats

import socialcausal as sc

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import episode_scenarios as scenarios  # noqa: E402

SHAMS, RUNS, DELTA = 100, 300, 0.1
KEYS = ["episode", "user"]


def read(table, **how):
    return sc.read_episodes(table, score="response_*", scale="log", **how)


def becker():
    table = pd.read_csv(DATA / "experiments/becker2017.csv").rename(columns={"subject_id": "user"})
    table["episode"] = table.groupby(["group_number", "task"]).ngroup()
    links = pd.read_csv(DATA / "experiments/becker2017-links.csv")
    arms = [table[table["network"] == name] for name in ("Decentralized", "Centralized", "Solo")]
    return sc.Network.from_edges(links["follower"], links["followee"], "follows"), *arms


def logs(result):
    """A row for each seat, and a column for each round."""
    return np.log(result.to_frame().pivot(index=KEYS, columns="round", values="score"))


def standardized(values, seen):
    """In units of the scaled MAD about the median of the first answers in `seen`."""
    first = seen[0].groupby("episode")
    spread = 1.4826 * (seen[0] - first.transform("median")).abs().groupby("episode").transform("median")
    centred = values.reindex(seen.index).sub(first.transform("median"), axis=0)
    return centred.div(spread, axis=0).clip(-4, 4)


def relative_error(forecast, seen):
    """Of the last round, over that of "no change"."""
    last = seen.columns[-1]
    return ((forecast[last] - seen[last]) ** 2).sum() / ((seen[0] - seen[last]) ** 2).sum()


def held_out(net, table, column, **how):
    """Each part's forecast by a fit to the other parts."""
    parts = [(rest, table[~table.index.isin(rest.index)]) for _, rest in table.groupby(column)]
    fits = [(sc.fit_episodes(net, read(rest)), read(part)) for part, rest in parts]
    return pd.concat([logs(fit.forecast(net, part, **how)) for fit, part in fits])


def default_model(net, seen, held=()):
    """The averaging rule with self-loops and δ = 0.1, where each agent's evidence is its first answer."""
    parts = []
    for episode, first in seen[0].dropna().groupby("episode"):
        users = first.index.get_level_values("user")
        weights = net.listening[net.positions(users)][:, net.positions(users)].toarray()
        weights[users.isin(held)] = np.eye(len(users))[users.isin(held)]
        weights /= weights.sum(axis=1, keepdims=True)
        rounds = [first.to_numpy()]
        for _ in seen.columns[1:]:
            rounds.append(weights @ ((1 - DELTA) * rounds[-1] + DELTA * rounds[0]))
        parts.append(
            pd.DataFrame(np.transpose(rounds), pd.MultiIndex.from_product([[episode], users], names=KEYS))
        )
    return pd.concat(parts).reindex(seen.index)


def hub_effect(values, seen, hubs):
    """The regression, over episodes, of the audience's shift on the hub's first gap; and the shifts."""
    is_hub = seen.index.get_level_values("user").isin(hubs)
    audience = ~is_hub & seen[[0, 2]].notna().all(axis=1)
    start = seen[0][audience].groupby("episode").mean()
    gaps = (seen[0][is_hub].droplevel("user") - start).dropna()
    shifts = (values[2][audience].groupby("episode").mean() - start)[gaps.index]
    return stats.linregress(gaps, shifts), shifts


def interval(fit):
    return "{:.2f} ({:.2f} to {:.2f})".format(fit.peer_weight, *fit.peer_interval)


def on_the_lattice(net, lattice):
    fit, answers = sc.fit_episodes(net, read(lattice)), logs(read(lattice))
    seen, place = standardized(answers, answers), lattice.groupby("group_number")["episode"].rank("dense")
    forecasts = {
        "by_group": held_out(net, lattice, "group_number"),
        "by_task": held_out(net, lattice, place),
        "by_task_pooled": held_out(net, lattice, place, personal=False),
    }
    found = {name: relative_error(standardized(x, answers), seen) for name, x in forecasts.items()}
    found |= {name.replace(" ", "_"): x / fit.errors["no change"] for name, x in fit.errors.items()}
    shifts = np.corrcoef(fit.forecast_shifts[:, 0], fit.seen_shifts[:, 0])[0, 1]
    default = relative_error(default_model(net, seen), seen)
    return fit, found | {
        "lattice_weight": interval(fit),
        "lattice_default": default,
        "lattice_shifts": shifts,
    }


def on_the_star(fit, net, star):
    episodes, hubs = read(star), star.loc[star["is_central"].astype(bool), "user"].unique()
    answers, forecast = logs(episodes), fit.forecast(net, episodes)
    seen = standardized(answers, answers)
    observed, shifts = hub_effect(seen, seen, hubs)
    found = {"seen": observed.slope, "seen_error": observed.stderr, "stars": len(shifts)}
    forecasts = {
        "fitted": standardized(logs(forecast), answers),
        "fitted_held": standardized(logs(fit.forecast(net, episodes, hubs)), answers),
        "default": default_model(net, seen),
        "default_held": default_model(net, seen, hubs),
    }
    for name, values in forecasts.items():
        line, expected = hub_effect(values, seen, hubs)
        error = relative_error(values, seen)
        found[name] = f"{line.slope:.2f} | {np.corrcoef(expected, shifts)[0, 1]:.2f} | {error:.2f}"
    redrawn = (dataclasses.replace(fit, coefficients=x).forecast(net, episodes) for x in fit.draws)
    slopes = [hub_effect(standardized(logs(x), answers), seen, hubs)[0].slope for x in redrawn]
    found["slope_low"], found["slope_high"] = np.quantile(slopes, [0.05, 0.95])
    of_hubs = answers[answers.index.get_level_values("user").isin(hubs)].droplevel("user")
    firm = seen.loc[of_hubs.index[of_hubs[0] == of_hubs[1]]]
    found |= {"firm": hub_effect(firm, firm, hubs)[0], "firms": (of_hubs[0] == of_hubs[1]).sum()}
    for name in ("fitted_held", "default_held"):
        found[f"firm_{name}"] = hub_effect(forecasts[name].reindex(firm.index), firm, hubs)[0].slope
    both = forecast.to_frame().merge(episodes.to_frame(), on=[*KEYS, "round"]).query("round > 0")
    found["covered"] = both["score_y"].between(both["score_low"], both["score_high"]).mean()
    ranks = sc.fit_episodes(None, episodes).rank().to_frame()["group_rank"]
    return found | {"hubs_found": (ranks[hubs] == 1).sum(), "hubs": len(hubs)}


def on_sham_lattices(solo):
    episodes, fits = read(solo), []
    groups = [users.unique() for _, users in solo.groupby("group_number")["user"]]
    links = scenarios.network(scenarios.ring(40), len(groups)).matrix
    for seed in range(SHAMS):
        seats = np.concatenate(list(map(np.random.default_rng(seed).permutation, groups)))
        fits.append(sc.fit_episodes(sc.Network(links, seats), episodes, seed))
    weights = [fit.peer_weight for fit in fits]
    return {
        "shams": sum(x.supported for x in fits),
        "sham": f"{np.mean(weights):.2f} ± {np.std(weights):.2f}",
    }


def on_complete_groups():
    table = pd.read_csv(DATA / "experiments/lorenz2011.csv")
    keys = {"user": ["session", "subject_id"], "episode": ["session", "task"]}
    fit = sc.fit_episodes(None, read(table, control={"network": "Solo"}, **keys))
    social = sc.fit_episodes(None, read(table[table["network"] != "Solo"], **keys))
    errors = [fit.errors[name] / fit.errors["no change"] for name in ("with peers", "without peers")]
    found = {"lorenz": f"{fit.verdict} | {interval(fit)}", "lorenz_errors": errors}
    return found | {"lorenz_social": social.verdict, "lorenz_naive": social.peer_weight}


def camps(rng):
    """Two camps sit apart on the ring, and start apart."""
    return {"first": rng.normal(size=(12, 4, 20)) + np.repeat([-1, 1], 10)}


SIMULATIONS = {
    "12 rings of 20 people, 4 tasks, 3 rounds": {},
    "6 rings": {"groups": 6},
    "1 ring, 10 tasks": {"groups": 1, "tasks": 10},
    "50 rings of 5": {"links": scenarios.ring(5, 1), "groups": 50},
    "stars": {"links": scenarios.star(20), "news": 0.1},
    "complete groups of 12, half the tasks solo": {"links": scenarios.complete(12), "controls": True},
    "2 rounds": {"rounds": 2},
    "8 rounds": {"rounds": 8},
    "news that moves a whole episode": {"news": 0.3},
    "openness from 0.3 to 1.7": {"openness": np.linspace(0.3, 1.7, 20)},
    "1% of answers recorded 1,000 times too large": {"spoil": scenarios.with_outliers},
    "10% of answers heard but not recorded": {"spoil": scenarios.with_gaps},
    "10% of answers never given": {"silent": 0.1},
}


def on_simulations():
    rows, seeds = [], [np.random.default_rng(seed) for seed in range(RUNS)]
    for name, how in SIMULATIONS.items():
        real, null = (
            [sc.fit_episodes(*scenarios.experiment(x, weight=w, **how)) for x in seeds] for w in (0.3, 0)
        )
        tested = [fit for fit in real if fit.verdict != "not testable"]
        covered = np.mean([fit.peer_interval[0] < 0.3 < fit.peer_interval[1] for fit in tested])
        found, claimed = (np.mean([fit.supported for fit in fits]) for fits in (real, null))
        mean = np.mean([fit.peer_weight for fit in real])
        rows.append(f"| {name} | {mean:.3f} | {covered:.0%} | {found:.0%} | {claimed:.1%} |")
    split = [sc.fit_episodes(*scenarios.experiment(x, weight=0, **camps(x))).verdict for x in seeds]
    leaders = [
        np.mean([sc.fit_episodes(None, scenarios.debate(x, tasks)).rank().ranks[2] == 1 for x in seeds])
        for tasks in (1, 3, 20)
    ]
    return {"simulations": "\n".join(rows), "camps": split.count("not testable") / RUNS, "leaders": leaders}


PAGE = """# Does it work on real people?

`fit_episodes` was run on two published experiments in which people guessed quantities, saw others' guesses, and guessed
again. `python bench/study_episodes.py` writes this page, from the data in `SOCIALCAUSAL_DATA`. The model is described in
[episodes](episodes.md). Answers are in logs, and intervals are 90% ones.

| experiment | design |
|---|---|
| Becker, Brackbill and Centola, PNAS 2017 | 34 groups of 40, three rounds. 13 groups sat on a lattice in which each heard four others, 13 on a star around one hub, and 8 heard nobody. The lattices' links were solved for from the means that people were shown. |
| Lorenz, Rauhut, Schweitzer and Helbing, PNAS 2011 | 12 sessions of 12, five rounds. Everyone heard everyone or, in a third of the tasks, nobody. |

The **default model** is Kayaalp and Sayed's with nothing fitted: equal weights with self-loops and δ = {DELTA}, with each
agent's first answer as its evidence. An **error** is a mean squared error over that of "no change", so 1 is no use. It is
in each episode's scaled MADs about its first median, clipped at 4.

## Forecasting a rewiring that was really run

The model was fitted to the lattice groups alone. It then forecast the third answers of the star groups, who were other
people, from their first. The slope is how far the audience shifts for each unit of the hub's first gap from it, over {stars}
episodes, and r is the correlation of forecast and seen shifts.

| | slope | r | error of third answers |
|---|--:|--:|--:|
| seen, with its standard error | {seen:.2f} ± {seen_error:.2f} | | |
| fitted model | {fitted} |
| fitted model, hub pinned | {fitted_held} |
| default model | {default} |
| default model, hub pinned | {default_held} |

The fitted slope's interval is {slope_low:.2f} to {slope_high:.2f}. The intervals for single answers held {covered:.0%} of them. The real hubs were free to
move. The rows with a pinned hub are each model's causal effect, which is what its rankings rest on.

Without the graph, `rank()` puts the true hub first in {hubs_found} of {hubs} star groups.

## Held-out people on the lattice

The peer weight is {lattice_weight}.

| error | of the next answer | of the third, from the first |
|---|--:|--:|
| default model | | {lattice_default:.3f} |
| regression to the mean alone, groups held out | {without_peers:.3f} | |
| fitted model, groups held out | {with_peers:.3f} | {by_group:.3f} |
| fitted model with each person's traits, tasks held out | {with_openness:.3f} | {by_task:.3f} |

The first column is `fit.errors`, whose only trait is openness. The second uses persuasiveness too.

## Where there is no influence, or no way to tell

| data | verdict | peer weight |
|---|---|---|
| Becker's solo groups, on {SHAMS} random sham lattices | supported on {shams} | {sham} (mean and deviation) |
| Lorenz, with the solo tasks as controls | {lorenz} |
| Lorenz, without them | {lorenz_social} | the whole pull is {lorenz_naive:.2f} |

## Simulations

People close 0.3 of the gap, or none of it, and also move toward the truth. Each row changes the first, and has {RUNS} runs
of each kind.

| design | mean estimate of 0.3 | interval covers | found | claimed where there is none |
|---|--:|--:|--:|--:|
{simulations}

Where two camps sit apart and start apart, {camps:.0%} of runs are "not testable". In a debate of five with one dominant leader
and no graph, the leader ranks first in {leaders[0]:.0%} of runs with one question, {leaders[1]:.0%} with three and {leaders[2]:.0%} with twenty.

## What failed

- **Pins.** No hub was really pinned, and no extremist was planted. The nearest test is the {firms} episodes in which the hub
  happened to repeat its first answer. There the slope was {firm.slope:.2f} ± {firm.stderr:.2f}, and pinning the hub forecasts {firm_fitted_held:.2f} (the default
  model, {firm_default_held:.2f}). Take the effect of a pin as likely to be on the high side.
- **Where a whole group goes.** On the lattice, the forecast shift of an episode's mean has r = {lattice_shifts:.2f} with the seen one. Groups
  drift for reasons that first answers do not show, and the intervals of `means()` leave that out.
- **Individuals.** Four or five tasks say little about a person: with tasks held out, the third answer's error is {by_task:.3f} with
  traits and {by_task_pooled:.3f} without.
- **Complete groups.** In Lorenz's experiment, peers lower the held-out error only from {lorenz_errors[1]:.2f} to {lorenz_errors[0]:.2f}.
- **Small slips.** A wrong record within 4 spreads of the median passes for an answer, which lowers the weight.
- **Reach.** Both experiments are about quantities with a true value, over minutes. The model's terms were chosen with
  Becker's lattice in view, so its errors there are a little flattering. Nothing here tests opinions, long runs or real debates
  between language models.
"""  # noqa: E501


if __name__ == "__main__":
    net, lattice, star, solo = becker()
    fit, found = on_the_lattice(net, lattice)
    found |= on_the_star(fit, net, star) | on_sham_lattices(solo) | on_complete_groups() | on_simulations()
    page = PAGE.format(**found, SHAMS=SHAMS, RUNS=RUNS, DELTA=DELTA)
    (ROOT / "docs/real-people.md").write_text(page, encoding="utf-8")
    print(page)
