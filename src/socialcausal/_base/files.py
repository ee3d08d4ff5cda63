"""Writing a file so that it is either whole or as it was."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def require_writable(path: Path) -> None:
    """Raise `OSError` if `replacing(path)` is bound to fail, or would replace a protected file."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "not a regular file; give a file's name", str(path))
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, "its folder does not exist; create it first", str(path))
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "no permission to write there; choose another place", str(path))


@contextmanager
def naming(path: Path | str, draft: Path | None = None) -> Iterator[None]:
    """Put `path` on an error that names no file, as that of a full disk does, or that names its `draft`."""
    try:
        yield
    except OSError as error:
        elsewhere = isinstance(error, ConnectionError | TimeoutError) or error.filename not in (
            None,
            str(draft),
        )
        if elsewhere or error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once the block has finished."""
    require_writable(path)
    target = Path(os.path.realpath(path))  # a symbolic link keeps pointing at the result
    draft = target.with_name(f".socialcausal-{os.urandom(6).hex()}.tmp")
    try:
        with naming(path, draft):
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
