"""pandas, loaded on first use. It takes longer to import than most queries take, and few of them need it."""

import importlib
from typing import TYPE_CHECKING, Any


class _Pandas:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # doctest and inspect probe for these
            raise AttributeError(name)
        return vars(self).setdefault(name, getattr(importlib.import_module("pandas"), name))


if TYPE_CHECKING:
    import pandas as pd
else:
    pd = _Pandas()

__all__ = ["pd"]
