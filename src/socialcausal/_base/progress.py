"""Progress bars. Everywhere, `progress=None` shows one on a terminal once a job proves slow."""

import sys
import time
from typing import Any, Self

PATIENCE_SECONDS = 1.0


class Progress:
    """Counts finished work, and draws a bar on stderr when `show` asks for one."""

    def __init__(self, total: float, label: str, show: bool | None) -> None:
        self._total, self._label, self._done = total, label, 0.0
        self._wanted = bool(sys.stderr and sys.stderr.isatty()) if show is None else show
        self._due = time.monotonic() + (0.0 if show else PATIENCE_SECONDS)
        self._bar: Any = None

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._wanted and time.monotonic() >= self._due:
            from tqdm import tqdm

            layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(
                total=self._total, initial=self._done, desc=self._label, leave=False, bar_format=layout
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
