"""The strongly connected components of a network's links."""

from scipy.sparse import csgraph

from socialcausal._base.threads import cached_property
from socialcausal._base.types import Integers, Sparse


class StrongComponents:
    """Found on first use, and then shared by a network and its models. Many queries never need them."""

    def __init__(self, transition: Sparse) -> None:
        self.transition = transition

    @cached_property
    def numbers(self) -> Integers:
        """For each agent, that of its component."""
        numbers = csgraph.connected_components(self.transition, connection="strong")[1]
        numbers.flags.writeable = False
        return numbers
