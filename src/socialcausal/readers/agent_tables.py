"""Tables about a network's agents: a value for each, a group with its beliefs, and lists of agents or links.

Each takes the sources and the options of `read_network`. They return no record, so rows that
`bad_rows` skips are counted in a warning.
"""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from socialcausal._base import checks
from socialcausal._base.lazy import pd
from socialcausal._base.types import Floats, Integers, Label, Labels
from socialcausal._base.wording import some_labels
from socialcausal.errors import Message, option
from socialcausal.network.graphs import attribute_text
from socialcausal.network.network import Network
from socialcausal.readers._files import Source
from socialcausal.readers._graphs.edge_lists import INCOMPLETE
from socialcausal.readers._log import SKIPPED, FileOptions, Options, ReadLog, give_either, quoted
from socialcausal.readers._roster import Roster
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import is_value
from socialcausal.readers._tables.sources import TableLike, open_table
from socialcausal.readers._tables.table import Column, Columns, SourceTable
from socialcausal.readers.networks import read_edges

AGENTS_NAME = "agent|node|user|group|informativeness"
KEYS = headers.USER | headers.ANY_NAME
BELIEF = re.compile(r"belief|dose|opinion|stance|(p|prob|probability)$")


def read_values(
    source: TableLike,
    net: Network,
    name: str = "informativeness",
    *,
    columns: Columns | None = None,
    default: float | None = None,
    **file: Unpack[FileOptions],
) -> Floats:
    """Read a number, or several, for each agent.

    Parameters
    ----------
    source : path, open file, data frame or list of rows
        A table with a row for each agent.
    net : Network
        Whose agents they are. Any other label is a bad row.
    name : str, default "informativeness"
        What the numbers are, for finding their columns and for errors.
    columns : str, int or a sequence of them, optional
        The columns of the numbers, by name or by position from 0. By default, those whose names begin with
        `name`, or else the only one with numbers; without a header, all after the first.
    default : float, optional
        The value of an agent that has no row. Without it, every agent needs one.
    **file
        How a file is written and read, as in `read_network`.

    Returns
    -------
    ndarray of shape (K,), or (K, n) for several columns
        In the order of `net.agents`.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.readers.read_values([(2, 0.3), (0, 0.1)], sc.Network.ring(3), default=0)
    array([0.1, 0. , 0.3])
    """
    table, key, agents = _agent_table(source, net, Options(file, columns=columns))
    if not (chosen := _value_columns(table, key, name)):
        raise table.log.error(f"each row needs an agent and its {name}, but there is only one column")
    agents, values = _numbers(table, chosen, agents, net, name)
    fill = np.nan if default is None else checks.number(default, "default")
    result = np.full((len(net), len(chosen)), fill)
    result[agents] = values
    if (absent := np.isnan(result[:, 0])).any():
        who = some_labels(net.agents[absent])
        raise table.log.error(f"there is no {name} for {who}; give every agent a row")
    return result[:, 0] if len(chosen) == 1 else result


def read_group(
    source: TableLike,
    net: Network,
    *,
    columns: Columns | None = None,
    opinions: bool = False,
    **file: Unpack[FileOptions],
) -> dict[Label, Floats | None]:
    """Read a group of agents, and the belief of each.

    Parameters
    ----------
    source : path, open file, data frame or list of rows
        A table with a row for each member.
    net : Network
        Whose agents they are. Any other label is a bad row.
    columns : str, int or a sequence of them, optional
        The columns of the beliefs: one for each hypothesis, or a single p, which means (p, 1 − p). By default
        they are found as in `read_values`, and a single one under a header needs a name such as "belief".
    opinions : bool, default False
        Read one number on any scale for each, for a `FriedkinJohnsen` model.
    **file
        How a file is written and read, as in `read_network`.

    Returns
    -------
    dict
        From each label to its belief. The beliefs are None where the table has only agents, or is a result's
        own table, such as a ranking.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.readers.read_group([(2, 0.25)], sc.Network.ring(3))
    {2: array([0.25, 0.75])}
    """
    table, key, agents = _agent_table(source, net, Options(file, columns=columns))
    names, noun = table.names or [], "opinion" if opinions else "belief"
    is_result = columns is None and any(f"log_{name}" in names for name in names)
    if is_result or not (chosen := _value_columns(table, key, noun)):
        return dict.fromkeys(net.agents[_kept(table, agents)].tolist())
    if columns is None and names and len(chosen) == 1 and not BELIEF.match(table.words[chosen[0]]):
        one = "an opinion" if opinions else "a belief"
        raise table.log.error(f"{table.titles(chosen[0])} may not be {one}; call it {noun!r}, or remove it")
    agents, values = _numbers(table, chosen, agents, net, noun)
    return dict(zip(net.agents[agents].tolist(), values, strict=True))


