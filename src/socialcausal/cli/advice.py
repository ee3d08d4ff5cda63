"""The library marks the Python arguments in its messages. Here they become the command's options."""

import argparse
import re

from socialcausal.errors import Argument

RENAMED = {"model": "text_model", "rng": "seed", "n": "strongest"}
NEEDS_NO_QUOTES = re.compile(r"\w[\w.,=/-]*")


def for_command_line(message: str, args: argparse.Namespace, file: str = "") -> str:
    """`message` with each marked `name="value"` as `--name value`, wherever the command has that option.

    `file` is the option whose file was being read: its own `--file-name` comes before `--name`.
    """
    parts = getattr(message, "parts", [message])
    return "".join(_respelled(part, args, file) if isinstance(part, Argument) else part for part in parts)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _respelled(words: Argument, args: argparse.Namespace, file: str) -> str:
    name, value = words.name, words.value
    match name, value:
        case "delta", "above 0":
            return "--delta above 0"
        case "sources", "fewer":
            return "ask for fewer pairs, with --sources, --targets or --strongest"
        case "extra", _:
            return f'run pip install "socialcausal[{value}]"'
        case "sensitivity", _ if name not in args:
            return "the command rank"
        case "weight", False:
            return "--unweighted"
        case "device", "cpu":
            return "again with CUDA_VISIBLE_DEVICES set to nothing"
        case "positive", None:
            return "give --text-model one whose labels are positive and negative"
    options = (name,) if (file, name) == ("posts", "where") else (f"{file}_{name}", name, RENAMED.get(name))
    option = next((x for x in options if x and x in args), None)
    if option is None:
        return words
    if value is None or isinstance(value, bool):
        return flag(f"no_{option}" if value is False else option)
    if isinstance(value, dict):
        value = ",".join(f"{key}={'' if x is None else x}" for key, x in value.items())
        return f"{flag(option)} {value if NEEDS_NO_QUOTES.fullmatch(value) else repr(value)}"
    if name == "scale" and isinstance(value, tuple):
        return f"--scale{'=' if value[0] < 0 else ' '}{value[0]:g},{value[1]:g}"
    typed = [flag(option)]
    for text in map(str, value if isinstance(value, tuple | list) else [value]):
        quoted = repr(text) if repr(text) in words else f'"{text}"'
        typed.append(text if NEEDS_NO_QUOTES.fullmatch(text) else quoted)
    return " ".join(typed)
