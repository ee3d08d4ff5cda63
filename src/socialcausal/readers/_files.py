"""What a reader is given. A file is taken out of its archives, held to the limits, and decoded."""

import bz2
import gzip
import importlib
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from socialcausal._base.memory import require_memory
from socialcausal._base.threads import cached_property
from socialcausal.errors import InputError, SocialCausalError, TooLargeError, argument, option
from socialcausal.readers._log import Options, ReadLog, listed, quoted

MAX_FILE_BYTES = 8 << 30
MAX_LINE_BYTES = 64 << 20
# Against archive bombs: past the first FREE_EXPANSION bytes, contents may be this many times the file's size.
MAX_EXPANSION = 200
FREE_EXPANSION = 256 << 20
MAX_NESTING = 3
BYTES_PER_READ = 16 << 20
# Memory at the peak of reading, for each byte of text.
BYTES_PER_TEXT_BYTE = 6

# chardet's scores are low for any table, so that of Windows-1252 is judged beside the best and a floor.
# Stricter values refuse some Western files, and looser ones let more of the others through garbled.
MIN_RELATIVE_SCORE, MIN_SCORE = 0.25, 0.001
# Where fewer of the bytes than this are outside ASCII, the scores only reflect the rest.
MIN_TELLING_SHARE = 0.03
# Marks a cell that will do as a text, but not as a label or a number.
DAMAGED = "\x1a"
DATA_NAME = re.compile(
    r"out\..*|.*\.(csv|tsv|txt|edges|edgelist|mtx|mat|graphml|gexf|gml|net|np[yz]|xlsx|parquet|jsonl?)(\.gz)?",
    re.I,
)
SIDE_NAME = re.compile(r"\.|read.?me|licen[sc]e", re.I)
BINARY_KINDS = {rb"\x93NUMPY": "numpy", rb"PAR1\x15": "parquet", rb"MATLAB 5": "mat"}
# How the formats that we do not read begin.
OTHER_FORMATS = {
    rb"(?i)\s*dl\b[\s,]*(n[rcm]?\s*[=\d]|format\b)": "a UCINET DL",
    rb"(?i)\s*(node|edge)def>": "a GDF",
    rb'(?i)(\s|//.*|/\*[^*]*\*/|#.*)*+(strict\s+)?(di)?graph\s*("[^"]*"|\w+)?\s*\{': "a Graphviz DOT",
    rb"(?i)\s*\*(node|tie) (data|properties)": "a NetDraw VNA",
    rb"(?i)(\s|#.*)*+\*nodes\b": "a Network Workbench",
    rb"(c\b.*\n)*+p (edge|sp|col|max|min) \d": "a DIMACS",
    rb"(\s|#.*)*+LEDA\.GRAPH": "a LEDA",
    rb"\s*\(tlp ": "a Tulip",
    rb"(\d+( +[^\d\s].*)?\r?\n)++#\s*\n": "a Trivial Graph Format",
    rb"\xe2\x9b\xbe gt": "a graph-tool",
    rb"\xd0\xcf\x11\xe0": "an old or locked Excel",
    rb"\x89HDF|MATLAB 7": "an HDF5 or MATLAB 7.3",
    rb"RD[XA]\d\n|X\n\0\0": "an R data",
    rb"<stata_dta>|\$FL[23]@": "a Stata or SPSS",
    rb"ARROW1\0": "a Feather",
    rb"SQLite format": "an SQLite",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR",
    rb"%PDF-": "a PDF",
}


def _open_zstd(stream: io.BytesIO) -> Any:
    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    return zstd.open(stream, options={zstd.DecompressionParameter.window_log_max: 31})  # as in Reddit's dumps


COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}
COMPRESSIONS[rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18"] = _open_zstd


class Source:
    """A file's `data`, of the `kind` "text", "xlsx", "parquet", "numpy" or "mat", or any other "object"."""

    def __init__(self, source: Any, options: Options, wanted: str = "") -> None:
        """`wanted` is a pattern for the name of the likeliest file in an archive, or sheet in a workbook."""
        self._wanted, self._member, self._encoding = wanted, options.member, options.encoding
        self.is_file = isinstance(source, str | os.PathLike) or hasattr(type(source), "read")
        self.data, self.kind, self.log = source, "object", ReadLog(f"the {type(source).__name__}", options)
        if not self.is_file:
            self.log.format = "array" if hasattr(source, "ndim") and not hasattr(source, "iloc") else "table"
            return
        name = getattr(source, "name", None) if hasattr(source, "read") else Path(source).name or str(source)
        self.log.source = Path(name).name if isinstance(name, str) else "the file"
        self._room = MAX_FILE_BYTES
        self.data = self._load(source)
        self._room = max(FREE_EXPANSION, MAX_EXPANSION * len(self.data))
        with self.reading("archive"):
            self.kind = next(filter(None, (self._unpack() for _ in range(MAX_NESTING + 1))), "")
        if not self.kind:
            raise self.log.error(f"archives are nested more than {MAX_NESTING} deep; unpack them first")
        for opening, format in OTHER_FORMATS.items():
            if re.match(opening, self.data[:4096].removeprefix(b"\xef\xbb\xbf")):
                raise self.log.error(f"this is {format} file, which is not read; save it as CSV or GraphML")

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
            raise TooLargeError(f"{name} expands to over {MAX_EXPANSION} times its size; unpack it first")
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
        stream = io.BytesIO(data := self.data)
        if opener := next((x for magic, x in COMPRESSIONS.items() if re.match(magic, data)), None):
            self.data = self._read(opener(stream))
        elif data[257:263] in (b"ustar\0", b"ustar ") and b"\0" in data[:257]:
            tar = tarfile.open(fileobj=stream)  # noqa: SIM115
            self.data = self._read(tar.extractfile(self._choose_file([x.name for x in tar if x.isfile()])))
        elif data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = zipfile.ZipFile(stream)
            sizes = {entry.filename: entry.file_size for entry in archive.infolist() if not entry.is_dir()}
            if "xl/workbook.xml" in sizes or (sizes and all(name.endswith(".npy") for name in sizes)):
                self.admit(sum(sizes.values()))
                return "xlsx" if "xl/workbook.xml" in sizes else "numpy"
            self.admit(sizes[name := self._choose_file(list(sizes))])
            self.data = self._read(archive.open(name))
        else:
            return next((kind for magic, kind in BINARY_KINDS.items() if re.match(magic, data)), "text")
        return None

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
        if len(likely) != 1:
            raise self.log.error(f"it holds {listed(names)}; say which with ", option("member"))
        if len(names) > 1:
            self.log.note(f"Only {quoted(likely[0])} was read; ", option("member"), " picks another part.")
        return likely[0]

    def require_member_used(self) -> None:
        if self._member is not None:
            raise self.log.error(option("member"), " names a part, such as a sheet, and this has none")

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Turn a library's complaint about the data into ours."""
        try:
            yield
        except (SocialCausalError, MemoryError, ImportError):
            raise
        except Exception as error:
            reason = " ".join(str(error).split())[:200]
            raise self.log.error(f"this {what} cannot be read ({reason}); save or fetch it again") from None

    @cached_property
    def text(self) -> bytes:
        """The text as UTF-8, with a line feed, and only that, at the end of each line."""
        data = self.data
        if self._encoding or not data.isascii():
            data = self._decoded().removeprefix("\ufeff").encode()
        if b"\r" in data and b"\r" in (data := data.replace(b"\r\n", b"\n")):
            # Among line feeds, a carriage return is part of a text.
            data = re.sub(rb"\r+\n", b"\n", data)
            data = data.replace(b"\r", b"\n" if data.count(b"\r") >= data.count(b"\n") else b" ")
        if not data.endswith(b"\n"):
            data += b"\n"
        if b"\0" in data and 8 * data.count(b"\0") > len(data) + 8:
            raise self.log.error("it is full of NUL bytes; for UTF-16 give ", option("encoding", "utf-16-le"))
        start = 0
        while start < len(data):
            if (end := data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)) < 0:
                place = f"{self.log.source}, {line_at(data, start)}"
                raise TooLargeError(f"{place} is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            start = end + 1
        return data.replace(b"\0", DAMAGED.encode())

    def _detected(self) -> str:
        """Unicode or Windows-1252. chardet often names the wrong one of the others, so none is taken."""
        from chardet import EncodingEra, detect_all

        data, eras = self.data, EncodingEra.MODERN_WEB | EncodingEra.LEGACY_MAC
        ranking = detect_all(data, ignore_threshold=True, encoding_era=eras, max_bytes=len(data))
        if (best := ranking[0]["encoding"]) is None:
            fix = option("encoding")
            raise self.log.error("this is no text or known format; save it as CSV or xlsx, or give ", fix)
        if best.upper().startswith("UTF"):
            return best
        score = next((x["confidence"] for x in ranking if x["encoding"] == "Windows-1252"), None)
        is_telling = len(data.decode("ascii", "ignore")) < (1 - MIN_TELLING_SHARE) * len(data)
        least = max(MIN_RELATIVE_SCORE * ranking[0]["confidence"], MIN_SCORE) if is_telling else 0
        return "utf-8" if score is None or score < least else "Windows-1252"

    def _decoded(self) -> str:
        data, name, fix = self.data, self._encoding or self._detected(), option("encoding")
        if not (self._encoding or name.lower().startswith("utf-8")):
            self.log.note(f"The text was read as {name}; if names look garbled, give ", fix, ".")
        try:
            return data.decode(name)
        except LookupError:
            raise InputError(argument("encoding"), f" must name a text encoding, not {name!r}") from None
        except UnicodeDecodeError:  # a line that does not decode is a bad row
            lines = data.decode(name, "replace").split("\n")
        bad = [number for number, line in enumerate(lines, 1) if "\ufffd" in line]
        problem = f"this is not {name} text; save it as UTF-8, or name its code page with "
        self.log.reject(problem, fix, place=f"line {bad[0]:,}", count=len(bad))
        return "\n".join("" if "\ufffd" in line else line for line in lines)


def line_at(data: bytes, offset: int) -> str:
    number = data.count(b"\n", 0, offset) + 1
    return f"line {number:,}"