def read_agents(source: TableLike, net: Network, **file: Unpack[FileOptions]) -> Labels:
    """Read a list of agents.

    Parameters
    ----------
    source : path, open file, data frame or list of rows
        A table with a row for each agent, or a list of labels.
    net : Network
        Whose agents they are. Any other label is a bad row.
    **file
        How a file is written and read, as in `read_network`.

    Returns
    -------
    ndarray
        The labels as the network has them, once each, in the table's order.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.readers.read_agents(["2", "0", "2"], sc.Network.ring(3))
    array([2, 0])
    """
    table, _, agents = _agent_table(source, net, Options(file))
    if table.names is None and len(agents) == 1 and sum(map(Roster(net).__contains__, table.head[0])) > 1:
        raise table.error(0, "this row names several agents; put each on a line of its own")
    return net.agents[list(dict.fromkeys(_kept(table, agents).tolist()))]


def read_links(
    source: TableLike,
    net: Network,
    edges: str | None = None,
    *,
    columns: Sequence[Column] | None = None,
    **file: Unpack[FileOptions],
) -> list[tuple[Label, Label]]:
    """Read a list of links between a network's agents.

    Parameters
    ----------
    source : path, open file, data frame or list of rows
        An edge list. Its weights are ignored.
    net : Network
        Whose agents they are. Any other label is a bad row.
    edges : {"follows", "influences", "both"}, optional
        What an edge (u, v) means, as in `read_network`.
    columns : pair of str or int, optional
        The columns of u and v, by name or by position from 0.
    **file
        How a file is written and read, as in `read_network`.

    Returns
    -------
    list of tuple
        The (speaker, listener) pairs, once each: the second agent hears the first.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.readers.read_links([(1, 0)], sc.Network.ring(3), "follows")
    [(0, 1)]
    """
    options = Options(file, edges=edges, columns=columns, weight=False, alike="distinct")
    roster, found = Roster(net), read_edges(source, options)
    if lacking := found.log.counts.pop(INCOMPLETE, 0):
        found.log.reject("it lacks one end of its link", place="a row", count=lacking)
    places = roster.positions(found.agents, found.log)
    if (bad := (places[found.u] < 0) | (places[found.v] < 0)).any():
        found.log.reject(_unknown(found.agents[places.argmin()], net), place="a link", count=bad.sum())
        found.keep_edges(~bad)
    _warn_of_skipped(found.log)
    direction, u, v, _ = found.directed()
    pairs = list(zip(net.agents[places[u]].tolist(), net.agents[places[v]].tolist(), strict=True))
    forward, backward = pairs if direction != "follows" else [], pairs if direction != "influences" else []
    return list(dict.fromkeys(forward + [(v, u) for u, v in backward]))


