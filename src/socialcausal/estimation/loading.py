"""Opening a saved fit of either kind."""

from typing import Any

from socialcausal._base.labels import label_array
from socialcausal._base.types import FilePath
from socialcausal.estimation import _archive
from socialcausal.estimation.episodes._record import fields_of as episode_fields
from socialcausal.estimation.episodes.fitted import EpisodeFit
from socialcausal.estimation.posts._record import fields_of as post_fields
from socialcausal.estimation.posts.fitted import Fit


def load(path: FilePath) -> Fit | EpisodeFit:
    """Open a fit that `save` wrote. It answers as the original does, bit for bit, and runs no stored code.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    Fit or EpisodeFit
        The kind that was saved.

    Raises
    ------
    InputError
        If the file is cut short, damaged, not a saved fit, or from a later release.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> sc.fit(net, run).save("fit.npz")
    >>> sc.load("fit.npz").verdict
    'supported'
    """
    return _archive.read(path, {"posts": _posts, "episodes": _episodes})


def load_as_text(path: FilePath) -> Fit | EpisodeFit:
    """For the command, in which every label is text."""

    def posts(values: dict[str, Any]) -> Fit | EpisodeFit:
        texts = {
            name: label_array(map(str, values[name].tolist())) for name in ("agents", "silent", "constant")
        }
        return _posts(values | texts if len(set(texts["agents"])) == len(values["agents"]) else values)

    return _archive.read(path, {"posts": posts, "episodes": _episodes})


def _posts(values: dict[str, Any]) -> Fit | EpisodeFit:
    return Fit(**post_fields(values))


def _episodes(values: dict[str, Any]) -> Fit | EpisodeFit:
    return EpisodeFit(**episode_fields(EpisodeFit, values))
