"""The queries of `Model` as `FriedkinJohnsen` offers them: the same functions, in the words of opinions."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Answer = TypeVar("Answer")

# The entries of a docstring's Parameters that mean something else for opinions.
PARAMETERS = {
    "belief": """opinion : float, optional
    What an agent is pinned to, unless it is given one of its own. By default, the mean innate opinion.""",
    "doses": """doses : array_like, optional
    Its opinions. By default, 21 across the range of the innate ones.""",
    "initial": """initial : number, array_like, mapping or pandas object, optional
    With a horizon, the opinions at the start. By default, and for agents not named, the innate ones.""",
}
EXAMPLE = """Examples
--------
>>> import socialcausal as sc
>>> model = sc.FriedkinJohnsen(sc.Network.ring(4), [1, 2, 3, 6], stubbornness=0.5)
>>> model."""


def for_opinions(query: Callable[..., Answer], call: str, output: str = "") -> Callable[..., Answer]:
    """`query` with `opinion=` for `belief=`. Its docstring keeps the summary, and shows this `call`."""

    @functools.wraps(query)
    def renamed(*args: Any, **keywords: Any) -> Answer:
        if "opinion" in keywords and "belief" in signature.parameters:
            keywords["belief"] = keywords.pop("opinion")
        return query(*args, **keywords)

    signature = inspect.signature(query)
    parameters = [
        x.replace(name="opinion", annotation=float | None) if x.name == "belief" else x
        for x in signature.parameters.values()
    ]
    vars(renamed)["__signature__"] = signature.replace(parameters=parameters)
    renamed.__module__, renamed.__qualname__ = (
        "socialcausal.model.opinions",
        f"FriedkinJohnsen.{query.__name__}",
    )
    renamed.__doc__ = f"{_reworded(query)}{EXAMPLE}{call}\n{output}"
    return renamed


def _reworded(query: Callable[..., object]) -> str:
    text = inspect.getdoc(query) or ""
    summary, sections = text.partition("\n")[0], "".join(text.partition("Parameters\n")[1:])
    sections = re.split(r"^(?:References|Examples)\n", sections, flags=re.M)[0]
    for name, entry in PARAMETERS.items():
        sections = re.sub(rf"^{name} : .*(\n .*)+", entry, sections, flags=re.M)
    text = f"{summary}\n\nThe help of `Model.{query.__name__}` says more.\n\n{sections}"
    return re.sub(r"belief( in the truth)?", "opinion", text)
