from typing import final

from socialcausal._base.types import Floats, Integers

@final
class Sample:
    def __init__(self, series: Floats, usable: Integers, steps: Integers, max_sources: int) -> None: ...

def pool(sample: Sample, agents: Integers, sources: Integers, variance: Floats, out: Floats) -> None: ...
def solve_gram(gram: Floats, cap: float, weights: Floats) -> bool: ...
def regress(
    sample: Sample,
    agents: Integers,
    starts: Integers,
    sources: Integers,
    variance: Floats,
    prior: Floats,
    ridges: Floats,
    cap: float,
    weights: Floats,
    intercepts: Floats,
) -> int: ...
def add_errors(
    series: Floats,
    usable: Integers,
    first: int,
    agents: Integers,
    starts: Integers,
    sources: Integers,
    weights: Floats,
    intercepts: Floats,
    out: Floats,
) -> None: ...
