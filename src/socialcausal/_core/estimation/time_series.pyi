from typing import Any

from socialcausal._base.types import Floats, Integers

def transpose(logs: Floats, series: Floats, posted: Any, first: int) -> int: ...
def carry(
    series: Floats,
    posted: Any,
    posts: Integers,
    firsts: Integers,
    means: Floats,
    spread: Floats,
    jumps: Floats,
) -> None: ...
def predict_gaps(
    series: Floats,
    gaps: Any,
    start: int,
    stop: int,
    agents: Integers,
    starts: Integers,
    sources: Integers,
    weights: Floats,
    intercepts: Floats,
) -> None: ...
def add_voices(series: Floats, posted: Any, means: Floats, voices: Floats, out: Floats) -> None: ...
