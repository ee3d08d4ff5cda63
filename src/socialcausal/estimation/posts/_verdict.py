"""What `fit` concludes from its test and its estimate, in numbers and in words."""

from typing import NamedTuple

import numpy as np

from socialcausal._base.evidence import NOT_DETECTED, SIGNIFICANCE, SUPPORTED, Evidence
from socialcausal.errors import Message, argument
from socialcausal.estimation._inference import LEVEL, not_testable
from socialcausal.estimation.posts._estimator import Estimator

TOO_FEW = not_testable("there are too few steps with changing posts for even the strongest to show.")
ALIKE = not_testable(
    "on this graph it would look just like shared news, since accounts that are alike hear the same others, "
    "or nobody. An experiment can tell the two apart; see fit_episodes."
)
LOCAL_NEWS = Message(
    " Some news seems to be shared more locally than by look-alikes, so effects may be too large: "
    "describe it with ",
    argument("groups"), " or ", argument("covariates"), ".",
)  # fmt: skip
HINTS = {
    "shorter": "Posts echo those heard in the same step, as faster influence would make them: try a shorter ",
    "longer": "Posts follow those heard several steps before, which the weights miss: try a longer ",
    "noisy": "Averaging more posts would make the scores more reliable: try a longer ",
    "sparse": "Most accounts are silent at nearly every step: try a longer ",
}
# Where accounts post at a smaller share of steps, few posts have a neighbour's just before them.
MIN_RATE = 0.1
# Below this, averaging more posts into a step gains more than the steps that it costs.
MIN_RELIABILITY = 0.3
CLEAR_LOCAL_NEWS = 0.5  # the share of the correction that is made at about two standard errors


class Findings(NamedTuple):
    """The attributes of `Fit` by these names. The defaults are for posts that never vary."""

    p_value: float = 1.0
    peer_weight: float = 0.0
    peer_interval: tuple[float, float] = (0.0, 1.0)
    detectable: float = np.inf
    reliability: float = 1.0
    adjusted: bool = False
    silence: str = "held"


def conclude(fitted: Estimator | None, variance: float) -> tuple[Findings, Evidence]:
    """`variance` is that of a score about its author's mean."""
    if fitted is None:
        return Findings(), TOO_FEW
    test, state = fitted.test, fitted.state
    own, weight = state.panel.totals(state.weights)
    found = Findings(
        test.p_value,
        weight,
        fitted.peer_interval(),
        test.detectable(own, state.noise),
        max(1 - state.noise / variance, 0.0),
        state.adjusted,
        "drifts" if state.has_excess else "held",
    )
    if not test.has_contrast:
        return found, ALIKE
    verdict, words = _verdict(found, test.detectable(own * found.reliability, 0))
    if verdict == SUPPORTED and fitted.local_news.share > CLEAR_LOCAL_NEWS:
        words = Message(words, LOCAL_NEWS)
    hint = test.better_bin(own)
    if hint is None and verdict != SUPPORTED:
        is_sparse, is_noisy = state.panel.rates.mean() < MIN_RATE, found.reliability < MIN_RELIABILITY
        hint = "sparse" if is_sparse else "noisy" if is_noisy else None
    return found, Evidence(verdict, Message(words, " ", HINTS[hint], argument("bin"), ".") if hint else words)


def _verdict(found: Findings, on_posts: float) -> Evidence:
    """`on_posts` is the detectable weight if what agents hear is the scores themselves, noise and all."""
    test, (low, high) = f"(p = {found.p_value:.2g})", found.peer_interval
    if found.p_value < SIGNIFICANCE:
        return Evidence(
            SUPPORTED,
            f"The data support influence {test}: accounts follow those whom they hear more closely than "
            f"their look-alikes do. They give them a total weight of {found.peer_weight:.2f} "
            f"({LEVEL:.0%} interval {low:.2f} to {high:.2f}).",
        )
    if found.detectable >= 1 > on_posts and found.reliability < MIN_RELIABILITY:
        return not_testable(
            "the scores are mostly noise, and there are too few steps to see the beliefs behind "
            f"them. On the scores themselves, no weight above {on_posts:.2g} was detected {test}."
        )
    if found.detectable >= 1:
        return TOO_FEW
    return Evidence(
        NOT_DETECTED,
        f"No influence above {found.detectable:.2g} was detected {test}. A total weight on others of that "
        "size would have been found four times in five.",
    )
