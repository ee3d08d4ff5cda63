"""Prints the table of approximate answers in docs/accuracy.md: the worst and the median over the families."""

import graphs
import numpy as np

import socialcausal as sc

SIZE, N, FALSE = 3000, 20, [0.01, 0.99]


def liars(net):
    """20 of the 200 most followed agents."""
    most_followed = np.argsort(-np.bincount(net.listening.indices), kind="stable")[:200]
    return net.agents[np.random.default_rng(0).choice(most_followed, N, replace=False)]


def log_error(found, true):
    counted = true > -np.inf
    return np.abs(found[counted] - true[counted]).mean()


def measures(net):
    model = sc.Model(net, np.random.default_rng(0).uniform(0, 0.2, len(net)), 0.1)

    def both(ask, *arguments):
        return [ask(*arguments, method=method) for method in ("approximate", "exact")]

    found, true = both(model.choose, N)
    yield "`choose`: loss against exact greedy", 1 - found.totals[-1] / true.totals[-1]
    found, true = both(model.defend, liars(net), N, FALSE)
    yield "`defend`: loss against exact greedy", 1 - found.undone[-1] / true.undone[-1]
    found, true = both(model.exposure, net.agents[len(net) // 2])
    yield (
        "`exposure`: mean error",
        log_error(found.log_effect, np.where(true.share > 1e-15, true.log_effect, -np.inf)),
    )
    found, true = both(model.susceptibility)
    yield "`susceptibility`: mean error", log_error(found.log_exposure, true.log_exposure)
    found, true = (abs(x.matrix).sum(axis=1) for x in both(model.strongest_effects))
    yield (
        "`strongest_effects`: mean error in the sum of a list",
        np.abs(found[true > 0] / true[true > 0] - 1).mean(),
    )


if __name__ == "__main__":
    rows = [dict(measures(make(SIZE))) for make in graphs.FAMILIES.values()]
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(f"| {name} | {np.median(values):.2%} | {max(values):.2%} |")