def read_attributes(source: Any, net: Network, file: Any) -> dict[str, Labels]:
    """The columns for `Network.with_attributes`."""
    options, roster = Options({"header": True} | file), Roster(net)
    if isinstance(source, Mapping):
        source = pd.Series(source, name="group", dtype=object)
        if any(isinstance(x, Mapping | pd.Series | list | np.ndarray) for x in source):
            by_agent = any(label in roster for label in source.index)
            source = pd.DataFrame(source.to_dict(), dtype=object)
            source = source.T if by_agent else source
    if hasattr(source, "iloc"):
        source = source.to_frame(source.name or "group") if source.ndim == 1 else source
        source = source.reset_index(allow_duplicates=True, names=source.index.name or "")
    table = open_table(Source(source, options, AGENTS_NAME), roster)
    keys = {j: table.labels([j]) for j in [*table.having(KEYS), *table.used[:1], 0]}
    key = max(keys, key=lambda j: sum(label in roster for label in keys[j].distinct))
    agents = roster.rows(keys[key])
    if not (known := (agents >= 0) & ~table.left_out).any():
        raise table.log.error(_unknown(table.head[0][key], net))
    if (twice := np.bincount(agents[known]) > 1).any():
        raise table.log.error(f"{quoted(net.agents[twice.argmax()])} has two rows; keep one")
    columns = {}
    for j, name in enumerate(table.names or map(str, range(table.width))):
        if j != key and name:
            cells, columns[name] = table.cells([j]), np.full(len(net), None)
            texts = cells.spread(list(map(attribute_text, cells.distinct)), None)
            columns[name][agents[known]] = texts[known, 0]
    _warn_of_skipped(table.log)
    return columns


def _agent_table(source: TableLike, net: Network, options: Options) -> tuple[SourceTable, int, Integers]:
    """The table, the column of its agents, and each row's position in the network."""
    roster = Roster(net)
    table = open_table(Source(source, options, AGENTS_NAME), roster)
    named = table.having(headers.USER) + table.having(headers.ANY_NAME)
    # Of "id" and "label", say, take the one that the network uses.
    key = max(named or [table.used[0], 0], key=lambda j: sum(row[j] in roster for row in table.head))
    if table.names and options.header is None and table.names[key] in roster:
        raise table.log.error(f"{table.titles(key)} may be a header or an agent; ", give_either("header"))
    agents = roster.rows(cells := table.labels([key]))
    table.reject(cells.codes[:, 0] < 0, lambda _: "this row names no agent")
    may_be_header = table.names is None and agents[0] < 0
    hint = ("; if the first row is a header, give ", option("header", True)) if may_be_header else ()
    table.reject(agents < 0, lambda row: Message(_unknown(cells.distinct[cells.codes[row, 0]], net), *hint))
    return table, key, agents


def _kept(table: SourceTable, rows: Any) -> Any:
    if table.left_out.all():
        raise table.log.error("none of its rows names an agent and can be read")
    _warn_of_skipped(table.log)
    return rows[~table.left_out]


def _warn_of_skipped(log: ReadLog) -> None:
    if SKIPPED in log.counts:
        warnings.warn(log.origin({}).summary(), stacklevel=4)


def _unknown(label: Label, net: Network) -> str:
    return f"no agent is labelled {quoted(label)}; the labels look like {some_labels(net.agents[:3])}"


def _value_columns(table: SourceTable, key: int, name: str) -> list[int]:
    others = [j for j in table.used if j != key]
    called = [j for j in others if table.words[j].startswith(headers.plain(name))]
    if (found := table.find("columns", several=True) or called) or table.names is None:
        return found or others
    others = [j for j in others if table.roles[j] not in KEYS]
    numeric = [j for j in others if any(row[j] and is_value(row[j]) for row in table.head)]
    if len(numeric) > 1 and name != "belief":
        raise table.column_error(f"no column is called {name!r}, so pick with ", option("columns"))
    return numeric or others


def _numbers(
    table: SourceTable, columns: list[int], agents: Integers, net: Network, name: str
) -> tuple[Integers, Floats]:
    """The agents and the numbers of the rows that are kept."""
    values = table.numbers(columns, f"each {name}")
    table.reject(~np.isfinite(values).all(axis=1), lambda _: f"the {name} is missing or infinite")
    if name == "belief":
        values = np.c_[values, 1 - values] if len(columns) == 1 else values
        bad = (values < 0).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > checks.SUM_TOLERANCE)
        table.reject(bad, lambda _: "a belief is one probability, or one for each hypothesis with sum 1")
    rows = _kept(table, np.arange(len(agents)))
    if len(again := np.delete(rows, np.unique(agents[rows], return_index=True)[1])):
        raise table.error(again[0], f"{quoted(net.agents[agents[again[0]]])} has two rows; keep one")
    return agents[rows], values[rows]
