"""Anderson's acceleration of a fixed-point iteration on long vectors."""

import numpy as np

from socialcausal._base.types import Floats

HISTORY = 6  # steps that it combines


class Anderson:
    """Keeps the changes from step to step. They only guide the next one, so single precision will do."""

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats] | None = None
        self._count = 0

    def next(self, image: Floats, residual: Floats) -> Floats:
        """The mix of the images so far whose residuals, mixed alike, are least."""
        last, self._last = self._last, (image, residual)
        if last is None:
            self._images, self._residuals = np.empty((2, HISTORY, len(image)), np.float32)
            return image
        row, self._count = self._count % HISTORY, self._count + 1
        change = residual - last[1]
        length = np.linalg.norm(change) + 1e-30
        self._residuals[row], self._images[row] = change / length, (image - last[0]) / length
        changes = self._residuals[: self._count]
        mix = np.linalg.lstsq(changes @ changes.T, changes @ residual.astype(np.float32), rcond=1e-6)[0]
        return image - mix @ self._images[: self._count]
