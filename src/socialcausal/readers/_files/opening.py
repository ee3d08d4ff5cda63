"""From a path or an open file to bytes: out of their archives, within the limits, and decoded."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypedDict

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.threads import cached_property
from socialcausal.errors import InputError, SocialCausalError, TooLargeError, argument, option
from socialcausal.readers._files.log import ReadLog, as_given, listed, quoted

MAX_FILE_BYTES = 8 << 30
MAX_LINE_BYTES = 64 << 20
# Against archive bombs: past the first FREE_EXPANSION bytes, contents may be this many times the file's size.
MAX_EXPANSION = 200
FREE_EXPANSION = 256 << 20
MAX_NESTING = 3
BYTES_PER_READ = 16 << 20
# Memory at the peak of reading, for each byte of text.
BYTES_PER_TEXT_BYTE = 6

# What chardet chooses among. Offered every code page, it gives short Western files the wrong accents.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ": lzma}
ARCHIVE_ERRORS = (zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
DATA_NAME = re.compile(
    r"out\..*|.*\.(csv|tsv|txt|edges|edgelist|mtx|graphml|gexf|gml|net|np[yz]|xlsx|parquet|jsonl?)(\.gz)?",
    re.I,
)
SIDE_NAME = re.compile(r"\.|read.?me|licen[sc]e", re.I)


class FileOptions(TypedDict, total=False):
    """How to read a file. Each is worked out where it is missing or None."""

    separator: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None
    member: str | None
    threads: int | None


class ReadOptions(NamedTuple):
    """`FileOptions`, checked."""

    compute: Compute
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    member: str | None = None

    @classmethod
    def checked(cls, file: FileOptions, progress: bool | None = None) -> "ReadOptions":
        """What every reader makes first, whatever its source."""
        given: dict[str, Any] = dict(file)
        compute = Compute.checked(given.pop("threads", None), progress)
        if unknown := given.keys() - FileOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        options = cls(compute, **given)
        if options.decimal is not None:
            checks.choice(options.decimal, "decimal", (".", ","))
        if not isinstance(options.header, bool | None):
            raise InputError(argument("header"), f" must be True or False, not {options.header!r}")
        return options


class SourceFile:
    """The contents of a file. `kind` is "text", "xlsx", "parquet", "npy" or "npz"."""

    def __init__(self, source: Any, options: ReadOptions, wanted: str) -> None:
        """`wanted` is a pattern for the name of the likeliest file in an archive, or sheet in a workbook."""
        self.options, self._wanted = options, wanted
        self._member, self._encoding = options.member, options.encoding
        name = getattr(source, "name", None) if hasattr(source, "read") else Path(source).name or str(source)
        self.log = ReadLog(Path(name).name if isinstance(name, str) else "the file")
        self._room = MAX_FILE_BYTES
        self.data = self._load(source)
        self._room = max(FREE_EXPANSION, MAX_EXPANSION * len(self.data))
        for _ in range(MAX_NESTING + 1):
            with self.failures("archive", *ARCHIVE_ERRORS, OSError, EOFError, ValueError, RuntimeError):
                if kind := self._unpack():
                    break
        else:
            raise self.log.error(f"archives are nested more than {MAX_NESTING} deep; unpack them first")
        self.kind = kind
        if self._member is not None and kind not in ("xlsx", "npz"):
            problem = " names a file in an archive or a sheet, and this is neither"
            raise self.log.error(option("member"), problem)
        if self.data.startswith(OLD_EXCEL):
            cause = "this is an old or locked Excel file"
            raise self.log.error(cause, "; save it as xlsx or CSV, without a password")

    def _load(self, source: Any) -> bytes:
        try:
            if hasattr(source, "read"):
                return self._read(source)
            with Path(source).expanduser().open("rb") as stream:
                self.admit(size := os.fstat(stream.fileno()).st_size)
                return stream.read() if size else self._read(stream)  # a pipe has no size
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {source}: {getattr(error, 'strerror', None) or error}") from None

    def admit(self, size: int) -> None:
        """Refuse contents of this many bytes if they pass a limit."""
        name = self.log.source
        if size > MAX_FILE_BYTES:
            raise TooLargeError(f"{name} holds more than the limit of {MAX_FILE_BYTES >> 30} GiB")
        if size > self._room:
            cause = f"{name} expands to over {MAX_EXPANSION} times its size"
            raise TooLargeError(cause, "; if you trust it, unpack it first")
        require_memory(BYTES_PER_TEXT_BYTE * size, f"reading {name}", "use a part of it, or a larger machine")

    def _read(self, stream: Any) -> bytes:
        blocks, size = [], 0
        while block := stream.read(BYTES_PER_READ):
            if isinstance(block, str):
                block, self._encoding = block.encode(), "utf-8"
            blocks.append(block)
            self.admit(size := size + len(block))
        return b"".join(blocks)

    def _unpack(self) -> str | None:
        """The kind of the data, or None after taking one layer of packing off them."""
        stream = io.BytesIO(self.data)
        for magic, compression in COMPRESSIONS.items():
            if re.match(magic, self.data):
                self.data = self._read(compression.open(stream))
                return None
        if self.data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in self.data[:257]:
            with tarfile.open(fileobj=stream) as bundle:
                name = self._choose_file([entry.name for entry in bundle if entry.isfile()])
                self.data = self._read(bundle.extractfile(name))
            return None
        if self.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = zipfile.ZipFile(stream)
            sizes = {entry.filename: entry.file_size for entry in archive.infolist() if not entry.is_dir()}
            if "xl/workbook.xml" in sizes or (sizes and all(name.endswith(".npy") for name in sizes)):
                self.admit(sum(sizes.values()))
                return "xlsx" if "xl/workbook.xml" in sizes else "npz"
            self.admit(sizes[name := self._choose_file(list(sizes))])
            self.data = self._read(archive.open(name))
            return None
        if self.data.startswith(b"\x93NUMPY"):
            return "npy"
        return "parquet" if self.data.startswith(b"PAR1") and self.data.endswith(b"PAR1") else "text"

    def _choose_file(self, names: list[str]) -> str:
        files = [name for name in names if not SIDE_NAME.match(PurePosixPath(name).name)]
        return self.choose(names, [x for x in files if DATA_NAME.fullmatch(PurePosixPath(x).name)] or files)

    def choose(self, names: list[str], likely: list[str]) -> str:
        """The part that `member` names, or else the only likely one."""
        member, self._member = self._member, None
        if member is not None:
            likely = [member] if member in names else [x for x in names if PurePosixPath(x).name == member]
        elif len(likely) > 1:
            likely = [x for x in likely if re.search(self._wanted, PurePosixPath(x).name, re.I)]
        if not names:
            raise self.log.error("it is empty")
        if len(likely) != 1 and member is None:
            raise self.log.error(f"it holds {listed(names)}; say which with ", option("member"))
        if len(likely) != 1:
            raise self.log.error(f"it holds {listed(names)}; ", as_given("member", member), " is not one")
        if len(names) > 1:
            read = f"Of {len(names):,} parts, {quoted(likely[0])} was read; "
            self.log.note(read, option("member"), " picks another.")
        return likely[0]

    @contextmanager
    def failures(self, what: str, *errors: type[Exception]) -> Iterator[None]:
        """Turn a library's complaint about the data into ours."""
        try:
            yield
        except SocialCausalError:
            raise
        except errors as error:
            reason = " ".join(str(error).split())[:200]
            raise self.log.error(f"this {what} cannot be read ({reason}); save or fetch it again") from None

    @cached_property
    def text(self) -> bytes:
        """The text as UTF-8, with a line feed, and only that, at the end of each line."""
        data = self.data
        if self._encoding or not data.isascii():
            data = self._decoded().removeprefix("\ufeff").encode()
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not data.endswith(b"\n"):
            data += b"\n"
        if (nul := data.find(b"\0")) >= 0:
            problem = "it holds a NUL byte; remove it, or for UTF-16 without a BOM give "
            raise self.log.error(problem, option("encoding", "utf-16-le"), place=line_at(data, nul))
        start = 0
        while start < len(data):
            if (end := data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)) < 0:
                place = f"{self.log.source}, {line_at(data, start)}"
                raise TooLargeError(f"{place} is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            start = end + 1
        return data

    def _decoded(self) -> str:
        import chardet

        data, name, fix = self.data, self._encoding, option("encoding")
        if not name:
            name = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data))["encoding"]
            if name is None:
                raise self.log.error("this is no text or known format; save it as CSV or xlsx, or give ", fix)
            if not name.lower().startswith("utf-8"):
                self.log.note(f"The text was read as {name}; if names look garbled, give ", fix, ".")
        try:
            return data.decode(name)
        except LookupError:
            raise InputError(argument("encoding"), f" must name a text encoding, not {name!r}") from None
        except UnicodeDecodeError as error:
            problem = f"this is not {name} text; save it as UTF-8, or give "
            raise self.log.error(problem, fix, place=line_at(data, error.start)) from None


def line_at(data: bytes, offset: int) -> str:
    number = data.count(b"\n", 0, offset) + 1
    return f"line {number:,}"
