"""Turns the text of posts into scores with a Hugging Face sentiment model."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.lazy import pd
from socialcausal._base.threads import spans
from socialcausal._base.types import FilePath, Floats, Integers
from socialcausal._base.wording import some_labels
from socialcausal.errors import Argument, InputError, argument, option

DEFAULT_MODEL = "cardiffnlp/twitter-roberta-base-sentiment-latest"
# A commit of it, so that a later upload cannot change anyone's scores.
DEFAULT_REVISION = "3216a57f2a0d9c45a2e6c20157c20c49fb4bf9c7"
# Without this, Transformers fetches a second, converted copy of any model that has no safetensors.
NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"

USUAL_LABELS = {"negative": 0.0, "neg": 0.0, "neutral": 0.5, "neu": 0.5, "positive": 1.0, "pos": 1.0}
MENTION = re.compile(r"(?<!\w)@\w+")
LINK = re.compile(r"\bhttps?://\S+")

# Texts that are tokenized and sorted by length together. More waste less on padding, and take more memory.
TEXTS_PER_CHUNK = 4096
# Tokens in a batch, padding included. A CPU gains little from more, and a GPU idles with few.
CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 8192


def score_texts(
    texts: Iterable[str | None],
    model: FilePath = DEFAULT_MODEL,
    *,
    positive: str | Mapping[str, float] | None = None,
    device: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Floats:
    """Score how positive each text is, from 0 to 1. This needs the `text` extra.

    The score is the model's probability of "positive", plus half that of "neutral" where it has such a
    label. Mentions become `@user` and links become `http`, and a text longer than the model can read is cut.

    Parameters
    ----------
    texts : iterable of str or None
        A list, or a pandas or polars column. Equal texts are scored once.
    model : str or path, default "cardiffnlp/twitter-roberta-base-sentiment-latest"
        The name of a text classifier on huggingface.co, or a folder that holds one. The default is loaded
        at a fixed revision.
    positive : str or mapping, optional
        For a model with other labels: the one that counts as positive, or a mapping from labels to their
        worth between 0 and 1. Labels that are left out are worth 0.
    device : str, optional
        A PyTorch device. By default "cuda" where there is one, and otherwise "cpu".
    threads : int, optional
        How many threads PyTorch uses during the call. By default, its own setting.
    progress : bool, optional
        Whether to show a bar. By default, on a terminal once the job proves slow.

    Returns
    -------
    ndarray
        A score for each text. A missing or blank one scores NaN, which is silence.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Section 9.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    >>> sc.score_texts(["I love it", "What a scam", None], model).round()  # doctest: +SKIP
    array([ 1.,  0., nan])
    """
    compute = Compute.checked(threads, progress)
    which, distinct = _distinct(texts)
    torch = checks.optional_module("torch", "text", "scoring text")
    with ExitStack() as stack:
        if threads is not None:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(compute.threads)
        stack.enter_context(torch.inference_mode())
        tokenizer, classifier = _load(os.fspath(model))
        worth = _label_worth(classifier.config, positive)
        try:
            classifier.to(device or ("cuda" if torch.cuda.is_available() else "cpu"), torch.float32)
        except (RuntimeError, AssertionError) as error:
            cpu = Argument('device="cpu"', "device", "cpu")
            raise InputError(f"the device cannot be used ({_gist(error)}); try ", cpu) from error

        scores = np.full(len(distinct) + 1, np.nan)  # the last stands for the missing texts
        with compute.bar(sum(map(len, distinct)), "Scoring texts") as bar:
            for rows, batch in _batches(distinct, tokenizer, classifier):
                logits = classifier(**batch.to(classifier.device)).logits
                scores[rows] = logits.cpu().double().softmax(dim=1).numpy() @ worth
                bar.advance(sum(len(distinct[row]) for row in rows))
    return np.minimum(scores, 1.0)[which]


def _distinct(texts: Iterable[object]) -> tuple[Integers, list[str]]:
    """Each text's place among the distinct ones, or -1 if it is missing. Reposts are scored once."""
    subject, is_column = argument("texts"), isinstance(texts, Iterable) and not hasattr(texts, "columns")
    if isinstance(texts, str | bytes | Mapping) or not is_column:
        raise InputError(subject, f" must be a list or one column of strings, not a {type(texts).__name__}")
    places: dict[str, int] = {}
    which = []
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            if pd.isna(text) is not True:
                raise InputError(subject, f" must be strings or missing, but entry {row} is {text!r:.40}")
            text = ""
        masked = MENTION.sub("@user", LINK.sub("http", text)).strip()
        # A post that was cut inside an emoji ends in half a surrogate pair, which tokenizers refuse.
        masked = masked.encode(errors="ignore").decode()
        which.append(places.setdefault(masked, len(places)) if masked else -1)
    return np.array(which, dtype=np.intp), list(places)


