from typing import final

from socialcausal._base.types import Floats, Integers

def seated_links(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    starts: Integers,
    agents: Integers,
    counts: Integers,
    sources: Integers,
    weights: Floats,
) -> int: ...

@final
class RoundWalker:
    def __init__(
        self, starts: Integers, everyone: Integers, link_starts: Integers, sources: Integers, weights: Floats
    ) -> None: ...
    def first_gaps(
        self, first: int, last: int, x: Floats, voice: Floats, gap: Floats, crowd: Floats
    ) -> None: ...
    def add_grams(
        self, first: int, last: int, x: Floats, voice: Floats, moves: Floats, units: Integers, grams: Floats
    ) -> None: ...
    def moves(
        self,
        first: int,
        last: int,
        x: Floats,
        voice: Floats,
        units: Integers,
        coefficients: Floats,
        out: Floats,
    ) -> None: ...
    def run(
        self,
        first: int,
        last: int,
        x: Floats,
        voice: Floats,
        units: Integers,
        coefficients: Floats,
        openness: Floats,
        outside: Integers,
        limit: float,
    ) -> None: ...
    def speaker_scores(
        self,
        first: int,
        last: int,
        x: Floats,
        residuals: Floats,
        extra: Floats,
        scores: Floats,
        information: Floats,
    ) -> None: ...
