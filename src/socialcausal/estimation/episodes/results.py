"""What a fit to episodes shares with its answers: the verdict."""

from abc import abstractmethod

from socialcausal._base.evidence import Evidence, under_verdict
from socialcausal._base.result import Result, result_class


@result_class
class EpisodeResult(Result):
    """A fit to episodes, or an answer of one."""

    _verdict: str
    _statement: str

    @property
    def evidence(self) -> Evidence:
        """What the episodes that were fitted say of whether there is any influence."""
        return Evidence(self._verdict, self._statement)

    @abstractmethod
    def finding(self) -> str:
        """Say what was found.

        Returns
        -------
        str
            The summary without the verdict.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net, answers = sc.examples.experiment()
        >>> fit = sc.fit_episodes(net, sc.read_episodes(answers))
        >>> fit.finding() in fit.summary()
        True
        """

    def summary(self) -> str:
        return under_verdict(self.evidence, self.finding())