def _load(model: str) -> tuple[Any, Any]:
    transformers = checks.optional_module("transformers", "text", "scoring text")
    logging, revision = transformers.logging, DEFAULT_REVISION if model == DEFAULT_MODEL else "main"
    how = {"revision": revision, "trust_remote_code": False}
    with ExitStack() as stack:
        if NO_CONVERSION not in os.environ:
            os.environ[NO_CONVERSION] = "1"
            stack.callback(os.environ.pop, NO_CONVERSION, None)
        # Its bars and notes would go to every log file. What matters in them is checked below.
        stack.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            stack.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        try:
            classifier, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
                model, output_loading_info=True, **how
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(model, **how)
        except (OSError, ValueError) as error:
            cause = f"the model {model!r} cannot be loaded ({_gist(error)}); give "
            kinds = " a folder that holds a text classifier, or the name of one on huggingface.co"
            raise InputError(cause, option("model"), kinds) from error
    if loading["missing_keys"]:
        cause = f"the model {model!r} was not trained to classify, so its scores would be random"
        raise InputError(cause, "; give ", option("model"), " one that was fine-tuned for sentiment")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"the model {model!r} has no vocabulary; save its tokenizer in the same folder")
    return tokenizer, classifier


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def _label_worth(config: Any, positive: str | Mapping[str, float] | None) -> Floats:
    """What each of the model's labels adds to a score."""
    labels = [config.id2label[index] for index in range(config.num_labels)]
    if len(labels) < 2 or config.problem_type not in (None, "single_label_classification"):
        rule = " must choose one of several labels for each text, as a sentiment model does"
        raise InputError(argument("model"), rule)
    listed = some_labels(labels, most=10)
    if positive is None:
        if not all(label.lower() in USUAL_LABELS for label in labels):
            fix = Argument("say which one is meant with positive=", "positive")
            raise InputError(f"the model's labels are {listed}; ", fix)
        return np.array([USUAL_LABELS[label.lower()] for label in labels])
    worth = positive if isinstance(positive, Mapping) else {str(positive): 1.0}
    if not worth or not set(worth) <= set(labels):
        rule = f" must name labels of the model, which are {listed}"
        raise InputError(argument("positive"), rule, f", not {positive!r}")
    return np.array([checks.number(worth.get(label, 0.0), "positive", "[0, 1]") for label in labels])


def _longest_input(tokenizer: Any, config: Any) -> int | None:
    """The most tokens that the model can read. A tokenizer that does not know gives a huge number."""
    positions = getattr(config, "max_position_embeddings", 0)
    if 0 < positions < tokenizer.model_max_length:
        return positions - 2  # RoBERTa's first two positions are not for tokens
    return None


def _batches(texts: list[str], tokenizer: Any, classifier: Any) -> Iterator[tuple[Integers, Any]]:
    """(rows, tensors) for texts of nearly one length, so that little of the work goes to padding."""
    budget = CPU_BATCH_TOKENS if classifier.device.type == "cpu" else GPU_BATCH_TOKENS
    longest = _longest_input(tokenizer, classifier.config)
    pads = None not in (tokenizer.pad_token_id, classifier.config.pad_token_id)
    for first, last in spans(len(texts), TEXTS_PER_CHUNK):
        encoded = tokenizer(texts[first:last], truncation=True, max_length=longest)
        lengths = np.array([len(tokens) for tokens in encoded["input_ids"]])
        waiting = np.argsort(-lengths, kind="stable")
        while waiting.size:
            size = max(1, budget // max(1, lengths[waiting[0]])) if pads else 1
            rows, waiting = waiting[:size], waiting[size:]
            batch = {name: [values[row] for row in rows] for name, values in encoded.items()}
            yield first + rows, tokenizer.pad(batch, padding=pads, return_tensors="pt")
