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
from typing import Any, TypedDict

from socialcausal._base.memory import require_memory
from socialcausal._base.threads import cached_property
from socialcausal.errors import InputError, SocialCausalError, TooLargeError
from socialcausal.readers._files.log import Log, listed, quoted

MOST_BYTES = 8 << 30
LONGEST_LINE = 64 << 20
MOST_EXPANSION = 200
FREE_EXPANSION = 256 << 20
MOST_LAYERS = 3
BLOCK = 16 << 20
# Memory at the peak of reading, for each byte of text.
WORKING_SPACE = 6

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# Other code pages, read as Windows-1252, give runs of accents, or signs such as ³ against a letter.
GARBLED = re.compile(
    r"[À-ÿ][^\0-\x7f]{3}|\b[À-ÿ]{3}\b|Ã[\xa0-¿]"
    r"|[¢-¨¬¯±³¶¸¹¼-¾×÷‚‹›][^\W\d]|[^\W\d]{2}[³¹¼-¿]|[^\0-@][¤¥¦¨¬¯¸÷ƒ†‡ˆ˜]"
)
COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ": lzma}
ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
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


class File:
    """The contents of a file. `kind` is "text", "xlsx", "parquet", "npy" or "npz"."""

    def __init__(self, source: Any, options: FileOptions, wanted: str) -> None:
        """`wanted` is a pattern for the name of the likeliest file in an archive, or sheet in a workbook."""
        self.options, self._wanted, self._member = options, wanted, options.get("member")
        name = getattr(source, "name", None) if hasattr(source, "read") else Path(source).name or str(source)
        self.log = Log(Path(name).name if isinstance(name, str) else "the file")
        self._encoding = options.get("encoding")
        self._room = MOST_BYTES
        self.data = self._load(source)
        self._room = max(FREE_EXPANSION, MOST_EXPANSION * len(self.data))
        for _ in range(MOST_LAYERS + 1):
            with self.failures("archive"):
                if kind := self._unpack():
                    break
        else:
            raise self.log.error(f"archives are nested more than {MOST_LAYERS} deep; unpack them first")
        self.kind = kind
        if self._member is not None and kind not in ("xlsx", "npz"):
            raise self.log.error("member= names a file in an archive or a sheet, and this is neither")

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
        if size > MOST_BYTES:
            raise TooLargeError(f"{name} holds more than the limit of {MOST_BYTES >> 30} GiB")
        if size > self._room:
            raise TooLargeError(
                f"{name} expands to over {MOST_EXPANSION} times its size; if you trust it, unpack it first"
            )
        require_memory(WORKING_SPACE * size, f"reading {name}", "use a part of it, or a larger machine")

    def _read(self, stream: Any) -> bytes:
        blocks, size = [], 0
        while block := stream.read(BLOCK):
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
        if len(likely) != 1:
            problem = "say which with member=" if member is None else f"member={quoted(member)} is not one"
            raise self.log.error(f"it holds {listed(names)}; {problem}" if names else "it is empty")
        if len(names) > 1:
            self.log.note(f"Of {len(names):,} parts, {quoted(likely[0])} was read; member= picks another.")
        return likely[0]

    @contextmanager
    def failures(self, what: str, errors: Any = ARCHIVE_ERRORS) -> Iterator[None]:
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
            problem = 'it holds a NUL byte; remove it, or for UTF-16 without a BOM give encoding="utf-16-le"'
            raise self.log.error(problem, line_at(data, nul))
        start = 0
        while start < len(data):
            if (end := data.rfind(b"\n", start, start + LONGEST_LINE + 1)) < 0:
                place = f"{self.log.source}, {line_at(data, start)}"
                raise TooLargeError(f"{place} is longer than the limit of {LONGEST_LINE >> 20} MiB")
            start = end + 1
        return data

    def _decoded(self) -> str:
        import chardet

        data = self.data
        name = (
            self._encoding
            or chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data))["encoding"]
        )
        if name is None:
            raise self.log.error("this is no text or known format; save it as CSV or xlsx, or give encoding=")
        try:
            text = data.decode(name)
        except LookupError:
            raise InputError(f"encoding must name a text encoding, not {name!r}") from None
        except UnicodeDecodeError as error:
            problem = f"this is not {name} text; save it as UTF-8, or give encoding="
            raise self.log.error(problem, line_at(data, error.start)) from None
        if not self._encoding and not name.lower().startswith("utf"):
            if found := GARBLED.search(text):
                problem = (
                    f"this is not UTF-8, and as {name} it looks garbled ({quoted(found[0])}); save it as "
                    'UTF-8, or name its code page, as in encoding="cp1251" or encoding="cp1252"'
                )
                raise self.log.error(problem, line_at(data, found.start()))
            self.log.note(f"The text was read as {name}; if names look garbled, give encoding=.")
        return text


def line_at(data: bytes, offset: int) -> str:
    number = data.count(b"\n", 0, offset) + 1
    return f"line {number:,}"
