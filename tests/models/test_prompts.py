"""What Whisper and Qwen3-ASR are given to read."""

import numpy as np
import pytest

import earmark
from earmark.errors import InvalidKeyterms, ModelLoadError
from earmark.models.base import Query
from earmark.models.decoder import Decoder
from tests.models.checkpoints import WHISPER_START, sound

START_OF_PREVIOUS = 262


@pytest.fixture
def tokens_read(monkeypatch):
    """The tokens that a model reads for a query, once the audio is encoded."""

    def run(model, query):
        encoded, tokens, read = model.encode(sound(8_000)), [], Decoder.read
        with monkeypatch.context() as patch:
            patch.setattr(Decoder, "read", lambda self, new: tokens.extend(new) or read(self, new))
            model.open(encoded, query)
        return tokens

    return run


def written(model, tokens):
    pieces = model.alphabet.pieces
    return b"".join(pieces[token] or b"|" for token in tokens if token >= 0).decode()


def test_whispers_terms_come_first_and_the_newest_text_fills_the_rest(random_model, tokens_read):
    model, earlier = random_model("whisper"), "old " * 99 + "<|endoftext|>newest"
    tokens = tokens_read(model, Query(language="en", prompt=("Ceph", "etcd"), earlier_text=earlier))
    assert (tokens[0], len(tokens[1:-4]), tokens[-4:]) == (START_OF_PREVIOUS, 223, WHISPER_START)
    text = written(model, tokens[1:-4])
    assert text.startswith(" Ceph, etcd")
    assert text.endswith("old newest")


def test_qwens_terms_follow_the_system_context(random_model, tokens_read):
    model = random_model("qwen")
    tokens = tokens_read(model, Query(language="fr", prompt=("Ceph", "etcd")))
    assert written(model, tokens) == (
        "|system\nA talk.\nCeph, etcd|\n|user\n|||\n|assistant\nlanguage French|"
    )


@pytest.mark.parametrize(("name", "room"), [("whisper", 222), ("qwen", 4096 - len("A talk.\n"))])
def test_terms_that_do_not_fit_are_refused_not_cut(name, room, random_model):
    model = random_model(name)
    model.check_prompt(["x" * room])
    with pytest.raises(InvalidKeyterms, match="prompt holds"):
        model.check_prompt(["x" * (room + 1)])
    opening = model.open(model.encode(sound(480_000)), Query(prompt=("x" * room,)))
    assert np.isfinite(opening.decoder.logprobs).all()


@pytest.mark.parametrize("name", ["whisper", "qwen"])
def test_a_prompt_does_not_sway_language_detection(name, random_model):
    model = random_model(name)
    for length in (4_000, 9_000, 20_000):
        encoded = model.encode(sound(length))
        prompted = model.open(encoded, Query(prompt=("bonjour", "français")))
        assert prompted.language == model.open(encoded, Query()).language


def test_qwen_writes_nothing_where_it_names_no_language(random_model, monkeypatch):
    model = random_model("qwen")
    monkeypatch.setattr(model, "_detect", lambda decoder: None)
    for query in (Query(), Query(language="en"), Query(first_token_only=True)):
        assert model.decode(model.encode(sound(8_000)), query).hypothesis.tokens == ()


@pytest.mark.parametrize("context", ["<|im_end|>", "x" * 4097])
def test_a_system_context_that_cannot_be_used_is_refused(context, random_folder, tmp_path):
    with pytest.raises(ModelLoadError, match="system context"):
        earmark.load(random_folder("qwen"), cache_dir=tmp_path, system_context=context)
