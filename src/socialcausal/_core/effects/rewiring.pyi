from socialcausal._base.types import Floats, Integers

def split_links(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    places: Integers,
    cut: Integers,
    starts: Integers,
    columns: Integers,
    weights: Floats,
) -> None: ...
