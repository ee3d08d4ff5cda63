"""What columns are called, and which row calls them so."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import zip_longest

from socialcausal.readers._tables.cells import VALUE, is_count, is_value, kind_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FOLLOWER = _words("follower followers followedby listener subscriber retweeter influencee influenced")
FOLLOWEE = _words("followee followees followed following follows influencer speaker leader retweeted")
SOURCE = _words("source src from sender ego vertex1")
TARGET = _words("target tgt dst dest destination to receiver recipient alter vertex2")
WEIGHT = _words("weight weights edgeweight")
USER = _words("user author account agent screen handle node person member")
ANY_NAME = _words("id name label respondent participant subject")
TIME = _words("time timestamp date datetime createdat created postedat day hour step period")
SCORE = _words("score sentiment sentimentscore opinion belief probability prob stance value")
SCALES = {"logodds": "log-odds", "logit": "log-odds", "compound": "signed", "polarity": "signed"}
TEXT = _words("text tweet content message body fulltext comment post")
OTHER = _words("type kind index informativeness")
KNOWN = FOLLOWER.union(FOLLOWEE, SOURCE, TARGET, WEIGHT, USER, ANY_NAME, TIME, SCORE, SCALES, TEXT, OTHER)
KNOWN |= {"start", "end"}
# How far down a header is looked for.
MAX_TITLE_ROWS = 20


def plain(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(1024)
def role(name: str) -> str:
    """The word that says what a column holds: "from" for FromNodeId, and "user" for user_name."""
    word = plain(re.sub(r"(?<=\w) *[(\[（].*", "", name))
    return re.sub(r"(?<=..)((node|user)?(id|idstr|name|screenname|handle)?|utc)$", "", word, count=1)


def usual(sizes: Sequence[int]) -> int:
    """The commonest size. A tie goes to the one that comes last, since titles come first."""
    return Counter(reversed(sizes)).most_common(1)[0][0]


def known_count(row: Sequence[str], named: Collection[str]) -> int:
    """How many of a row's first cells are names that we, or the caller, know."""
    return len({cell for cell in row[:100] if role(cell) in KNOWN or plain(cell) in named})


def find_header(rows: list[list[str]], header: bool | None, named: Collection[str]) -> tuple[int, bool]:
    """How many rows stand above the table, and whether its first row is a header."""
    filled = [len(row) - row.count("") for row in rows]
    size, full_rows = usual(filled), 0
    for number, row in enumerate(rows[:MAX_TITLE_ROWS] if header is not False else []):
        if known_count(row, named) >= 2 and len(row) >= size and full_rows <= 1:
            return number, True
        full_rows += filled[number] >= max(size, 2) and (1 + any(map(is_value, filter(None, row))))

    # A title is one cell, or prose over numbers that was split at its spaces or commas.
    top, over_numbers = 0, all(map(is_value, rows[-1])) and len(rows[-1]) == size
    while top < min(MAX_TITLE_ROWS, len(rows) - 1) and (
        filled[top] == 1 < size
        or (over_numbers and len(rows[top]) != size and not is_value(rows[top][0]) and top < len(rows) - 2)
    ):
        top += 1
    return top, _is_header(rows[top], rows[top + 1 :], named) if header is None else header


def _is_header(row: list[str], below: list[list[str]], named: Collection[str]) -> bool:
    """Whether it heads a wide table, or else has only words: known ones, or one over a column of numbers."""
    if row[0] and any(row[0] in other for other in below):
        return False
    if len(row) > 2 and _heads_wide_table(row[0], row[1:], below):
        return True
    if any(cell and is_value(cell) for cell in row):
        return False
    columns = zip(row, zip_longest(*below, fillvalue=""), strict=False)
    over_values = (name and any(map(VALUE.fullmatch, x)) and all(map(is_value, x)) for name, x in columns)
    return bool(known_count(row, named)) or any(over_values)


def _heads_wide_table(corner: str, names: list[str], below: list[list[str]]) -> bool:
    """The names in a wide table or a matrix may be numbers or dates, so its corner tells most."""
    if role(corner) in USER | ANY_NAME | TIME:
        return True
    if not corner:
        firsts = [row[0] for row in below]
        is_no_edge = len(names) > 2 or not is_value(names[1]) or names in (["0", "1"], firsts)
        return bool(below) and all(names + firsts) and is_no_edge
    own, under = set(map(kind_of, names[:100])), {kind_of(x) for row in below for x in row[1:100]}
    are_times = "date" in own - under or (len(names) > 2 and is_count(names) and "fraction" in under)
    return bool(below) and kind_of(corner) == "word" and are_times


def description_count(rows: list[list[str]]) -> int:
    """How many rows under a header only describe the columns, as a survey's questions do."""
    for count in (2, 1):
        top, rest = [cell for row in rows[:count] for cell in row], rows[count:]
        is_prose = all(2 * sum(" " in x or "{" in x for x in row) >= len(row) > 2 for row in rows[:count])
        is_data = any(VALUE.fullmatch(word) for x in top if x.count(" ") < 2 for word in x.split())
        recurs = any(cell and cell in top for row in rest for cell in row)
        if rest and is_prose and not (is_data or recurs) and all(any(map(VALUE.fullmatch, x)) for x in rest):
            return count
    return 0
