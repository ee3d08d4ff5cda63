"""Which words of a reader's message are marked as its arguments."""

import inspect
import re

import socialcausal as sc
from socialcausal.errors import Argument
from socialcausal.readers._log import FileOptions

CALLS = (sc.read_network, sc.read_posts, sc.readers.read_values, sc.score_texts)
NAMES = "|".join({*FileOptions.__annotations__, *(x for f in CALLS for x in inspect.signature(f).parameters)})


def marked(message):
    return [(x.name, x.value) for x in getattr(message, "parts", ()) if isinstance(x, Argument)]


def unmarked(message):
    """The arguments that the message names in plain text, where the command could not respell them."""
    plain = "".join("\0" if isinstance(x, Argument) else x for x in getattr(message, "parts", [message]))
    return re.findall(rf"\b(?:{NAMES})=|^(?:{NAMES}) must", plain)
