"""Runs real models, so it needs the `text` extra and huggingface.co. Run it by name: pytest tests/text"""

import inspect
import os

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import socialcausal as sc
from socialcausal.readers import text

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = [
    "I love this, it is wonderful.",
    "Terrible.",
    "The meeting is on Tuesday.",
    "What an awful, dishonest waste of everyone's time and money this whole thing has been 😡",
    "not bad",
    "A fine day. " * 400,
]


def one_at_a_time(model, texts, longest):
    """Each label's probability for each text, from the library's own pipeline."""
    pipeline = transformers.pipeline("text-classification", model=str(model), top_k=None, device="cpu")
    results = pipeline(texts, truncation=True, max_length=longest)
    return pd.DataFrame([{x["label"]: x["score"] for x in result} for result in results])


@pytest.fixture
def make_roberta(tmp_path):
    """Saves a tiny random model laid out like the default one, whose tokenizer states no length limit."""

    def make(labels=("negative", "neutral", "positive"), kind="RobertaForSequenceClassification", **options):
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, model_max_length=int(1e30))
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        config = transformers.RobertaConfig(
            vocab_size=len(tokenizer),
            max_position_embeddings=34,
            initializer_range=0.5,
            id2label=dict(enumerate(labels)),
            **sizes | options,
        )
        torch.manual_seed(0)
        getattr(transformers, kind)(config).save_pretrained(tmp_path)
        tokenizer.save_pretrained(tmp_path)
        return tmp_path

    return make


def test_a_real_model_agrees_with_its_pipeline(monkeypatch, capfd):
    expected = one_at_a_time(MODEL, TEXTS, 512)["POSITIVE"]
    monkeypatch.setattr(text, "TEXTS_PER_CHUNK", 4)
    capfd.readouterr()
    scores = sc.score_texts(TEXTS, MODEL)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    assert scores[0] > 0.99 > 0.01 > scores[1]
    assert capfd.readouterr() == ("", "")


def test_neutral_counts_half_and_long_texts_are_cut(make_roberta):
    folder = make_roberta()
    expected = one_at_a_time(folder, TEXTS, 32)
    assert expected["neutral"].max() > 0.1
    np.testing.assert_allclose(
        sc.score_texts(TEXTS, folder), expected["positive"] + expected["neutral"] / 2, atol=1e-5
    )


def test_the_default_is_pinned_and_not_converted(make_roberta, monkeypatch):
    folder, calls, switch = make_roberta(), [], "DISABLE_SAFETENSORS_CONVERSION"
    for loader in (transformers.AutoModelForSequenceClassification, transformers.AutoTokenizer):

        def from_folder(name, load=loader.from_pretrained, **options):
            calls.append((options["revision"], os.getenv(switch)))
            return load(folder, **options)

        monkeypatch.setattr(loader, "from_pretrained", from_folder)
    monkeypatch.delenv(switch, raising=False)
    sc.score_texts(TEXTS)
    sc.score_texts(TEXTS, "someone/else")
    assert calls == [(text.DEFAULT_REVISION, "1")] * 2 + [("main", "1")] * 2
    assert switch not in os.environ
    assert switch in inspect.getsource(transformers.modeling_utils)


def test_other_labels_need_their_worth(make_roberta):
    folder = make_roberta(labels=("against", "unsure", "for"))
    expected = one_at_a_time(folder, TEXTS, 32)
    np.testing.assert_allclose(sc.score_texts(TEXTS, folder, positive="for"), expected["for"], atol=1e-5)
    np.testing.assert_allclose(
        sc.score_texts(TEXTS, folder, positive={"for": 1, "unsure": 0.3}),
        expected["for"] + 0.3 * expected["unsure"],
        atol=1e-5,
    )
    for wrong in [None, "yes", {}]:
        with pytest.raises(sc.InputError, match="'against', 'unsure', 'for'") as caught:
            sc.score_texts(TEXTS, folder, positive=wrong)
        assert caught.value.argument == "positive"


def test_missing_texts_are_silence(make_roberta):
    folder = make_roberta()
    column = pd.Series(["good", None, " \n", np.nan, "bad", pd.NA, "good"], index=list("gfedcba"))
    good, bad = sc.score_texts(["good", "bad"], folder)
    np.testing.assert_array_equal(sc.score_texts(column, folder), [good, *[np.nan] * 3, bad, np.nan, good])
    assert sc.score_texts([], folder).shape == (0,)


def test_mentions_links_and_half_an_emoji_do_not_count(make_roberta):
    texts = ["@user see http", "@great_deals see https://example.org/awful", "@bo see http\ud83d", "see"]
    scores = sc.score_texts(iter(texts), make_roberta())
    assert scores[0] == scores[1] == scores[2] != scores[3]


def test_the_libraries_settings_are_left_as_they_were(make_roberta):
    def settings():
        logging = transformers.logging
        return torch.get_num_threads(), logging.get_verbosity(), logging.is_progress_bar_enabled()

    folder, before = make_roberta(), settings()
    sc.score_texts(TEXTS, folder, threads=before[0] + 1)
    assert settings() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "RobertaModel"}, "not trained to classify"),
        ({"labels": ["positive"]}, "one of several labels"),
        ({"problem_type": "multi_label_classification"}, "one of several labels"),
    ],
)
def test_a_model_of_another_kind_is_refused(make_roberta, options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.score_texts(TEXTS, make_roberta(**options))


def test_a_folder_without_a_model_or_a_tokenizer_is_refused(make_roberta, tmp_path):
    with pytest.raises(sc.InputError, match="cannot be loaded"):
        sc.score_texts(TEXTS, tmp_path)
    for path in make_roberta().glob("tokenizer*"):
        path.unlink()
    with pytest.raises(sc.InputError, match=r"vocabulary|cannot be loaded"):
        sc.score_texts(TEXTS, tmp_path)


def test_an_unknown_device_is_refused(make_roberta):
    with pytest.raises(sc.InputError, match="device") as caught:
        sc.score_texts(TEXTS, make_roberta(), device="abacus")
    assert caught.value.argument == "device"
