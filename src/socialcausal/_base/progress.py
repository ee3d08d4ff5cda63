"""Progress bars. Everywhere, `progress=None` shows one on a terminal once a job proves slow."""

import sys
from typing import Self

DELAY_SECONDS = 1.0


class Progress:
    """Counts finished work, and draws a bar on stderr when `show` asks for one."""

    def __init__(self, total: float, label: str, show: bool | None) -> None:
        self._bar = None
        # A job of one step has nothing to show, and making a bar would take longer than a small one does.
        if show or (show is None and total > 1 and sys.stderr and sys.stderr.isatty()):
            from tqdm import tqdm

            layout, delay = "{desc} {percentage:3.0f}%|{bar}| {remaining} left", 0 if show else DELAY_SECONDS
            self._bar = tqdm(total=total, desc=label, leave=False, delay=delay, bar_format=layout)

    def advance(self, amount: float = 1) -> None:
        if self._bar is not None:
            self._bar.update(amount)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
