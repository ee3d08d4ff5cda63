"""Tables whose rows are not edges yet: they list several agents, or name a parent post."""

import re
from dataclasses import replace

import numpy as np

from socialcausal._base.types import Integers
from socialcausal.errors import InputError, Message, option
from socialcausal.readers._log import give_either
from socialcausal.readers._tables.cells import Cells
from socialcausal.readers._tables.headers import SOURCE, USER
from socialcausal.readers._tables.table import SourceTable

AUTHOR = USER | SOURCE
# Whom a post answers, passes on or names, in the platforms' exports. Not counts, flags or times.
RESPONSE = re.compile(
    r"(?!is|has|num|.*((?<!ac)count|text|created|date|time|url|type|start|end$))"
    r".*(repl(y|ying|ied)to|(retweet|repost|reblog|forward)(of|ed.|from)|quoted|parent|referenced|mention)"
)
NAMES_AGENT = re.compile(r"user|author|screen|account|handle|mention")
NAMES_POST = re.compile(r"parent(id|uri)|status|tweets?id|message|post(id|uri)|comment")
POST_ID = re.compile(r"(post|tweet|status|message|comment)?(id|idstr|uri)|name")
# What Reddit puts before an id, and pandas after one.
ID_MARKS = r"^t[13]_|\.0$"
PLURAL = re.compile(r"mention|follow(s|ing|ers|ees)|friends|alters|targets|recipients")
# A list as JSON, Python, PostgreSQL or R prints it.
BRACKETS = "[{("
BRACKETED = re.compile(r"(?:[\[{]|c?\()(?!.*['\"]:|deleted|removed|blank|none)(.*)[]})]", re.S)
LIST_SIGN = re.compile(r"[\d\s-]*|.*[,'\"].*", re.S)
ITEM = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\d+(?![^\s,])|[^\s,][^,]*)")
ID = re.compile(r"\S*@\S+|[1-9]\d*")
NAMES = re.compile(r"[\w@.'’ -]+")
# The cells with a mark from which to tell whether it splits lists.
MAX_SAMPLE = 1000


def is_response(table: SourceTable, column: int) -> bool:
    return bool(RESPONSE.match(table.words[column])) and table.kinds(column) != {"boolean"}


def parents_authors(table: SourceTable, ends: list[int]) -> Cells | None:
    """Each post's author and its parent's author, or None if the second column names agents itself."""
    name, title, post_id = table.words[ends[1]], table.titles(ends[1]), table.options.post_id
    if post_id is False or (post_id is None and (NAMES_AGENT.search(name) or not RESPONSE.match(name))):
        return None
    is_sure, authors = post_id is not None or NAMES_POST.search(name), table.labels(ends[:1])
    likely = [j for j in table.used if POST_ID.fullmatch(table.words[j]) and j not in ends]
    for j in table.find("post_id") or likely:
        ids = one_edge_each(table, [j, *ends[1:]], table.labels([j, *ends[1:]]), None)
        ids = ids.respelled(re.sub(ID_MARKS, "", str(x)) for x in ids.distinct)
        rows = np.arange(len(ids.codes)) if ids.rows is None else ids.rows
        author_of = np.full(len(ids.distinct) + 1, -1, np.int32)
        author_of[ids.codes[:, 0]], author_of[-1] = authors.codes[rows, 0], -1
        if ((found := author_of[ids.codes[:, 1]]) >= 0).any():
            if not is_sure and table.sample(ends[1]) & set(map(str, authors.distinct)):
                fix = give_either("post_id", (table.name(j), False))
                raise table.log.error(f"{title} may name posts or their authors; ", fix)
            is_absent = (found < 0) & (ids.codes[:, 1] >= 0)
            table.drop(np.bincount(rows, ~is_absent) == 0, "replies to posts that are not in the table")
            table.log.note(f"An edge runs to the author of the post whose {table.titles(j)} is in {title}.")
            return replace(authors, codes=np.c_[authors.codes[rows], found], rows=rows)
    if post_id is not None or (is_sure and table.roles[ends[0]] in AUTHOR):
        fix = Message(option("post_id"), " if a column has their ids, or else ", option("post_id", False))
        raise table.column_error(f"{title} seems to name posts, but none was found; give ", fix)
    return None


