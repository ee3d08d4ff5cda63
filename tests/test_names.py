"""Every public name has a numpydoc docstring and real types, and no class name means two things."""

import inspect
import re
import typing
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from numpydoc.docscrape import NumpyDocString

import socialcausal as sc


def public_objects():
    """By name: each class and function that the package offers, and the methods of those classes."""
    found = {}
    for module in (sc, sc.bots, sc.readers, sc.whatif, sc.examples):
        for name in getattr(module, "__all__", None) or [x for x in vars(module) if x[0] != "_"]:
            value = getattr(module, name)
            if callable(value) and getattr(value, "__module__", "").startswith("socialcausal"):
                found.setdefault(value, f"{module.__name__}.{name}")
    objects = {name: value for value, name in found.items()}
    for cls, name in found.items():
        for member, value in inspect.getmembers(cls) if inspect.isclass(cls) else ():
            if member[0] != "_" and str(getattr(value, "__module__", "")).startswith("socialcausal"):
                objects[f"{name}.{member}"] = value
    return objects


OBJECTS = public_objects()
CALLABLES = [name for name, value in OBJECTS.items() if callable(value)]


def names_in(section):
    return {name.strip("* ") for entry in section for name in (entry.name or entry.type).split(",")}


def is_vague(annotation):
    # Older NumPy itself gives an NDArray the shape Any.
    inner = () if typing.get_origin(annotation) is np.ndarray else typing.get_args(annotation)
    return typing.Any in (annotation, *inner)


def is_built_by_users(cls):
    return not issubclass(cls, sc.Result | sc.Origin | Exception | tuple)


@pytest.mark.parametrize("name", CALLABLES)
def test_the_docstring_is_reference_documentation(name):
    value = OBJECTS[name]
    sections = NumpyDocString(inspect.getdoc(value) or "")
    assert sections["Summary"]
    assert any(">>>" in line for line in sections["Examples"])
    if inspect.isclass(value) and not is_built_by_users(value):
        fields = getattr(value, "_fields", getattr(value, "__dataclass_fields__", ()))
        described = names_in(sections["Attributes"])
        assert {field for field in fields if field[0] != "_"} <= described
        return
    signature = inspect.signature(value)
    documented = names_in(sections["Parameters"])
    parameters = {x.name: x for x in signature.parameters.values() if x.name != "self"}
    assert set(parameters) <= documented | {x.name for x in parameters.values() if x.kind == x.VAR_KEYWORD}
    assert inspect.isclass(value) or sections["Returns"] or signature.return_annotation is None
    annotations = [signature.return_annotation, *(x.annotation for x in parameters.values())]
    assert not [x for x in annotations if is_vague(x)]


@pytest.mark.parametrize("name", CALLABLES)
def test_a_paper_that_is_cited_is_named(name):
    text = inspect.getdoc(OBJECTS[name])
    if re.search(r"\bpaper\b|Algorithm \d|[Ee]quations? \(\d+\)", text):
        assert "Kayaalp" in text or "Vial" in text


def test_every_property_says_what_it_is():
    classes = [value for value in OBJECTS.values() if inspect.isclass(value)]
    members = [(cls, *member) for cls in classes for member in inspect.getmembers(cls) if member[0][0] != "_"]
    properties = [(cls, name, x) for cls, name, x in members if hasattr(x, "fget") or hasattr(x, "attrname")]
    assert len(properties) > 20
    assert [f"{cls.__name__}.{name}" for cls, name, x in properties if not inspect.getdoc(x)] == []


def test_every_kind_of_result_is_exported():
    def descendants(cls):
        return [x for child in cls.__subclasses__() for x in (child, *descendants(child))]

    ours = [cls for cls in descendants(sc.Result) if cls.__module__.startswith("socialcausal")]
    assert {cls for cls in ours if not cls.__subclasses__()} <= set(OBJECTS.values())


def test_no_two_classes_share_a_name():
    sources = [x for x in (Path(__file__).parents[1] / "src").rglob("*.p*") if x.suffix in (".py", ".pyx")]
    texts = "\n".join(x.read_text(encoding="utf-8") for x in sources)
    names = Counter(re.findall(r"^(?:cdef )?class _?(\w+)", texts, re.M))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
