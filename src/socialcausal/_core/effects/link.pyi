from socialcausal._base.types import Floats, Integers
from socialcausal._effects.link import Baseline

VALUE: int
MAGNITUDE: int
LOG: int
SIGNED_LOG: int

def effects(baseline: Baseline, pinned: Floats, change: Floats, out: Floats, form: int) -> None: ...
def is_moderate(baseline: Floats, y: Floats, dose: Floats) -> bool: ...
def step_totals(
    y: Floats,
    moved: Floats,
    offset: Floats,
    scale: Floats,
    members: Integers,
    watched: Integers,
    sums: Floats,
    paths: Floats,
) -> None: ...
