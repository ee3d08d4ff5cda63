from socialcausal._base.types import Floats, Integers

def exchange(rows: Floats, kept: Floats, slots: Integers, is_new: Integers) -> None: ...
def row_totals(
    rows: Floats,
    own: Integers,
    members: Integers,
    shares: Floats,
    log_unit: float,
    in_logs: bool,
    falls_only: bool,
    out: Floats,
) -> None: ...
