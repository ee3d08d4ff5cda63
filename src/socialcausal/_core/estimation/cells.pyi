from socialcausal._base.types import Floats, Integers

def bisect(points: Floats, order: Integers, opens: Integers, most: int) -> None: ...
def centre_links(
    bounds: Integers,
    starts: Integers,
    sources: Integers,
    source_cells: Integers,
    shares: Floats,
    summed: Floats,
    spread: Floats,
    values: Floats,
    out: Floats,
) -> None: ...
