"""What data say of whether there is any influence, as summaries, reports and plots all give it."""

from typing import NamedTuple

from socialcausal.errors import Message

SUPPORTED, NOT_DETECTED, NOT_TESTABLE = "supported", "not detected", "not testable"
SIGNIFICANCE = 0.05
CAUTION = "What follows is only the fit's best guess, and may be noise or shared news. Do not act on it."
CAPTIONS = {
    SUPPORTED: "The data support influence.",
    NOT_DETECTED: "No influence was detected: this may be noise.",
    NOT_TESTABLE: "Influence is not testable in these data: this may be noise.",
}


class Evidence(NamedTuple):
    """The verdict of a fit, which its model and every result of that model carry.

    Attributes
    ----------
    verdict : {"supported", "not detected", "not testable"}
    statement : str
        The verdict in plain words: what was found, what could have been, or why nothing could.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> sc.fit(net, run).model.steady_state().evidence.verdict
    'supported'
    """

    verdict: str
    statement: str


def under_verdict(evidence: Evidence | None, finding: str) -> str:
    """A finding after the verdict, and after a caution unless that is "supported"."""
    if evidence is None:
        return finding
    return Message(evidence.statement, "\n", cautious(evidence, finding))


def cautious(evidence: Evidence | None, finding: str) -> str:
    return finding if evidence is None or evidence.verdict == SUPPORTED else Message(CAUTION, "\n", finding)
