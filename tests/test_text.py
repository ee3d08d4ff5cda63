"""What holds without the `text` extra. tests/text runs real models."""

import sys

import pandas as pd
import pytest

import socialcausal as sc


@pytest.mark.parametrize(
    "texts", ["one text", 5, {"ann": "hello"}, pd.DataFrame({"text": ["hello"]}), ["hello", 5], [["hello"]]]
)
def test_what_is_not_a_list_of_texts_is_refused(texts):
    with pytest.raises(sc.InputError, match="texts must be"):
        sc.score_texts(texts)


@pytest.mark.parametrize(("name", "value"), [("threads", 0), ("progress", "yes")])
def test_options_are_checked_before_a_model_is_loaded(name, value):
    with pytest.raises(sc.InputError, match=f"{name} must"):
        sc.score_texts(["hello"], **{name: value})


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(sc.MissingExtraError, match=r"\[text\] extra"):
        sc.score_texts(["hello"])
