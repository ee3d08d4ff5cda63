"""Views and plots load by family of results, so that a ranking never waits for the bots or the estimators."""

import importlib

# From where a result is defined to the module, in `report` and in `plots`, that serves it. The first applies.
FAMILIES = {
    "socialcausal.model.ranking": "ranking",
    "socialcausal.model.sensitivity": "ranking",
    "socialcausal.model.banning": "analysis",
    "socialcausal.model.group_effects": "analysis",
    "socialcausal.model.influence": "effects",
    "socialcausal.model.steady_state": "beliefs",
    "socialcausal.model.": "whatif",
    "socialcausal.estimation.episodes.": "episodes",
    "socialcausal.estimation.": "estimation",
    "socialcausal.bots.": "bots",
    "socialcausal.simulation.": "beliefs",
    "socialcausal.readers.": "beliefs",
}


def load_family(package: str, result: object) -> None:
    homes = [cls.__module__ for cls in type(result).__mro__]
    if found := [family for home in homes for prefix, family in FAMILIES.items() if home.startswith(prefix)]:
        importlib.import_module(f"{package}.{found[0]}")
