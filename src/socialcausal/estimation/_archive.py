"""Named values in an .npz file without pickles. docs/saving.md gives the format."""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from socialcausal._base.files import replacing
from socialcausal._base.labels import label_array
from socialcausal._base.types import FilePath
from socialcausal.errors import InputError

FORMAT, VERSION = "socialcausal fit", 1
Loaded = TypeVar("Loaded")


def write(path: FilePath, kind: str, values: Mapping[str, Any]) -> None:
    """Numbers and arrays of them stay arrays. Everything else goes into one JSON object, the header."""
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "kind": kind, "values": {}, "labels": {}}
    arrays = {}
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.dtype == object:
            header["labels"][name] = value.tolist()
        elif isinstance(value, np.ndarray | np.number | float):
            arrays[name] = value
        else:
            header["values"][name] = value
    text = np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8)
    with replacing(Path(path)) as file:
        np.savez(file, header=text, **arrays)  # type: ignore[arg-type]


def read(path: FilePath, builders: Mapping[str, Callable[[dict[str, Any]], Loaded]]) -> Loaded:
    """Give the values to the builder for the file's kind, which raises `ValueError` if they do not fit."""
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not a saved fit; make one with fit.save or --save")
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                header = json.loads(archive["header"].tobytes()) if "header" in archive else {}
                _require_ours(path, header)
                values = {name: x if (x := archive[name]).ndim else x.item() for name in archive}
            del values["header"]
            values |= {name: _tuples(x) for name, x in header["values"].items()}
            values |= {name: label_array(_tuples(x)) for name, x in header["labels"].items()}
            return builders[header["kind"]](values)
        except _Foreign as error:
            raise InputError(*error.args) from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            ValueError,
            TypeError,
        ) as error:
            raise InputError(f"{path} is cut short or damaged ({error}); copy or save it again") from error


class _Foreign(Exception):
    """The file is whole, and not for this release."""


def _require_ours(path: FilePath, header: object) -> None:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _Foreign(f"{path} is an archive of something else, not a saved fit")
    if header["version"] > VERSION:
        cause = f"{path} has format version {header['version']}, and this release reads up to {VERSION}"
        raise _Foreign(cause, "; upgrade socialcausal")


def _plain(value: object) -> object:
    if isinstance(value, np.number | np.bool_):
        return value.item()
    raise InputError(
        f"the label {value!r} cannot be saved without a pickle; use text, numbers or tuples of them"
    )


def _tuples(value: Any) -> Any:
    """JSON has turned every tuple into a list."""
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def require_indices(values: Any, stop: int, *, ascending: bool = False) -> None:
    """The kernels trust their indices. With `ascending`, these are offsets from 0 to `stop`."""
    if values.dtype.kind not in "iu" or (
        values.size and not 0 <= values.min() <= values.max() < stop + ascending
    ):
        raise ValueError("an index is out of range")
    if ascending and ((np.diff(values.ravel()) < 0).any() or values.flat[0] or values.flat[-1] != stop):
        raise ValueError("offsets are out of order")
