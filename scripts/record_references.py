"""Records transformers' outputs, for tests/models to compare with and need no PyTorch.

Run it from the repository's root, with torch, transformers, librosa and ml-dtypes installed:

    python -m scripts.record_references [NAME...]
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import torch
import transformers
from safetensors import safe_open

from tests.models import checkpoints
from tests.models.checkpoints import CASES, RECORDED, STEPS, some_rows

Outputs = dict[str, Any]
RATE = {"sampling_rate": 16_000, "return_tensors": "pt"}
# Recorded on real weights, for samples/etcd.wav.
REAL = {"parakeet-tdt-0.6b-v3": "nvidia/parakeet-tdt-0.6b-v3"}


def greedy(
    logits_after: Callable[[torch.Tensor], torch.Tensor], prompt: list[int], allowed: range
) -> Outputs:
    """Each step reads the whole sequence again, so no cache is taken on trust."""
    tokens: list[int] = []
    steps = []
    for _ in range(STEPS):
        steps.append(logits_after(torch.tensor([prompt + tokens]))[0, -1].log_softmax(-1))
        tokens.append(max(allowed, key=steps[-1].tolist().__getitem__))
    return {"tokens": tokens, "logprobs": torch.stack(steps)}


def encoder_outputs(states: torch.Tensor) -> Outputs:
    return {"states": some_rows(states.numpy()), "frames": len(states)}


def whisper(model: Any, audio: np.ndarray, folder: Path) -> Outputs:
    features = transformers.WhisperFeatureExtractor(model.config.num_mel_bins)(audio, **RATE)
    encoded = model.model.encoder(features.input_features)
    prompt = checkpoints.WHISPER_START
    if getattr(model.generation_config, "is_multilingual", True) is False:
        prompt = [prompt[0], prompt[-1]]
    return encoder_outputs(encoded.last_hidden_state[0]) | greedy(
        lambda ids: model(encoder_outputs=encoded, decoder_input_ids=ids).logits, prompt, range(256)
    )


def moonshine(model: Any, audio: np.ndarray, folder: Path) -> Outputs:
    # As the streaming processor does. Without the mask, the sliding windows are not applied.
    frame = 80 if model.config.model_type == "moonshine_streaming" else None
    extractor = transformers.Wav2Vec2FeatureExtractor(
        do_normalize=False, return_attention_mask=True
    )
    inputs = extractor(audio, padding=True, pad_to_multiple_of=frame, **RATE)
    return encoder_outputs(model.model.encoder(**inputs).last_hidden_state[0]) | greedy(
        lambda ids: model(**inputs, decoder_input_ids=ids).logits, [1], range(3, 272)
    )


def qwen(model: Any, audio: np.ndarray, folder: Path) -> Outputs:
    features = transformers.Qwen3ASRFeatureExtractor()(
        audio, padding=True, return_attention_mask=True, **RATE
    )
    heard = model.get_audio_features(features.input_features, features.attention_mask).pooler_output
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    prompt = tokenizer.encode(
        f"<|im_start|>system\n{checkpoints.QWEN_CONTEXT}<|im_end|>\n<|im_start|>user\n"
        f"<|audio_start|>{'<|audio_pad|>' * len(heard)}<|audio_end|><|im_end|>\n"
        "<|im_start|>assistant\nlanguage English<asr_text>"
    )
    inputs = features.input_features, features.attention_mask
    return encoder_outputs(heard) | greedy(
        lambda ids: model(ids, *inputs).logits, prompt, range(256)
    )


def wav2vec2(model: Any, audio: np.ndarray, folder: Path) -> Outputs:
    inputs = transformers.Wav2Vec2FeatureExtractor.from_pretrained(folder)(audio, **RATE)
    logprobs = model(**inputs).logits[0].log_softmax(-1)
    path = logprobs.argmax(-1).unique_consecutive()
    return encoder_outputs(logprobs) | {"tokens": path[path != model.config.pad_token_id]}


def parakeet(model: Any, audio: np.ndarray, folder: Path | None) -> Outputs:
    config, blank = model.config, model.config.blank_token_id
    inputs = transformers.ParakeetFeatureExtractor(128)(audio, **RATE)
    encoded = model.get_audio_features(**inputs)
    frames = encoded.pooler_output[0, : encoded.attention_mask.sum()]
    limit = config.max_symbols_per_step * len(frames)
    path = model.generate(**inputs, decoder_start_token_id=blank, max_new_tokens=limit).sequences[0]
    tokens = path[path != blank]
    history = torch.cat([torch.tensor([blank]), tokens[: STEPS - 1]])[None]
    logits = model(encoder_outputs=encoded, decoder_input_ids=history).logits[0, len(frames) // 2]
    parts = logits.split([config.vocab_size, len(config.durations)], -1)
    logprobs = torch.cat([part.log_softmax(-1) for part in parts], -1)
    return encoder_outputs(frames) | {"tokens": tokens, "logprobs": logprobs[:, -512:]}


RUNS = {
    "whisper": whisper,
    "moonshine": moonshine,
    "qwen": qwen,
    "wav2vec2": wav2vec2,
    "parakeet": parakeet,
}


def record_random(name: str, scratch: Path) -> Outputs:
    case = CASES[name]
    kind = getattr(transformers, case.architecture)
    # transformers says what the files hold: every key of the config, and each tensor's name.
    kind(kind.config_class(**json.loads(json.dumps(case.config)))).save_pretrained(scratch)
    config = json.loads((scratch / "config.json").read_text())
    with safe_open(scratch / "model.safetensors", "pt") as file:
        shapes = {key: file.get_slice(key).get_shape() for key in file.keys()}  # noqa: SIM118
    folder = checkpoints.write_checkpoint(scratch / name, case, config, shapes)
    model, loading = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not any(loading.values()), loading
    outputs: Outputs = {"layout": json.dumps([config, shapes])}
    for length in checkpoints.LENGTHS:
        run = RUNS[name.partition("-")[0]](model.eval(), checkpoints.sound(length), folder)
        outputs |= {f"{length}.{key}": value for key, value in run.items()}
    return outputs


def record_real(name: str) -> Outputs:
    audio, _ = librosa.load("samples/etcd.wav", sr=None)
    model = transformers.ParakeetForTDT.from_pretrained(REAL[name]).eval()
    return parakeet(model, audio, None)


if __name__ == "__main__":
    for name in sys.argv[1:] or [*CASES, *REAL]:
        with torch.inference_mode(), tempfile.TemporaryDirectory() as scratch:
            outputs = record_real(name) if name in REAL else record_random(name, Path(scratch))
        np.savez_compressed(RECORDED / f"{name}.npz", **outputs)
        print(name)
