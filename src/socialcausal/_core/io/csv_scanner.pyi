from typing import final

from socialcausal._base.types import Floats, Integers

@final
class CsvScanner:
    offset: int
    stop: int
    empty_rows: int
    def __init__(
        self,
        data: bytes,
        offset: int,
        stop: int,
        separator: str,
        width: int,
        columns: Integers,
        numeric_ids: bool,
        wary: bool,
    ) -> None: ...
    def scan(
        self, codes: Integers, values: Floats | None = None, kind: str | None = None, beside: int = -1
    ) -> int: ...
    def absorb(self, other: CsvScanner, old: Integers, new: Integers) -> None: ...
    def texts(self) -> str: ...
