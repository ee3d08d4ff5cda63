"""The base of the results that have a verdict, and no model to take it from."""

from abc import abstractmethod

from socialcausal._base.evidence import Evidence, under_verdict
from socialcausal._base.result import Result, result_class


@result_class
class VerdictResult(Result):
    """A fit to episodes, an answer of one, or a comparison of two fits."""

    _evidence: Evidence

    @property
    def evidence(self) -> Evidence:
        """What the data that were fitted say of whether there is any influence."""
        return self._evidence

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