def one_edge_each(table: SourceTable, ends: list[int], cells: Cells, mark: str | bool | None) -> Cells:
    """Two columns, with a row for each agent that a cell lists and for each further column."""
    labels = cells.distinct
    if (mark := _list_mark(table, ends, cells) if mark in (None, True) else mark) or ends[2:]:
        lists = [_items(x, str(mark)) if mark and isinstance(x, str) else [x] for x in labels.tolist()] + [[]]
        if any(isinstance(x, int) for x in labels[:2].tolist()):  # a frame's lists came as text
            lists = [[int(x) if str(x).isdecimal() else x for x in items] for items in lists]
        edges = [
            (row, u, v)
            for row, (first, *others) in enumerate(cells.codes.tolist())
            for u in lists[first] or [""]
            for v in [x for other in others for x in lists[other]] or [""]
        ]
        rows, codes = np.array([edge[0] for edge in edges]), np.arange(2 * len(edges)).reshape(-1, 2)
        cells = replace(cells, codes=codes, rows=rows).respelled(x for edge in edges for x in edge[1:])
    if mark:
        table.log.note("Each agent that a cell lists gives an edge, unless ", option("lists", False), ".")
    if (mark or is_response(table, ends[1])) and "@" not in {x[0] for x in table.sample(ends[0])}:
        return cells.respelled(x[1:] if str(x).startswith("@") else x for x in cells.distinct.tolist())
    return cells


def _list_mark(table: SourceTable, ends: list[int], cells: Cells) -> str | bool:
    """The mark that opens or splits a list of agents in a cell, or False if no cell is one."""
    is_plural, samples = any(PLURAL.search(table.words[j]) for j in ends), list(map(table.sample, ends[:2]))
    for mark in BRACKETS + ",;|\n/ " if cells.distinct.dtype == object else "":
        if mark not in cells.joined:
            continue
        codes = cells.matching(rf"[^\0{re.escape(mark)}]*+{re.escape(mark)}[^\0]*", MAX_SAMPLE)
        texts = [str(cells.distinct[code]) for code in codes]
        # A mark in both columns may belong to the labels, as in "Lee, A" or a grid's "(0, 1)".
        is_shared = all(mark in "".join(sample) for sample in samples)
        if mark in BRACKETS:
            insides = zip(codes, map(BRACKETED.fullmatch, texts), strict=True)
            found = [code for code, x in insides if x and (is_plural or LIST_SIGN.fullmatch(x[1]))]
            if found and not is_shared:
                return mark
            if found and (mark != "(" or len({len(_items(text, mark)) for text in texts}) > 1):
                raise _doubt(cells, found[0], mark)
            continue
        signs, is_expected = _agents_in(texts, mark, cells), is_plural and not is_shared
        sign = np.median(signs) if is_shared else signs.max() + (is_expected and mark not in "/ ")
        if sign > 1 and is_plural:
            return mark
        if sign + is_expected > 1 or any(_are_lists(sample, mark, is_shared) for sample in samples):
            raise _doubt(cells, codes[signs.argmax()], mark)
    return False


def _doubt(cells: Cells, code: int, mark: str) -> InputError:
    return cells.error(code, "may list several agents; ", give_either("lists", (mark, False)))


def _agents_in(texts: list[str], mark: str, cells: Cells) -> Integers:
    """How many of each text's items are ids, are labels elsewhere, or change places as a surname does not."""
    lists = [_items(text, mark) for text in texts]
    firsts, others = {x for items in lists for x in items[:1]}, {x for items in lists for x in items[1:]}
    known = (firsts | others).intersection(cells.distinct) | (firsts & others if mark != " " else set())
    return np.array([len(x) if all(map(ID.fullmatch, x)) else len(known.intersection(x)) for x in lists])


def _are_lists(sample: set[str], mark: str, is_shared: bool) -> bool:
    """Whether many of these cells have names around the mark, in a way that no one name would."""
    sizes, text = [len(_items(x, mark)) for x in sample], mark.join(sample)
    if sum(sizes) - len(sizes) < max(2, len(sizes) / 5) or not NAMES.fullmatch(text.replace(mark, " ")):
        return False
    is_ragged = len(set(sizes)) > 2
    if mark == ",":
        return is_ragged or ", " not in text or (text.islower() and 1 in sizes)
    return mark in ";|\n" or (mark == " " and is_ragged and (text.islower() or not is_shared))


def _items(cell: str, mark: str) -> list[str]:
    if mark not in BRACKETS:
        return [x.strip() for x in cell.split(mark) if x.strip()]
    inside = BRACKETED.fullmatch(cell)
    return ["".join(x).strip() for x in ITEM.findall(inside[1])] if inside else [cell]
