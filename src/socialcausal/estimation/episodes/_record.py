"""An `EpisodeFit` as the flat values that `_archive` stores, and back."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from socialcausal._base.evidence import Evidence
from socialcausal.estimation._archive import require_indices
from socialcausal.estimation.episodes._seating import Seating

if TYPE_CHECKING:
    from socialcausal.estimation.episodes.fitted import EpisodeFit

# The fields whose own fields are stored.
NESTED: dict[str, Any] = {"evidence": Evidence, "seating": Seating}


def record_of(fit: "EpisodeFit") -> dict[str, Any]:
    values = {x.name.lstrip("_"): getattr(fit, x.name) for x in fields(fit)}
    for name in NESTED:
        values |= values.pop(name)._asdict()
    return values


def fields_of(cls: "type[EpisodeFit]", values: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `EpisodeFit`."""
    seats = len(values["sitters"])
    require_indices(values["sitters"], len(values["agents"]))
    require_indices(values["sources"], seats)
    require_indices(values["starts"], seats, ascending=True)
    require_indices(values["link_starts"], len(values["sources"]), ascending=True)
    values = values | {name: kind(*(values[x] for x in kind._fields)) for name, kind in NESTED.items()}
    return {x.name: values[x.name.lstrip("_")] for x in fields(cls)}
