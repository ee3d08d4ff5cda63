from socialcausal._base.types import Floats, Integers

VALUE: int
MAGNITUDE: int
LOG: int
SIGNED_LOG: int

class Step:
    def __init__(self, wrong: int, idle: tuple | None) -> None: ...
    def effects(self, pinned: Floats, change: Floats, out: Floats, form: int) -> None: ...

class Update:
    def __init__(self, step: Step, sources: tuple, targets: tuple, dose: Floats) -> None: ...
    def apply(
        self,
        sources: Integers,
        diagonal: Floats,
        own: Integers,
        out: Floats,
        rows: Integers,
        form: int,
        moderate: bool,
    ) -> list[int]: ...
    def near(
        self, sources: Integers, diagonal: Floats, columns: Floats, bars: Floats, quotas: Integers
    ) -> tuple[Integers, Integers, Floats]: ...
    def ratios(self, source: int, column: Floats, pinned: Floats, change: Floats, lost: Integers) -> None: ...
