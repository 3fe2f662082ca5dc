"""Our graphs against transformers' recorded outputs."""

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from earmark.audio.files import AudioFile
from earmark.models.base import Query
from earmark.search.autoregressive import Vocabulary, search_autoregressive
from tests.models.checkpoints import CASES, LENGTHS, STEPS, recorded, some_rows, sound

GENERATIVE = [name for name in CASES if name.startswith(("whisper", "qwen", "moonshine"))]
ENGLISH = Query(language="en")


def reference(name, length):
    prefix = f"{length}."
    outputs = recorded(name).items()
    return {key.removeprefix(prefix): value for key, value in outputs if key.startswith(prefix)}


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


def assert_same_states(states, expected):
    assert len(states) == expected["frames"]
    assert_close(some_rows(states), expected["states"])


def ids(hypothesis):
    return [token.id for token in hypothesis.tokens]


def step_logprobs(decoder, tokens):
    steps = [decoder.logprobs[0]]
    for token in tokens[:-1]:
        decoder = decoder.advance([0], [token])
        steps.append(decoder.logprobs[0])
    return np.array(steps)


def joint_logprobs(model, frames, tokens):
    """At the middle frame, after each of the first tokens."""
    state, rows = model.start_state[None], []
    for token in [model.blank, *tokens[: STEPS - 1]]:
        prediction, state = model.predict(np.array([token]), state)
        rows.append(np.hstack(model.join(frames[len(frames) // 2][None], prediction))[0])
    return np.array(rows)[:, -512:]


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("name", GENERATIVE)
def test_generative_models_match(name, length, random_model, monkeypatch):
    model, expected = random_model(name), reference(name, length)
    outputs, encoder = [], model.encoder
    monkeypatch.setattr(model, "encoder", lambda *args: outputs.extend(encoder(*args)) or outputs)
    decoder = model.opening(model.encode(sound(length)), ENGLISH).decoder

    assert_same_states(outputs[0].reshape(-1, outputs[0].shape[-1]), expected)
    assert_close(step_logprobs(decoder, expected["tokens"]), expected["logprobs"])
    never_ending = Vocabulary(model.alphabet.pieces, ends=[])
    # With a limit of 5, a random model's repeats are too few to be left out as a loop.
    found = search_autoregressive(decoder, never_ending, 5).hypothesis
    assert ids(found) == expected["tokens"][:5].tolist()


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("name", ["wav2vec2", "wav2vec2-large"])
def test_wav2vec2_matches(name, length, random_model):
    model, expected = random_model(name), reference(name, length)
    logprobs = model.encode(sound(length))
    assert_same_states(logprobs, expected)
    assert ids(model.decode(logprobs, Query()).hypothesis) == expected["tokens"].tolist()


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("name", ["parakeet", "parakeet-biased"])
def test_parakeet_matches(name, length, random_model):
    model, expected = random_model(name), reference(name, length)
    frames = model.encode(sound(length))
    assert_same_states(frames, expected)
    assert_close(joint_logprobs(model, frames, expected["tokens"]), expected["logprobs"])
    assert ids(model.decode(frames, Query()).hypothesis) == expected["tokens"].tolist()


def test_parakeet_in_int8_follows_its_real_weights(parakeet):
    model, expected = parakeet.borrower.model, recorded("parakeet-tdt-0.6b-v3")
    frames = model.encode(np.concatenate(list(AudioFile("samples/etcd.wav")))[:, 0])
    assert len(frames) == expected["frames"]
    assert np.corrcoef(some_rows(frames).ravel(), expected["states"].ravel())[0, 1] > 0.98
    # "lost" and "loss" are a near tie in this clip, which rounding decides.
    tokens = ids(model.decode(frames, Query()).hypothesis)
    texts = [
        b"".join(model.alphabet.pieces[id] for id in each) for each in (tokens, expected["tokens"])
    ]
    assert Levenshtein.distance(*texts) <= 1


@pytest.mark.parametrize("name", [*GENERATIVE, "wav2vec2", "wav2vec2-large"])
def test_int8_stays_close(name, random_model):
    model, expected = random_model(name, "int8"), reference(name, LENGTHS[1])
    encoded = model.encode(sound(LENGTHS[1]))
    if name in GENERATIVE:
        ours = step_logprobs(model.opening(encoded, ENGLISH).decoder, expected["tokens"])
    else:
        ours = some_rows(encoded)
    assert np.abs(ours - expected.get("logprobs", expected["states"])).mean() < 0.15


@pytest.mark.parametrize("name", ["whisper", "qwen", "moonshine"])
def test_hypotheses_that_share_a_cache_score_as_they_would_alone(name, random_model):
    model, random = random_model(name), np.random.default_rng(0)
    start = model.opening(model.encode(sound(LENGTHS[1])), ENGLISH).decoder
    decoder, texts = start, [[]]
    # Long enough for dead branches to be cleared out.
    for _ in range(60):
        rows, tokens = random.integers(len(texts), size=4), random.integers(3, 256, size=4)
        decoder = decoder.advance(rows.tolist(), tokens.tolist())
        texts = [[*texts[row], token] for row, token in zip(rows, tokens, strict=True)]
    assert decoder.visible.shape[1] < start.length + 4 * 60
    assert_close(decoder.logprobs, np.vstack([start.read(text).logprobs for text in texts]))
