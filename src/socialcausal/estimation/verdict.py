"""The verdict of `fit` in words."""

from socialcausal._base.evidence import NOT_DETECTED, NOT_TESTABLE, SIGNIFICANCE, SUPPORTED, Evidence

RIVALS = "each agent's own past, with or without the crowd's mean"
UNSUPPORTED = "The data do not support any influence"


def evidence(p_value: float, held_out: int) -> Evidence:
    if not held_out:
        return Evidence(NOT_TESTABLE, f"{UNSUPPORTED}: too few changing posts are left to test it on.")
    test = f"{RIVALS} (p = {p_value:.2g})."
    if p_value < SIGNIFICANCE:
        finding = "the network predicts held-out posts better than"
        return Evidence(SUPPORTED, f"The data support influence: {finding} {test}")
    finding = "the network does not predict held-out posts significantly better than"
    return Evidence(NOT_DETECTED, f"{UNSUPPORTED}: {finding} {test}")
