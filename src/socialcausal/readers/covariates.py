"""Reading outside series, such as the news, for `fit`."""

from typing import Unpack

import numpy as np

from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal.network.network import Network
from socialcausal.readers._files import Source
from socialcausal.readers._log import FileOptions, Options
from socialcausal.readers._posts.times import Clock
from socialcausal.readers._roster import Roster
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.sources import TableLike, open_table


def read_covariates(
    source: TableLike,
    net: Network,
    *,
    bin: object = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    **file: Unpack[FileOptions],
) -> "pd.DataFrame":
    """Read series to give `fit` as `covariates`.

    Parameters
    ----------
    source : path, open file, data frame or list of rows
        A table with a header, a column of times and a column for each series. With a column of users too,
        the series are each agent's own.
    net : Network
        Whose agents the users are. Other users are left out.
    bin, dayfirst, timezone : optional
        As given to `read_posts`, so that times are read alike.
    **file
        How a file is written and read, as in `read_network`.

    Returns
    -------
    pandas.DataFrame
        A column for each series. Its index is the times, or the agents and the times.

    Examples
    --------
    >>> import io
    >>> import socialcausal as sc
    >>> sc.readers.read_covariates(io.StringIO("time,news\\n0,1.5\\n1,-2\\n"), sc.Network.ring(3)).shape
    (2, 1)
    """
    table, roster = open_table(Source(source, Options(file))), Roster(net)
    time, user = table.having(headers.TIME), table.having(headers.USER)
    series = [j for j in table.used if j not in (*time, *user)]
    if table.names is None or len(time) != 1 or len(user) > 1 or not series:
        needs = "it needs a header with one 'time' or 'date', at most one 'user', and the series' names"
        raise table.column_error(needs)
    times = Clock.checked(bin, dayfirst, timezone).read(table, time)
    values = table.numbers(series, "a covariate")
    table.reject(np.isinf(values).any(axis=1), lambda _: "a covariate is infinite")
    table.drop(times != times, "rows without a time")
    levels = [pd.Index(times.astype("M8[us]") if times.dtype.kind == "M" else times, name="time")]
    if user:
        agents = roster.rows(table.labels(user))
        table.drop(agents < 0, "rows of users who are not in the network")
        levels.insert(0, label_index(net.agents[agents]))
    if table.left_out.all():
        raise table.log.error("no row has a time" + " and a user in the network" * len(user))
    index = pd.MultiIndex.from_arrays(levels) if user else levels[0]
    return pd.DataFrame(values, index, [table.names[j] for j in series])[~table.left_out]
