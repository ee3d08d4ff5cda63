"""The words for whether data support influence, as summaries, reports and plots all give them."""

RIVALS = "each agent's own past, with or without the crowd's mean"
UNSUPPORTED = "The data do not support any influence"
UNTESTABLE = f"{UNSUPPORTED}: too few changing posts are left to test it on."
CAUTION = "What follows is only the fit's best guess, and may be noise or shared news. Do not act on it."


def verdict(supported: bool, p_value: float | None = None) -> str:
    test = "" if p_value is None else f" (p = {p_value:.2g})"
    if supported:
        return f"The data support influence: the network predicts held-out posts better than {RIVALS}{test}."
    finding = f"the network does not predict held-out posts significantly better than {RIVALS}"
    return f"{UNSUPPORTED}: {finding}{test}."
