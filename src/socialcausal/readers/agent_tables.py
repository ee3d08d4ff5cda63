"""Tables about a network's agents: a value for each, a group with its beliefs, and lists of agents or links.

Each takes the sources and the options of `read_network`. A label that is not an agent's is an error.
"""

import re
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from socialcausal._base import checks
from socialcausal._base.types import Floats, Integers, Label, Labels
from socialcausal._base.wording import some_labels
from socialcausal.network import Network
from socialcausal.readers._files.log import quoted
from socialcausal.readers._files.opening import FileOptions
from socialcausal.readers._graphs.edge_tables import INCOMPLETE
from socialcausal.readers._tables import headers, sources
from socialcausal.readers._tables.matching import Roster
from socialcausal.readers._tables.table import Column, Table
from socialcausal.readers.networks import read_edges

LIKELY_NAME = "agent|node|user|group|informativeness"
BELIEF = re.compile(r"belief|dose|opinion|stance|(p|prob|probability)$")


def read_values(
    source: Any,
    net: Network,
    name: str = "informativeness",
    *,
    columns: Column | Sequence[Column] | None = None,
    default: float | None = None,
    **file: Unpack[FileOptions],
) -> Floats:
    """A number for each agent, (K,), or several, (K, n), in the order of `net.agents`.

    The numbers are in `columns`. By default those are the columns whose names begin with `name`, or else the
    only one with numbers; without a header, all after the first. An agent that has no row gets `default`,
    and without one is an error.
    """
    table, key, agents = _agent_table(source, net, columns, file)
    chosen = _value_columns(table, key, columns, name)
    if not chosen:
        raise table.log.error(f"each row needs an agent and its {name}, but there is only one column")
    values = _numbers(table, chosen, agents, net, name)
    result = np.full(
        (len(net), len(chosen)), np.nan if default is None else checks.number(default, "default")
    )
    result[agents] = values
    if (absent := np.isnan(result[:, 0])).any():
        raise table.log.error(
            f"there is no {name} for {some_labels(net.agents[absent])}; give every agent a row"
        )
    return result[:, 0] if len(chosen) == 1 else result


def read_group(
    source: Any,
    net: Network,
    *,
    columns: Column | Sequence[Column] | None = None,
    **file: Unpack[FileOptions],
) -> dict[Label, Floats | None]:
    """Each listed agent's belief. One column p means (p, 1 − p).

    The beliefs are None where the table has only agents, or is a result's own table, such as a ranking.
    """
    table, key, agents = _agent_table(source, net, columns, file)
    labels = net.agents[agents].tolist()
    names = table.names or []
    is_result = columns is None and any(f"log_{name}" in names for name in names)
    if is_result or not (chosen := _value_columns(table, key, columns, "belief")):
        return dict.fromkeys(labels)
    if columns is None and names and len(chosen) == 1 and not BELIEF.match(headers.plain(names[chosen[0]])):
        raise table.log.error(f"{table.title(chosen[0])} may not be a belief; call it 'belief', or remove it")
    values = _numbers(table, chosen, agents, net, "belief")
    values = np.c_[values, 1 - values] if len(chosen) == 1 else values
    bad = (values < 0).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > checks.SUM_TOLERANCE)
    if bad.any():
        raise table.error(
            int(bad.argmax()), "a belief is one probability, or one for each hypothesis with sum 1"
        )
    return dict(zip(labels, values, strict=True))


def read_agents(source: Any, net: Network, **file: Unpack[FileOptions]) -> Labels:
    """The agents that a table lists, once each, in its order."""
    table, _, agents = _agent_table(source, net, None, file)
    if table.names is None and len(agents) == 1 and sum(map(Roster(net).__contains__, table.head[0])) > 1:
        raise table.error(0, "this row names several agents; put each on a line of its own")
    return net.agents[list(dict.fromkeys(agents.tolist()))]


def read_links(
    source: Any,
    net: Network,
    edges: str | None = None,
    *,
    columns: Sequence[Column] | None = None,
    **file: Unpack[FileOptions],
) -> list[tuple[Label, Label]]:
    """The (speaker, listener) pairs of an edge list, once each. `edges` is as in `read_network`."""
    roster = Roster(net)
    found = read_edges(source, columns, False, None, "distinct", file)
    if found.log.has_counted(INCOMPLETE):
        raise found.log.error("a row lacks one end of its link; add it or remove the row")
    places = roster.positions(found.agents, found.log)
    if (places < 0).any():
        raise found.log.error(_unknown(found.agents[places.argmin()], net))
    direction = found.direction(edges)
    u, v, _ = found.both_ways(direction)
    pairs = list(zip(net.agents[places[u]].tolist(), net.agents[places[v]].tolist(), strict=True))
    forward, backward = pairs if direction != "follows" else [], pairs if direction != "influences" else []
    return list(dict.fromkeys(forward + [(v, u) for u, v in backward]))


def _agent_table(
    source: Any, net: Network, columns: Any, options: FileOptions
) -> tuple[Table, int, Integers]:
    """The table, the column of its agents, and each row's position in the network."""
    roster = Roster(net)
    table = sources.open_table(sources.open_source(source, options, LIKELY_NAME), options, columns, roster)
    named = [j for words in (headers.USER, headers.ANY_NAME) for j, x in enumerate(table.roles) if x in words]
    # Of "id" and "label", say, take the one that the network uses.
    key = max(named or [table.used[0], 0], key=lambda j: sum(row[j] in roster for row in table.head))
    if table.names and options.get("header") is None and table.names[key] in roster:
        raise table.log.error(
            f"{table.title(key)} may be a header or an agent; give header=True or header=False"
        )
    cells = table.labels([key])
    if (cells.codes < 0).any():
        raise table.error(int(cells.codes.argmin()), "this row names no agent; add one or remove the row")
    places = roster.positions(cells.distinct, table.log)
    if (places < 0).any():
        row = int(np.argmin(places[cells.codes[:, 0]]))
        hint = "; if this row is a header, give header=True" if row == 0 and table.names is None else ""
        raise table.error(row, _unknown(cells.distinct[cells.codes[row, 0]], net) + hint)
    return table, key, places[cells.codes[:, 0]]


def _unknown(label: Label, net: Network) -> str:
    return f"no agent is labelled {quoted(label)}; the labels look like {some_labels(net.agents[:3])}"


def _value_columns(table: Table, key: int, columns: Any, name: str) -> list[int]:
    if columns is not None:
        return table.columns(columns, "columns")
    others = [j for j in table.used if j != key]
    if table.names is None:
        return others
    if called := [j for j in others if headers.plain(table.names[j]).startswith(headers.plain(name))]:
        return called
    others = [j for j in others if table.roles[j] not in headers.USER | headers.ANY_NAME]
    numeric = [j for j in others if any(row[j] and headers.is_value(row[j]) for row in table.head)]
    if len(numeric) > 1 and name != "belief":
        raise table.log.error(f"no column is called {name!r}, so pick with columns=; {table.describe()}")
    return numeric or others


def _numbers(table: Table, columns: list[int], agents: Integers, net: Network, name: str) -> Floats:
    values = table.numbers(columns, f"each {name}")
    if (bad := ~np.isfinite(values).all(axis=1)).any():
        raise table.error(int(bad.argmax()), f"the {name} is missing or infinite; give a number")
    again = np.ones(len(agents), bool)
    again[np.unique(agents, return_index=True)[1]] = False
    if again.any():
        raise table.error(
            int(again.argmax()), f"{some_labels(net.agents[agents[again]][:1])} has two rows; keep one"
        )
    return values
