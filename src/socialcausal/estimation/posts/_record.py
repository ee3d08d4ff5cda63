"""A `Fit` as the flat values that `_archive` stores, and back."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from socialcausal._base.evidence import Evidence
from socialcausal._base.types import Sparse
from socialcausal.estimation._archive import require_indices
from socialcausal.estimation.posts._panel import Panel
from socialcausal.estimation.posts._sample import Sample
from socialcausal.model.model import Model, mark_fitted
from socialcausal.model.opinions import FriedkinJohnsen
from socialcausal.network.network import derived_network, trusted_network
from socialcausal.network.origin import Origin
from socialcausal.network.weights import require_stochastic

if TYPE_CHECKING:
    from socialcausal.estimation.posts.fitted import Fit

PLAIN = (
    "agents", "steps", "posts", "silent", "constant", "clipped", "p_value", "peer_weight", "peer_interval",
    "detectable", "reliability", "adjusted", "silence",
)  # fmt: skip
CSR = ("data", "indices", "indptr")


def record_of(fit: "Fit", sample: Sample, seed: int) -> dict[str, Any]:
    model, net, panel = fit.model, fit.network, sample.panel
    values = {name: getattr(fit, name) for name in PLAIN} | {
        "evidence": fit.evidence,
        "origin": net.origin and asdict(net.origin),
        "attributes": net.attributes.to_dict("list"),
        "seed": seed,
        "truth": sample.truth,
        "silence_asked": sample.silence,
        "means": sample.means,
        "delta": fit.delta,
        "drive": model.informativeness if isinstance(model, Model) else model.innate,
    }
    for name, links in ("graph", net.listening), ("links", model.network.listening):
        values |= {f"{name}_{part}": getattr(links, part) for part in CSR}
    if panel is not None:
        posted = panel.posted.view(bool)
        values |= {"members": panel.members, "cell_starts": panel.bounds, "noise": panel.noise}
        values |= {"posted": posted, "scores": panel.values.swapaxes(1, 2)[posted]}
    return values


def fields_of(values: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Fit`."""
    agents, origin, truth = values["agents"], values["origin"], values["truth"]
    attributes = {name: np.array(x, object).reshape(len(agents)) for name, x in values["attributes"].items()}
    origin = origin and Origin(**origin | {"notes": tuple(origin["notes"])})
    net = trusted_network(_matrix(values, "graph"), agents, origin, attributes)
    parameters = derived_network(net, _matrix(values, "links")), values["drive"], values["delta"]
    model = (
        FriedkinJohnsen(*parameters) if truth is None else Model(*parameters, 1, truth, effect_on="shared")
    )
    mark_fitted(model, Evidence(*values["evidence"]), net)
    means, panel = values["means"].reshape(len(agents), -1), None
    if "members" in values:
        members, bounds = values["members"], values["cell_starts"]
        require_indices(members, len(agents))
        require_indices(bounds, len(members), ascending=True)
        posted = values["posted"].reshape(len(members), values["steps"]).astype(bool)
        scores = np.zeros((len(members), means.shape[1], values["steps"]))
        scores.swapaxes(1, 2)[posted] = values["scores"]
        noise = values["noise"].reshape(len(members))
        panel = Panel.on(net, members, bounds, scores, posted.view(np.uint8), noise)
    sample = Sample(net, means, panel, truth, values["silence_asked"])
    built = {"model": model, "network": net, "_sample": sample, "_seed": values["seed"]}
    return {name: values[name] for name in PLAIN} | built


def _matrix(values: dict[str, Any], name: str) -> Sparse:
    links = sparse.csr_array(tuple(values[f"{name}_{part}"] for part in CSR), (len(values["agents"]),) * 2)
    links.check_format()
    require_stochastic(links, values["agents"])
    return links
