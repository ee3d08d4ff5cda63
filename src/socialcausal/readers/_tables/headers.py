"""What columns are called, and which row calls them so."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from socialcausal.readers._tables.cells import MISSING


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FOLLOWER = _words("follower followedby listener subscriber retweeter influencee influenced")
FOLLOWEE = _words("followee followed following follows influencer speaker leader retweeted")
SOURCE = _words("source src from sender ego start")
TARGET = _words("target tgt dst dest destination to receiver recipient alter end")
WEIGHT = _words("weight weights")
USER = _words("user author account agent screen handle node person member")
ANY_NAME = _words("id name label")
TIME = _words("time timestamp date datetime createdat created postedat day hour step period")
SCORE = _words("score sentiment sentimentscore opinion belief probability prob stance value")
SCALES = {"logodds": "log-odds", "logit": "log-odds", "compound": "signed", "polarity": "signed"}
TEXT = _words("text tweet content message body fulltext comment post")
OTHER = _words("type kind index informativeness")
KNOWN = FOLLOWER.union(FOLLOWEE, SOURCE, TARGET, WEIGHT, USER, ANY_NAME, TIME, SCORE, SCALES, TEXT, OTHER)

# How far down a header is looked for.
MAX_TITLE_ROWS = 20
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
VALUE = re.compile(
    r"[-+−]?(\d[-+\d.,:/ TZ]*|\.\d+)([eE][-+]?\d+)?|[-+]?inf"
    rf"|(\d\d?[- ](?i:{MONTHS})[a-z]*|(?i:{MONTHS})[a-z]* \d\d?),?[- ]\d\d[\d: ]*"
)


def plain(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(1024)
def role(name: str) -> str:
    """The word that says what a column holds: "from" for FromNodeId, and "user" for user_name."""
    word = plain(re.sub(r"(?<=\w) *[(\[（].*", "", name))
    return re.sub(r"(?<=..)(node|user)?(id|idstr|name|screenname)?$|(?<=..)utc$", "", word, count=1)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a sign for a missing one."""
    return bool(VALUE.fullmatch(cell)) or cell.lower() in MISSING


def filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def usual(sizes: Sequence[int]) -> int:
    """The commonest size. A tie goes to the one that comes last, since titles come first."""
    return Counter(reversed(sizes)).most_common(1)[0][0]


def known_count(row: Sequence[str], named: Collection[str]) -> int:
    """How many of a row's first cells are names that we, or the caller, know."""
    return len({cell for cell in row[:100] if role(cell) in KNOWN or plain(cell) in named})


def find_header(rows: list[list[str]], header: bool | None, named: Collection[str]) -> tuple[int, bool]:
    """How many rows stand above the table, and whether its first row is a header."""
    size = usual([filled(row) for row in rows])
    full_rows = 0
    for number, row in enumerate(rows[:MAX_TITLE_ROWS] if header is not False else []):
        if known_count(row, named) >= 2 and len(row) >= size and full_rows <= 1:
            return number, True
        full_rows += filled(row) >= max(size, 2) and (1 + any(map(is_value, filter(None, row))))

    top = 0
    while top < min(MAX_TITLE_ROWS, len(rows) - 1) and _is_title(rows[top], rows[top + 1 :], size):
        top += 1
    return top, _is_header(rows[top], rows[top + 1 :], named) if header is None else header


def _is_title(row: list[str], below: list[list[str]], size: int) -> bool:
    if filled(row) == 1 < size:
        return True
    # Prose over numbers, split at its spaces or commas.
    numbers = all(map(is_value, below[-1]))
    return numbers and len(row) != len(below[-1]) == size and not is_value(row[0]) and len(below) > 1


def _is_header(row: list[str], below: list[list[str]], named: Collection[str]) -> bool:
    recurs = bool(row[0]) and any(row[0] in other for other in below)
    # The corner of a wide table or a matrix, whose other names may be numbers.
    if len(row) > 2 and not recurs and role(row[0]) in USER | ANY_NAME | TIME:
        return True
    if len(row) > 2 and not row[0] and all(row[1:]) and below and all(other[0] for other in below):
        return len(row) > 3 or not is_value(row[2]) or row[1:] in (["0", "1"], [x[0] for x in below])
    if recurs or any(cell and is_value(cell) for cell in row):
        return False
    if known_count(row, named):
        return True
    columns = zip(row, zip(*(other + [""] * len(row) for other in below), strict=False), strict=False)
    return any(name and any(map(VALUE.fullmatch, x)) and all(map(is_value, x)) for name, x in columns)
